// Package fluxapi lists Flux's kinds, and the requests that are made for them.
package fluxapi

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
)

// The kinds that rules know by name.
const (
	Kustomization    = "Kustomization"
	HelmRelease      = "HelmRelease"
	HelmChart        = "HelmChart"
	ExternalArtifact = "ExternalArtifact"
)

// The reasons in a Ready condition that rules know by name.
const (
	ReasonSucceeded          = "ReconciliationSucceeded"
	ReasonHealthCheckFailed  = "HealthCheckFailed"
	ReasonDependencyNotReady = "DependencyNotReady"
	ReasonAccessDenied       = "AccessDenied"
)

// Family groups kinds in a report.
type Family string

// The families.
const (
	Kustomizations Family = "Kustomizations"
	HelmReleases   Family = "HelmReleases"
	Sources        Family = "Sources"
	Images         Family = "Image automation"
	Workloads      Family = "Workloads"
)

// Kind is one of Flux's kinds, in all its API versions.
type Kind struct {
	Name, Group, Resource string
	Family                Family
	// Controller is empty for a kind whose status is kept by whatever made the object.
	Controller string
}

const (
	sourceGroup = "source.toolkit.fluxcd.io"
	imageGroup  = "image.toolkit.fluxcd.io"
)

// SyncKinds are the kinds that a root sync can be made of.
var SyncKinds = []Kind{
	{Kustomization, "kustomize.toolkit.fluxcd.io", "kustomizations", Kustomizations, "kustomize-controller"},
	{"GitRepository", sourceGroup, "gitrepositories", Sources, "source-controller"},
	{"OCIRepository", sourceGroup, "ocirepositories", Sources, "source-controller"},
	{"Bucket", sourceGroup, "buckets", Sources, "source-controller"},
	{ExternalArtifact, sourceGroup, "externalartifacts", Sources, ""},
}

// Kinds are all that --managed judges.
var Kinds = append(slices.Clip(SyncKinds), []Kind{
	{HelmRelease, "helm.toolkit.fluxcd.io", "helmreleases", HelmReleases, "helm-controller"},
	{"HelmRepository", sourceGroup, "helmrepositories", Sources, "source-controller"},
	{HelmChart, sourceGroup, "helmcharts", Sources, "source-controller"},
	{"ArtifactGenerator", "source.extensions.fluxcd.io", "artifactgenerators", Sources, "source-watcher"},
	{"ImageRepository", imageGroup, "imagerepositories", Images, "image-reflector-controller"},
	{"ImagePolicy", imageGroup, "imagepolicies", Images, "image-reflector-controller"},
	{"ImageUpdateAutomation", imageGroup, "imageupdateautomations", Images, "image-automation-controller"},
}...)

// WorkloadKinds are the kinds of applied object that --managed judges.
var WorkloadKinds = []schema.GroupKind{
	{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "Job"},
}

var (
	// GetInstance reads the Flux Operator's FluxInstance.
	GetInstance = access.Rule{Verb: "get", Group: "fluxcd.controlplane.io", Resource: "fluxinstances", Grants: access.Basic}
	// ListRoots finds a root that nothing names.
	ListRoots = SyncKinds[0].rule("list", access.Basic)
)

// Named looks a kind up.
func Named(name string) (Kind, bool) {
	i := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Name == name })
	if i < 0 {
		return Kind{}, false
	}
	return Kinds[i], true
}

// CRD is the name of the kind's definition.
func (k Kind) CRD() string { return k.Resource + "." + k.Group }

// Get reads one object.
func (k Kind) Get() access.Rule { return k.rule("get", access.Basic) }

// List reads all objects, for --managed or a preflight.
func (k Kind) List() access.Rule { return k.rule("list", access.Managed|access.ClusterReads) }

// Patch asks an object to reconcile.
func (k Kind) Patch() access.Rule { return k.rule("patch", access.Reconcile) }

func (k Kind) rule(verb string, grants access.Grant) access.Rule {
	return access.Rule{Verb: verb, Group: k.Group, Resource: k.Resource, Grants: grants}
}

// SyncReads are the requests that read a root sync.
func SyncReads() []access.Rule { return each(SyncKinds, Kind.Get) }

// SyncWrites are the requests that ask a root sync to reconcile.
func SyncWrites() []access.Rule {
	return each(slices.DeleteFunc(slices.Clone(SyncKinds), func(k Kind) bool { return k.Controller == "" }), Kind.Patch)
}

// Lists are the requests that read all of Flux's objects.
func Lists() []access.Rule { return each(Kinds, Kind.List) }

func each(kinds []Kind, rule func(Kind) access.Rule) []access.Rule {
	rules := make([]access.Rule, len(kinds))
	for i, kind := range kinds {
		rules[i] = rule(kind)
	}
	return rules
}
