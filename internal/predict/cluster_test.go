package predict

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// fakeCluster holds what Flux would have applied from a tree. It makes no dry run unless it is given an answer.
type fakeCluster struct {
	t       *testing.T
	objects map[model.Ref]*unstructured.Unstructured
	// failing maps a kind to how its reads fail.
	failing map[string]model.Reason
	dryRun  func(verb string, object *unstructured.Unstructured) error
}

func (c *fakeCluster) add(manifests string) (added []*unstructured.Unstructured) {
	added, err := ssautils.ReadObjects(strings.NewReader(manifests))
	if err != nil {
		c.t.Fatal(err)
	}
	for _, o := range added {
		c.objects[change.RefOf(o)] = o
	}
	return added
}

func (c *fakeCluster) set(ref model.Ref, value any, path ...string) {
	if err := unstructured.SetNestedField(c.objects[ref].Object, value, path...); err != nil {
		c.t.Fatal(err)
	}
}

// apply stands in for Flux, and for the controller that binds claims.
func (c *fakeCluster) apply(dir, commit string) {
	result, err := new(build.Builder).Build(c.t.Context(), build.Input{
		Roots: c.add(rootSync)[1:], Tree: func(build.ID, *unstructured.Unstructured) string { return dir },
		Lookup: func(_ context.Context, id build.ID) (*unstructured.Unstructured, error) {
			return c.objects[model.Ref(id)], nil
		},
	})
	if err != nil {
		c.t.Fatal(err)
	}
	for _, k := range result.Kustomizations {
		entries := []any{}
		for _, o := range k.Objects {
			live := o.Manifest.DeepCopy()
			live.SetLabels(labels.Merge(live.GetLabels(), change.OwnerLabels(model.Ref(k.ID))))
			live.SetUID(types.UID(o.ID.Name))
			if c.objects[model.Ref(o.ID)] = live; model.Ref(o.ID).Is(model.KindClaim) {
				c.set(model.Ref(o.ID), "Bound", "status", "phase")
			}
			entries = append(entries, map[string]any{"id": strings.Join([]string{o.ID.Namespace, o.ID.Name, o.ID.Group, o.ID.Kind}, "_"), "v": "v1"})
		}
		c.set(model.Ref(k.ID), entries, "status", "inventory", "entries")
	}
	c.set(root, "main@sha1:"+commit, "status", "lastAppliedRevision")
}

func (c *fakeCluster) API(_ context.Context, kind schema.GroupKind) (*change.API, *model.Error) {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
	api := &change.API{Resource: resource.GroupResource(), Versions: []string{"v1", "v2"}}
	api.Namespaced = !strings.HasPrefix(kind.Kind, "Cluster") && !slices.Contains([]string{"Namespace", "CustomResourceDefinition"}, kind.Kind)
	if scheme.Scheme.Recognizes(kind.WithVersion("v1")) || strings.Contains(kind.Group, "fluxcd") || kind.Group == change.KindCRD.Group ||
		c.objects[change.KindCRD.Ref("", api.Resource.String())] != nil {
		return api, nil
	}
	return nil, nil
}

func (c *fakeCluster) fail(verb, kind string) *model.Error {
	if kind == "Secret" {
		c.t.Errorf("a Secret was asked for, by %s", verb)
	}
	if reason := c.failing[kind]; reason != "" {
		return &model.Error{Reason: reason, Request: model.Request{Verb: verb, Path: kind}}
	}
	return nil
}

func (c *fakeCluster) Get(_ context.Context, ref model.Ref) (*unstructured.Unstructured, *model.Error) {
	if err := c.fail("get", ref.Kind); err != nil {
		return nil, err
	}
	return c.objects[ref], nil
}

func (c *fakeCluster) List(_ context.Context, kind schema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error) {
	if err := c.fail("list", kind.Kind); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(c.objects)), func(o *unstructured.Unstructured) bool {
		return o.GroupVersionKind().GroupKind() != kind || (namespace != "" && o.GetNamespace() != namespace)
	}), nil
}

func (c *fakeCluster) DryRun(_ context.Context, verb string, object *unstructured.Unstructured) (model.Refusal, *model.Error) {
	if err := c.fail(verb, object.GetKind()); err != nil || c.dryRun == nil {
		return nil, &model.Error{Reason: model.Forbidden}
	}
	return c.dryRun(verb, object), nil
}

func (c *fakeCluster) Allows(_ context.Context, a Action) (bool, *model.Error) {
	roles := rbacState{}
	for ref, o := range c.objects {
		if strings.Contains(ref.Kind, "Role") {
			roles[ref] = change.Field[rbacObject](o)
		}
	}
	return roles.allows(a), nil
}
