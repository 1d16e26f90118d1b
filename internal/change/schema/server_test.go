package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
)

// The API server must serve what BuiltInAPIs says, and refuse just the examples that are said to be refused.
func TestAgreesWithTheAPIServer(t *testing.T) {
	plane, err := controlplane.Start()
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	release, served := discover(t, discovery.NewDiscoveryClientForConfigOrDie(plane.Config()))
	// Only a scheduler makes one, and client-go has no client for it.
	delete(served, schema.GroupKind{Kind: "Binding"})
	if diff := cmp.Diff(served, BuiltInAPIs(release), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("Kubernetes %s:\n%s", release, diff)
	}

	client := dynamic.NewForConfigOrDie(plane.Config())
	apply := func(manifest string, dryRun ...string) error {
		object := parse(t, manifest)
		must(t, normalize.UnstructuredList([]*unstructured.Unstructured{object}))
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		namespace := metav1.NamespaceDefault
		if api, isBuiltIn := served[object.GroupVersionKind().GroupKind()]; isBuiltIn && !api.Namespaced {
			namespace = ""
		}
		_, err := client.Resource(resource).Namespace(namespace).Apply(t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "test", Force: true, DryRun: dryRun})
		return err
	}
	must(t, apply(widgets("", slowIsSmall)))
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return !apierrors.IsNotFound(apply(widget("{size: 1}"), metav1.DryRunAll)), nil
	}))
	for _, e := range slices.Concat(builtInExamples(), customExamples(), crdExamples()) {
		if e.old != "" {
			must(t, apply(e.old))
		}
		isRefused := slices.ContainsFunc(e.want, func(line string) bool { return !strings.HasPrefix(line, "dropped ") })
		if err := apply(e.manifest, metav1.DryRunAll); (err != nil) != isRefused {
			t.Errorf("%.400s\nwanted %q, and the API server said %v", e.manifest, e.want, err)
		}
	}
}

func discover(t *testing.T, client *discovery.DiscoveryClient) (*semver.Version, map[schema.GroupKind]API) {
	info, err := client.ServerVersion()
	must(t, err)
	_, lists, err := client.ServerGroupsAndResources()
	must(t, err)
	served := map[schema.GroupKind]API{}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		must(t, err)
		for _, resource := range list.APIResources {
			if kind := version.WithKind(resource.Kind).GroupKind(); !strings.Contains(resource.Name, "/") {
				served[kind] = API{version.WithResource(resource.Name).GroupResource(), append(served[kind].Versions, version.Version), resource.Namespaced}
			}
		}
	}
	return semver.MustParse(fmt.Sprintf("%s.%s", info.Major, info.Minor)), served
}
