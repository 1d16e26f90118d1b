// Package state works out every object that Flux would apply, with its applier, its file and its references.
//
// A State is a plain value. A Builder makes the one that the cluster is in, and those that Flux would move on to
// with other files. A Step is the way from one to another.
package state

import (
	"context"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/schema"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// State is a cluster once Flux has done all that it can. It is only read, which is safe for concurrent use.
type State struct {
	// Flux holds Flux's objects, and Appliers those of them that apply others.
	Flux     map[model.Ref]*FluxObject
	Appliers map[model.Ref]*Applier
	// Objects are what is applied to this cluster. Owners has all versions of those that several appliers apply.
	Objects map[model.Ref]*Object
	Owners  map[model.Ref][]*Object
	// CRDs are those among Objects whose manifests are known.
	CRDs map[runtimeschema.GroupKind]*CRD
	// Removed is what Flux deletes on the way from the state before. What a release installs afresh is in Objects too.
	Removed map[model.Ref]*Removal
	// Controllers are Flux's. Manifests is what Git says of them, if that differs from the state before.
	Controllers []*install.Controller
	Manifests   *manifest.File

	// from is the state before, or nil. cluster holds that.
	from    *State
	cluster Cluster

	indexOnce sync.Once
	byKind    map[model.Ref][]*Object
	// referrers is keyed by namespace, and is empty for the kinds that refer across them.
	referrers once.Map[string, *referrerIndex]
}

// OfKind returns, in order, the objects of a kind in a namespace, or in all of them.
func (s *State) OfKind(kind runtimeschema.GroupKind, namespace string) []*Object {
	s.indexOnce.Do(func() {
		s.byKind = map[model.Ref][]*Object{}
		for _, o := range Sorted(s.Objects) {
			key := model.Ref{Group: o.Group, Kind: o.Kind}
			if s.byKind[key] = append(s.byKind[key], o); o.Namespace != "" {
				key.Namespace = o.Namespace
				s.byKind[key] = append(s.byKind[key], o)
			}
		}
	})
	return s.byKind[model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}]
}

// API returns how a kind is served in this state, or nil.
func (s *State) API(ctx context.Context, kind runtimeschema.GroupKind) (*schema.API, *model.Error) {
	if crd := s.CRDs[kind]; crd != nil {
		return &crd.API, nil
	}
	api, err := s.cluster.API(ctx, kind)
	if api != nil && s.Removed[KindCRD.Ref("", api.Resource.String())] != nil {
		return nil, nil
	}
	return api, err
}

// Find returns an object as it is in this state, or nil if there is none. The error says why that cannot be told.
func (s *State) Find(ctx context.Context, ref model.Ref) (*build.Object, *model.Error) {
	o := s.Objects[ref]
	switch known := o != nil && o.Manifest != nil; {
	case known && ref.Is(KindConfigMap):
		return s.findConfigMap(ctx, o), nil
	case known:
		return o.Object, nil
	case o == nil && s.Removed[ref] != nil:
		return nil, nil
	case HasUnknownName(ref):
		return nil, ErrNotAsked
	}
	var live *unstructured.Unstructured
	err := ErrNotAsked
	if !ref.Is(KindSecret) {
		live, err = s.cluster.Get(ctx, ref)
	}
	// Where the cluster cannot tell, a new generator shows what was meant: kustomize has left the reference without its hash.
	if err == ErrNotAsked && o == nil && s.from != nil && s.generates(ref) && !s.from.generates(ref) {
		err = nil
	}
	if live == nil && err == nil && s.MayHave(ref) {
		return nil, ErrNotAsked
	}
	return AsBuilt(live), err
}

// generates reports whether a ConfigMap or a Secret has a name with a hash appended.
func (s *State) generates(ref model.Ref) bool {
	return (ref.Is(KindConfigMap) || ref.Is(KindSecret)) && slices.ContainsFunc(s.OfKind(GroupKind(ref), ref.Namespace), func(o *Object) bool {
		return strings.HasPrefix(o.Name, ref.Name+"-") && GeneratedName(o.Ref) == ref.Name
	})
}

// MayHave reports whether an object whose name is unknown could be the one that is looked for.
func (s *State) MayHave(ref model.Ref) bool {
	return slices.ContainsFunc(s.OfKind(GroupKind(ref), ""), func(o *Object) bool { return !o.IsNamed() && o.mayBe(ref) })
}

// findConfigMap adds the keys that someone other than its applier wrote, and that an apply leaves.
func (s *State) findConfigMap(ctx context.Context, o *Object) *build.Object {
	live, _ := s.cluster.Get(ctx, o.Ref)
	earlier := o
	if s.from != nil {
		earlier = s.from.Objects[o.Ref]
	}
	switch {
	case live == nil:
		return o.Object
	case s.Appliers[o.By].Skips(o, live) != "":
		return AsBuilt(live)
	case earlier != nil && earlier.Manifest == nil, !slices.ContainsFunc(live.GetManagedFields(), isOfAnother):
		return o.Object
	}
	own := Keys(o.Manifest)
	if earlier != nil {
		own = append(own, Keys(earlier.Manifest)...)
	}
	data, _, _ := unstructured.NestedStringMap(live.Object, "data")
	merged := *o.Object
	for key, value := range data {
		if slices.Contains(own, key) {
			continue
		}
		if merged.Manifest == o.Manifest {
			merged.Manifest = o.Manifest.DeepCopy()
		}
		if merged.Manifest.Object["data"] == nil {
			merged.Manifest.Object["data"] = map[string]any{}
		}
		field.NewPath("data", key).Set(merged.Manifest.Object, value)
	}
	if merged.Manifest == o.Manifest {
		return o.Object
	}
	return &merged
}

func isOfAnother(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager != model.KindKustomization.Controller && entry.Manager != model.KindHelmRelease.Controller
}

// Parent returns the applier that defines another, or nil.
func (s *State) Parent(ref model.Ref) *Applier {
	if o := s.Objects[ref]; o != nil && o.By != ref {
		return s.Appliers[o.By]
	}
	return nil
}
