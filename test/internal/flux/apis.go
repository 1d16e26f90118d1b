package flux

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// api is a custom resource through the history of Flux.
type api struct {
	controller, group, kind, plural string
	// versions are oldest first. The newest one that a release serves is the one that it stores.
	versions []apiVersion
}

// apiVersion is served from the minor added, up to the one before removed.
// "0.41" stands for any time between 0.8 and 2.0.
type apiVersion struct{ name, added, removed string }

const (
	sourceGroup       = "source.toolkit.fluxcd.io"
	notificationGroup = "notification.toolkit.fluxcd.io"
	imageGroup        = "image.toolkit.fluxcd.io"
)

var (
	beta1       = apiVersion{"v1beta1", "0.1", "2.7"}
	beta2To27   = apiVersion{"v1beta2", "0.41", "2.8"}
	beta2To28   = apiVersion{"v1beta2", "0.41", "2.9"}
	imageStable = apiVersion{"v1", "2.7", ""}

	gitRepositories  = api{Source, sourceGroup, "GitRepository", "gitrepositories", []apiVersion{beta1, beta2To27, {"v1", "2.0", ""}}}
	kustomizations   = api{Kustomize, "kustomize.toolkit.fluxcd.io", "Kustomization", "kustomizations", []apiVersion{beta1, beta2To27, {"v1", "2.0", ""}}}
	helmCharts       = api{Source, sourceGroup, "HelmChart", "helmcharts", []apiVersion{beta1, beta2To27, {"v1", "2.3", ""}}}
	helmRepositories = api{Source, sourceGroup, "HelmRepository", "helmrepositories", []apiVersion{beta1, beta2To27, {"v1", "2.3", ""}}}
	helmReleases     = api{Helm, "helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases", []apiVersion{{"v2beta1", "0.1", "2.7"}, {"v2beta2", "2.2", "2.8"}, {"v2", "2.3", ""}}}
	fluxInstances    = api{"flux-operator", "fluxcd.controlplane.io", "FluxInstance", "fluxinstances", []apiVersion{{"v1", "0.1", ""}}}

	apis = []api{
		gitRepositories,
		{Source, sourceGroup, "Bucket", "buckets", []apiVersion{beta1, beta2To27, {"v1", "2.4", ""}}},
		helmCharts,
		helmRepositories,
		{Source, sourceGroup, "OCIRepository", "ocirepositories", []apiVersion{beta2To27, {"v1", "2.6", ""}}},
		{Source, sourceGroup, "ExternalArtifact", "externalartifacts", []apiVersion{{"v1", "2.7", ""}}},
		kustomizations,
		helmReleases,
		{Notification, notificationGroup, "Alert", "alerts", []apiVersion{beta1, beta2To28, {"v1beta3", "2.2", ""}}},
		{Notification, notificationGroup, "Provider", "providers", []apiVersion{beta1, beta2To28, {"v1beta3", "2.2", ""}}},
		{Notification, notificationGroup, "Receiver", "receivers", []apiVersion{beta1, beta2To28, {"v1", "2.0", ""}}},
		{ImageReflector, imageGroup, "ImagePolicy", "imagepolicies", []apiVersion{beta1, beta2To28, imageStable}},
		{ImageReflector, imageGroup, "ImageRepository", "imagerepositories", []apiVersion{beta1, beta2To28, imageStable}},
		{ImageAutomation, imageGroup, "ImageUpdateAutomation", "imageupdateautomations", []apiVersion{beta1, {"v1beta2", "2.3", "2.9"}, imageStable}},
		{SourceWatcher, "source.extensions.fluxcd.io", "ArtifactGenerator", "artifactgenerators", []apiVersion{{"v1beta1", "2.7", ""}}},
	}
)

// RemovedIn returns the API versions that a minor such as "2.8" removed, by CRD name.
func RemovedIn(minor string) map[string]string {
	removed := map[string]string{}
	for _, a := range apis {
		for _, version := range a.versions {
			if version.removed == minor {
				removed[a.crdName()] = version.name
			}
		}
	}
	return removed
}

func (a api) crdName() string {
	return a.plural + "." + a.group
}

func (a api) served(release Release) []string {
	var names []string
	for _, version := range a.versions {
		if release.since(version.added) && (version.removed == "" || !release.since(version.removed)) {
			names = append(names, version.name)
		}
	}
	return names
}

func (a api) stored(release Release) schema.GroupVersionResource {
	served := a.served(release)
	return schema.GroupVersionResource{Group: a.group, Version: served[len(served)-1], Resource: a.plural}
}

func (o Options) crds() []*apiextensionsv1.CustomResourceDefinition {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, a := range apis {
		if slices.Contains(o.controllers(), a.controller) && len(a.served(o.Release)) > 0 {
			crds = append(crds, a.crd(o.Release, o.labels(a.controller)))
		}
	}
	if o.Method == Operator {
		crds = append(crds, fluxInstances.crd(o.Release, operatorLabels))
	}
	return crds
}

// crd has Flux's names and versions, and accepts any content.
func (a api) crd(release Release, labels map[string]string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: a.crdName(), Labels: labels},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: a.group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: a.kind, Plural: a.plural, Singular: strings.ToLower(a.kind)},
		},
	}
	for _, name := range a.served(release) {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name:    name,
			Served:  true,
			Storage: name == a.stored(release).Version,
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)},
			},
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
		})
	}
	return crd
}
