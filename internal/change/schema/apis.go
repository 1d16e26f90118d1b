package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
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
	// Only the clientset knows a kind's resource and scope, as in AppsV1().Deployments(namespace).Create(ctx, deployment).
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for resource := range group.Type.Out(0).Methods() {
			object := createdBy(resource)
			if object == nil {
				continue
			}
			kinds, _, err := scheme.Scheme.ObjectKinds(object)
			if err != nil || !isServed(object, kinds[0], int(release.Minor())) {
				continue
			}
			kind := kinds[0]
			versions := append(apis[kind.GroupKind()].Versions, kind.Version)
			slices.SortFunc(versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
			apis[kind.GroupKind()] = API{schema.GroupResource{Group: kind.Group, Resource: strings.ToLower(resource.Name)}, versions, resource.Type.NumIn() == 1}
		}
	}
	return apis
}

// createdBy returns an empty object of the kind whose client a method returns, or nil.
func createdBy(method reflect.Method) runtime.Object {
	if method.Type.NumOut() != 1 {
		return nil
	}
	create, creates := method.Type.Out(0).MethodByName("Create")
	if !creates {
		return nil
	}
	object, _ := reflect.New(create.Type.Out(0).Elem()).Interface().(runtime.Object)
	return object
}

func isServed(object runtime.Object, kind schema.GroupVersionKind, minor int) bool {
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
