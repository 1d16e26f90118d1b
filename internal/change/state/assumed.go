package state

import (
	"cmp"
	"context"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Offline is a cluster of which nothing is known but its version of Kubernetes.
type Offline struct {
	version *semver.Version
	apis    map[runtimeschema.GroupKind]schema.API
}

// NewOffline returns a cluster that serves what a default API server of a version does.
func NewOffline(kubernetes *semver.Version) *Offline {
	return &Offline{kubernetes, schema.BuiltInAPIs(kubernetes)}
}

// API knows only the built-in kinds, as any other may be installed, except those of kustomize's own files.
func (c *Offline) API(_ context.Context, kind runtimeschema.GroupKind) (*schema.API, *model.Error) {
	if api, served := c.apis[kind]; served {
		return &api, nil
	} else if IsCustom(kind.Group) && kind.Group != "kustomize.config.k8s.io" {
		return nil, ErrNotAsked
	}
	return nil, nil
}

// Capabilities are those of the built-in kinds.
func (c *Offline) Capabilities(context.Context) (Capabilities, *model.Error) {
	all := Capabilities{KubeVersion: profile.Tag(c.version), Assumed: true}
	for kind, api := range c.apis {
		for _, version := range api.Versions {
			all.Kinds = append(all.Kinds, kind.WithVersion(version))
		}
	}
	return all, nil
}

// Get cannot tell.
func (*Offline) Get(context.Context, model.Ref) (*unstructured.Unstructured, *model.Error) {
	return nil, ErrNotAsked
}

// List cannot tell.
func (*Offline) List(context.Context, runtimeschema.GroupKind, string) ([]*unstructured.Unstructured, *model.Error) {
	return nil, ErrNotAsked
}

// DryRun cannot tell.
func (*Offline) DryRun(context.Context, model.Write) (model.Refusal, *model.Error) {
	return nil, ErrNotAsked
}

// Allows cannot tell.
func (*Offline) Allows(context.Context, Action) (bool, *model.Error) { return false, ErrNotAsked }

// Assumed is a cluster that is taken to hold a state. For all else it asks another:
// an Offline one, or a live one that has moved on since.
type Assumed struct {
	Cluster
	State *State
}

// API adds the kinds of the state's CRDs.
func (c Assumed) API(ctx context.Context, kind runtimeschema.GroupKind) (*schema.API, *model.Error) {
	if crd := c.State.CRDs[kind]; crd != nil {
		return &crd.API, nil
	}
	return c.Cluster.API(ctx, kind)
}

// Get prefers the live object, which has the marks that were set by hand.
func (c Assumed) Get(ctx context.Context, ref model.Ref) (*unstructured.Unstructured, *model.Error) {
	live, err := c.Cluster.Get(ctx, ref)
	if assumed := c.inPlaceOf(ref, live); assumed != nil {
		return assumed, nil
	}
	return live, err
}

// List returns what the state has of a kind, with the error of the other cluster, which may have more.
func (c Assumed) List(ctx context.Context, kind runtimeschema.GroupKind, namespace string) (all []*unstructured.Unstructured, _ *model.Error) {
	listed, err := c.Cluster.List(ctx, kind, namespace)
	live := map[model.Ref]*unstructured.Unstructured{}
	for _, o := range listed {
		if live[RefOf(o)] = o; c.State.Objects[RefOf(o)] == nil {
			all = append(all, o)
		}
	}
	for _, o := range c.State.OfKind(kind, namespace) {
		if object := cmp.Or(c.inPlaceOf(o.Ref, live[o.Ref]), live[o.Ref]); object != nil {
			all = append(all, object)
		}
	}
	return all, err
}

// inPlaceOf returns the state's object if the live one is nil or on its way out, or else nil. It takes a claim to hold data.
func (c Assumed) inPlaceOf(ref model.Ref, live *unstructured.Unstructured) *unstructured.Unstructured {
	o := c.State.Objects[ref]
	if o == nil || o.Manifest == nil || (o.Hook && (!IsRemade(o) || !ref.Is(model.KindClaim))) || (live != nil && live.GetDeletionTimestamp() == nil) {
		return nil
	}
	assumed := c.State.Appliers[o.By].AsApplied(o, o.Manifest)
	if ref.Is(model.KindClaim) {
		assumed.Object["status"] = map[string]any{"phase": string(corev1.ClaimBound)}
	}
	return assumed
}

// DryRun cannot tell, as no API server holds the state.
func (Assumed) DryRun(context.Context, model.Write) (model.Refusal, *model.Error) {
	return nil, ErrNotAsked
}

// Allows cannot tell either.
func (Assumed) Allows(context.Context, Action) (bool, *model.Error) { return false, ErrNotAsked }
