package model

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Family groups kinds in a report.
type Family string

// The families.
const (
	FamilyKustomizations Family = "Kustomizations"
	FamilyHelmReleases   Family = "HelmReleases"
	FamilyResourceSets   Family = "ResourceSets"
	FamilySources        Family = "Sources"
	FamilyImages         Family = "Image automation"
	FamilyWorkloads      Family = "Workloads"
	FamilyOthers         Family = "Other objects"
)

// Families are in the order of a report.
var Families = []Family{FamilyKustomizations, FamilyHelmReleases, FamilyResourceSets, FamilySources, FamilyImages, FamilyWorkloads, FamilyOthers}

// Kind is a kind in all its API versions.
type Kind struct {
	Group, Name, Resource string
	Family                Family
	// Controller is the one of Flux's that keeps the status, if any.
	Controller string
	// Required is set if there is no verdict without a list of it. Any other kind that the caller
	// may not list is named as not judged, so that a role which worked goes on working.
	Required bool
	// Routes is set if its objects lead traffic to others.
	Routes bool
}

const (
	sourceGroup   = "source.toolkit.fluxcd.io"
	imageGroup    = "image.toolkit.fluxcd.io"
	operatorGroup = "fluxcd.controlplane.io"
	gatewayGroup  = "gateway.networking.k8s.io"
)

// Kinds is the table of kinds. Any other goes by kstatus.
var Kinds []*Kind

// The rows of Kinds.
var (
	KindKustomization         = kind("kustomize.toolkit.fluxcd.io", "Kustomization", "kustomizations", FamilyKustomizations, "kustomize-controller").required()
	KindHelmRelease           = kind("helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases", FamilyHelmReleases, "helm-controller").required()
	KindGitRepository         = kind(sourceGroup, "GitRepository", "gitrepositories", FamilySources, "source-controller").required()
	KindOCIRepository         = kind(sourceGroup, "OCIRepository", "ocirepositories", FamilySources, "source-controller").required()
	KindBucket                = kind(sourceGroup, "Bucket", "buckets", FamilySources, "source-controller").required()
	KindHelmRepository        = kind(sourceGroup, "HelmRepository", "helmrepositories", FamilySources, "source-controller").required()
	KindHelmChart             = kind(sourceGroup, "HelmChart", "helmcharts", FamilySources, "source-controller").required()
	KindExternalArtifact      = kind(sourceGroup, "ExternalArtifact", "externalartifacts", FamilySources, "").required()
	KindArtifactGenerator     = kind("source.extensions.fluxcd.io", "ArtifactGenerator", "artifactgenerators", FamilySources, "source-watcher").required()
	KindImageRepository       = kind(imageGroup, "ImageRepository", "imagerepositories", FamilyImages, "image-reflector-controller").required()
	KindImagePolicy           = kind(imageGroup, "ImagePolicy", "imagepolicies", FamilyImages, "image-reflector-controller").required()
	KindImageUpdateAutomation = kind(imageGroup, "ImageUpdateAutomation", "imageupdateautomations", FamilyImages, "image-automation-controller").required()
	KindDeployment            = kind("apps", "Deployment", "deployments", FamilyWorkloads, "").required()
	KindStatefulSet           = kind("apps", "StatefulSet", "statefulsets", FamilyWorkloads, "").required()
	KindDaemonSet             = kind("apps", "DaemonSet", "daemonsets", FamilyWorkloads, "").required()
	KindJob                   = kind("batch", "Job", "jobs", FamilyWorkloads, "").required()

	KindResourceSet   = kind(operatorGroup, "ResourceSet", "resourcesets", FamilyResourceSets, "")
	KindInputProvider = kind(operatorGroup, "ResourceSetInputProvider", "resourcesetinputproviders", FamilyResourceSets, "")
	KindCronJob       = kind("batch", "CronJob", "cronjobs", FamilyOthers, "")
	KindService       = kind("", "Service", "services", FamilyOthers, "")
	KindClaim         = kind("", "PersistentVolumeClaim", "persistentvolumeclaims", FamilyOthers, "")
	KindIngress       = kind("networking.k8s.io", "Ingress", "ingresses", FamilyOthers, "").routing()
	KindGateway       = kind(gatewayGroup, "Gateway", "gateways", FamilyOthers, "").routing()
	KindListenerSet   = kind(gatewayGroup, "ListenerSet", "listenersets", FamilyOthers, "").routing()
	KindHTTPRoute     = kind(gatewayGroup, "HTTPRoute", "httproutes", FamilyOthers, "").routing()
	KindGRPCRoute     = kind(gatewayGroup, "GRPCRoute", "grpcroutes", FamilyOthers, "").routing()
	KindTLSRoute      = kind(gatewayGroup, "TLSRoute", "tlsroutes", FamilyOthers, "").routing()
	KindTCPRoute      = kind(gatewayGroup, "TCPRoute", "tcproutes", FamilyOthers, "").routing()
	KindUDPRoute      = kind(gatewayGroup, "UDPRoute", "udproutes", FamilyOthers, "").routing()
	// These two have no family, as Flux rarely applies them: they are read by name.
	KindReplicaSet = kind("apps", "ReplicaSet", "replicasets", "", "")
	KindPod        = kind("", "Pod", "pods", "", "")
)

// The kinds that hold settings. They have no status, and so no row.
var (
	KindConfigMap = &Kind{Name: "ConfigMap", Resource: "configmaps"}
	KindSecret    = &Kind{Name: "Secret", Resource: "secrets"}
)

// SyncKinds are the kinds that a root sync can be made of.
var SyncKinds = []*Kind{KindKustomization, KindGitRepository, KindOCIRepository, KindBucket, KindExternalArtifact}

var kindsByName = map[string]*Kind{}

func kind(group, name, resource string, family Family, controller string) *Kind {
	k := &Kind{Group: group, Name: name, Resource: resource, Family: family, Controller: controller}
	Kinds, kindsByName[name] = append(Kinds, k), k
	return k
}

func (k *Kind) required() *Kind {
	k.Required = true
	return k
}

func (k *Kind) routing() *Kind {
	k.Routes = true
	return k
}

// KindOf returns an object's row, which is empty if the table has none.
func KindOf(object Ref) *Kind {
	if k := kindsByName[object.Kind]; k != nil && k.Group == object.Group {
		return k
	}
	return &Kind{}
}

// KindsWhere returns the rows that pass a test.
func KindsWhere(test func(*Kind) bool) []*Kind {
	return slices.DeleteFunc(slices.Clone(Kinds), func(k *Kind) bool { return !test(k) })
}

// IsFlux reports whether the kind is one of Flux's own.
func (k *Kind) IsFlux() bool { return strings.Contains(k.Group, "fluxcd.") }

// Ref names an object of the kind.
func (k *Kind) Ref(namespace, name string) Ref {
	return Ref{Group: k.Group, Kind: k.Name, Namespace: namespace, Name: name}
}

// GroupResource is the kind's resource. As a string, it is the name of its CRD.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}
