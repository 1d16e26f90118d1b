package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

// lastBetaOnByDefault is the last minor whose new beta APIs were served unasked.
const lastBetaOnByDefault = 23

// API is how a kind is served.
type API struct {
	Resource schema.GroupResource
	// Versions has the most stable and newest first.
	Versions   []string
	Namespaced bool
}

// BuiltInAPIs returns what an API server of a release serves by default. With none, that is the newest release that is known.
func BuiltInAPIs(release *semver.Version) map[schema.GroupKind]API {
	if release == nil {
		release = profile.NewestKubernetes()
	}
	// These have no client in client-go.
	apis := map[schema.GroupKind]API{
		crdKind.GroupKind(): {Resource: schema.ParseGroupResource("customresourcedefinitions.apiextensions.k8s.io"), Versions: []string{"v1"}},
		{Group: "apiregistration.k8s.io", Kind: "APIService"}: {Resource: schema.ParseGroupResource("apiservices.apiregistration.k8s.io"), Versions: []string{"v1"}},
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		api, isResource := resourceOf(kind)
		if isResource && isServed(kind, int(release.Minor())) {
			api.Versions = slices.Concat(apis[kind.GroupKind()].Versions, []string{kind.Version})
			slices.SortFunc(api.Versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
			apis[kind.GroupKind()] = api
		}
	}
	return apis
}

// resourceOf is false for the other types of the scheme, such as options and subresources.
func resourceOf(kind schema.GroupVersionKind) (API, bool) {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	isListed := kind.Kind != "APIGroup" && scheme.Scheme.Recognizes(kind.GroupVersion().WithKind(kind.Kind+"List"))
	return API{Resource: resource.GroupResource(), Namespaced: !isClusterScoped(kind)}, isListed || strings.HasSuffix(kind.Kind, "Review")
}

// isClusterScoped is held against client-go's clientset by a test. Reading it from there would add megabytes to the program.
func isClusterScoped(kind schema.GroupVersionKind) bool {
	switch kind.Group {
	case "":
		return slices.Contains([]string{"ComponentStatus", "Namespace", "Node", "PersistentVolume"}, kind.Kind)
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "authentication.k8s.io", "flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "node.k8s.io", "storagemigration.k8s.io":
		return true
	case "authorization.k8s.io", "certificates.k8s.io", "resource.k8s.io", "storage.k8s.io":
		return !slices.Contains([]string{"LocalSubjectAccessReview", "PodCertificateRequest", "ResourceClaim", "ResourceClaimTemplate", "CSIStorageCapacity"}, kind.Kind)
	}
	return slices.Contains([]string{"ClusterRole", "ClusterRoleBinding", "IngressClass", "IPAddress", "PriorityClass", "ServiceCIDR"}, kind.Kind)
}

func isServed(kind schema.GroupVersionKind, minor int) bool {
	object := reflect.New(scheme.Scheme.AllKnownTypes()[kind]).Interface()
	introduced := 0
	if lifecycle, stated := object.(interface{ APILifecycleIntroduced() (int, int) }); stated {
		_, introduced = lifecycle.APILifecycleIntroduced()
	}
	if lifecycle, stated := object.(interface{ APILifecycleRemoved() (int, int) }); stated {
		if _, removed := lifecycle.APILifecycleRemoved(); minor >= removed {
			return false
		}
	}
	if strings.Contains(kind.Version, "beta") {
		// A new version of a beta that was on stayed on, which only flow control needed.
		return minor >= introduced && (introduced <= lastBetaOnByDefault || kind.Group == "flowcontrol.apiserver.k8s.io")
	}
	return minor >= introduced && !strings.Contains(kind.Version, "alpha")
}
