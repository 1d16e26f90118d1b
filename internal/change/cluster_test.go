package change

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// fakeCluster holds what Flux would have applied from some commits. It makes no dry run unless it is given an answer.
// The tests of test/integration hold the same checks against a real API server.
type fakeCluster struct {
	t       *testing.T
	objects map[model.Ref]*unstructured.Unstructured
	// failing maps a kind to how its reads fail.
	failing map[string]model.Reason
	dryRun  func(model.Write) error
	// asked, if set, may fail any request.
	asked func(what string) *model.Error
	// dryRuns counts those that were answered.
	dryRuns atomic.Int64
}

var offline = state.NewOffline(profile.NewestKubernetes())

func (c *fakeCluster) add(manifests string) {
	added, err := ssautils.ReadObjects(strings.NewReader(manifests))
	must(c.t, err)
	for _, o := range added {
		c.objects[state.RefOf(o)] = o
	}
}

func (c *fakeCluster) set(ref model.Ref, value any, path ...string) {
	must(c.t, unstructured.SetNestedField(c.objects[ref].Object, value, path...))
}

// apply stands in for Flux, and for the controller that binds claims. The appliers that are named stay as they are.
func (c *fakeCluster) apply(w *Workspace, commit string, except ...string) {
	ctx, revision := c.t.Context(), "main@sha1:"+commit
	tools, done := w.tools()
	defer done()
	tree, err := w.Clones[0].Tree(ctx, commit)
	must(c.t, err)
	live, _ := state.ListFlux(ctx, c)
	builder := &state.Builder{Tools: tools, Live: live, Registry: profile.Embedded(), Wanted: sets.New(shop)}
	view := state.View{Trusted: true, Files: func(_ context.Context, ref model.Ref, _ *state.FluxObject, _ []string) (files state.Files, _ error) {
		if ref == fleet {
			files = state.Files{Tree: tree, Revision: revision}
		}
		return files, nil
	}}
	applied, err := builder.Current(ctx, c, view)
	must(c.t, err)
	c.set(fleet, revision, "status", "artifact", "revision")
	appliers := slices.DeleteFunc(state.Sorted(applied.Appliers), func(a *state.Applier) bool { return slices.Contains(except, a.Name) })
	for _, a := range appliers {
		if a.Builds() {
			c.applyObjects(a)
		}
	}
	for _, a := range state.Sorted(applied.Appliers) {
		ready := map[string]any{"type": "Ready", "status": "False", "reason": model.ReasonDependencyNotReady}
		if a.Builds() && slices.Contains(appliers, a) {
			ready["status"], ready["reason"] = "True", model.ReasonSucceeded
			c.noteApplied(a, revision)
		} else if !a.Builds() {
			ready["reason"] = "BuildFailed"
		}
		if c.objects[a.Ref] != nil {
			c.set(a.Ref, []any{ready}, "status", "conditions")
		}
	}
}

func (c *fakeCluster) applyObjects(a *state.Applier) {
	for _, o := range a.Objects {
		live := a.AsApplied(o, o.Manifest)
		if earlier := c.objects[o.Ref]; earlier != nil && earlier.Object["status"] != nil {
			live.Object["status"] = earlier.Object["status"]
		}
		if live.SetUID(types.UID(o.Name)); !o.Hook {
			c.objects[o.Ref] = live
		}
		if o.Is(model.KindClaim) && !o.Hook {
			c.set(o.Ref, "Bound", "status", "phase")
		}
	}
}

func (c *fakeCluster) noteApplied(a *state.Applier, revision string) {
	entries := []any{}
	for _, o := range a.Objects {
		if !o.Hook {
			entries = append(entries, map[string]any{"id": strings.Join([]string{o.Namespace, o.Name, o.Group, o.Kind}, "_"), "v": "v1"})
		}
	}
	c.set(a.Ref, entries, "status", "inventory", "entries")
	if r := a.Release; r == nil {
		c.set(a.Ref, revision, "status", "lastAppliedRevision")
	} else {
		c.set(a.Ref, []any{map[string]any{"name": r.Name, "namespace": r.Namespace, "version": int64(1), "status": "deployed", "chartName": r.Chart, "chartVersion": r.Version}}, "status", "history")
	}
}

func (c *fakeCluster) API(ctx context.Context, kind runtimeschema.GroupKind) (*schema.API, *model.Error) {
	if err := c.fail("discover", "", kind.Group); err != nil {
		return nil, err
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
	if crd := c.objects[state.KindCRD.Ref("", resource.GroupResource().String())]; crd != nil {
		return &state.NewCRD(crd).API, nil
	} else if strings.Contains(kind.Group, "fluxcd") || kind.Group == state.GatewayGroup {
		return &schema.API{Resource: resource.GroupResource(), Versions: []string{"v1", "v2"}, Namespaced: true}, nil
	}
	api, _ := offline.API(ctx, kind)
	return api, nil
}

func (c *fakeCluster) Capabilities(ctx context.Context) (state.Capabilities, *model.Error) {
	all, _ := offline.Capabilities(ctx)
	return all, c.fail("get", "", "version")
}

func (c *fakeCluster) fail(verb, kind, name string) *model.Error {
	if kind == "Secret" {
		c.t.Errorf("a Secret was asked for, by %s", verb)
	}
	if reason := c.failing[kind]; reason != "" {
		return &model.Error{Reason: reason, Request: model.Request{Verb: verb, Path: kind}}
	} else if c.asked != nil {
		return c.asked(verb + " " + kind + " " + name)
	}
	return nil
}

func (c *fakeCluster) Get(_ context.Context, ref model.Ref) (*unstructured.Unstructured, *model.Error) {
	if err := c.fail("get", ref.Kind, ref.Name); err != nil {
		return nil, err
	}
	return c.objects[ref], nil
}

func (c *fakeCluster) List(_ context.Context, kind runtimeschema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error) {
	if err := c.fail("list", kind.Kind, namespace); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(c.objects)), func(o *unstructured.Unstructured) bool {
		return o.GroupVersionKind().GroupKind() != kind || (namespace != "" && o.GetNamespace() != namespace)
	}), nil
}

func (c *fakeCluster) DryRun(_ context.Context, write model.Write) (model.Refusal, *model.Error) {
	if err := c.fail(write.Verb(), write.Object.GetKind(), write.Object.GetName()); err != nil {
		return nil, err
	} else if c.dryRun == nil {
		return nil, &model.Error{Reason: model.Forbidden}
	}
	c.dryRuns.Add(1)
	return c.dryRun(write), nil
}

// Allows knows RoleBindings to accounts, which is all that the tests use.
func (c *fakeCluster) Allows(_ context.Context, a state.Action) (bool, *model.Error) {
	var held []rbacv1.PolicyRule
	for ref, o := range c.objects {
		if binding := state.Known[rbacv1.RoleBinding](state.AsBuilt(o)); ref.Kind == "RoleBinding" && ref.Namespace == a.Namespace && binding.Subjects[0].Name == a.Account.Name {
			held = append(held, state.Known[rbacv1.Role](state.AsBuilt(c.objects[state.RoleOf(binding.RoleRef, ref.Namespace)])).Rules...)
		}
	}
	allowed, _ := validation.Covers(held, []rbacv1.PolicyRule{{Verbs: []string{a.Verb}, APIGroups: []string{a.Resource.Group}, Resources: []string{a.Resource.Resource}}})
	return allowed, c.fail("review", "", a.Request.String())
}
