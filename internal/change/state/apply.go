package state

import (
	"cmp"
	"context"
	"maps"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// apply gives each applier that has built the objects of its build, named as the cluster will name them.
func (r *round) apply(ctx context.Context, next *State, built []*Applier) {
	built = slices.DeleteFunc(built, func(a *Applier) bool { return !a.Builds() || a.Held() || r.isUnchangedRelease(a) })
	namespaced := map[runtimeschema.GroupKind]bool{}
	for kind, crd := range r.last.CRDs {
		namespaced[kind] = crd.API.Namespaced
	}
	for _, a := range built {
		for _, o := range a.Result.Objects {
			if crd := r.crd(o); crd != nil {
				namespaced[crd.Kind] = crd.API.Namespaced
			}
		}
	}
	for _, a := range built {
		a.Objects, a.applied = make([]*Object, len(a.Result.Objects)), true
		for i, o := range a.Result.Objects {
			ref, kind := o.Ref, GroupKind(o.Ref)
			if _, known := namespaced[kind]; !known {
				// If this fails and matters, the check of the object's API says so.
				api, _ := r.last.cluster.API(ctx, kind)
				namespaced[kind] = api == nil || api.Namespaced
			}
			if !namespaced[kind] {
				ref.Namespace = ""
			}
			a.Objects[i] = &Object{Ref: ref, Object: o, By: a.Ref}
		}
		// Before Flux 2.8 a release has no inventory, and its render has to do.
		if live := a.Live; r.view.Inventories && live != nil && (live.Inventory != nil || a.Release == nil || a.Release.Revision == 0) {
			a.Objects = reconcileWith(live, a.Objects)
		}
	}
	for _, a := range next.Appliers {
		if r.view.Inventories && a.Release != nil && a.Live != nil && a.Live.Inventory == nil && !a.Remote && r.Wanted.Has(a.Ref) {
			a.Objects = slices.Concat(a.Objects, r.unlistedClaims(ctx, a))
		}
	}
	next.CRDs = map[runtimeschema.GroupKind]*CRD{}
	for _, a := range next.Appliers {
		for _, o := range a.Objects {
			if crd := r.crd(o.Object); crd != nil && !a.Remote {
				next.CRDs[crd.Kind] = crd
			}
		}
	}
}

// unlistedClaims finds by Helm's marks those that a release has and its render lacks, as its spec need not be what Helm has stored.
func (r *round) unlistedClaims(ctx context.Context, a *Applier) (all []*Object) {
	// If this is denied, the check of the release says so.
	claims, _ := r.last.cluster.List(ctx, GroupKind(model.KindClaim.Ref("", "")), a.Release.Namespace)
	for _, claim := range claims {
		if ref := RefOf(claim); IsOfRelease(claim) && install.AppliedBy(claim.GetLabels()) == a.Ref && len(claim.GetOwnerReferences()) == 0 && a.lacks(ref) {
			all = append(all, &Object{Ref: ref, Object: &build.Object{Ref: ref}, By: a.Ref})
		}
	}
	return all
}

func (r *round) isUnchangedRelease(a *Applier) bool {
	before := r.before(a.Ref)
	return before.Release != nil && a.inputs == before.inputs && !before.Release.behind
}

// crd returns nil for any other object.
func (b *Builder) crd(o *build.Object) *CRD {
	if !o.Ref.Is(KindCRD) || o.Manifest == nil {
		return nil
	}
	crd, _ := b.crds.Get(o, func() (*CRD, error) { return NewCRD(o.Manifest), nil })
	return crd
}

// index fills Objects and Owners. Of several versions of an object, one that is known and is no hook comes first.
func (s *State) index() {
	size := 0
	for _, a := range s.Appliers {
		size += len(a.Objects)
	}
	s.Objects, s.Owners = make(map[model.Ref]*Object, min(size, maxObjects)), map[model.Ref][]*Object{}
	for _, a := range Sorted(s.Appliers) {
		if a.Remote {
			continue
		}
		for _, o := range a.Objects {
			first := s.Objects[o.Ref]
			if first == nil || (first.Manifest == nil && o.Manifest != nil) || (first.Hook && !o.Hook) {
				s.Objects[o.Ref] = o
			}
			if first == nil || first.By == o.By {
				continue
			} else if s.Owners[o.Ref] == nil {
				s.Owners[o.Ref] = []*Object{first}
			}
			s.Owners[o.Ref] = append(s.Owners[o.Ref], o)
		}
	}
}

// wasLeftBehind reports whether an object only has the labels of an applier, which no longer applies it and did not prune it.
func wasLeftBehind(ref model.Ref, owner *FluxObject) bool {
	return owner != nil && owner.Inventory != nil && !slices.ContainsFunc(owner.Entries(), func(e model.Entry) bool { return e.Ref == ref })
}

// define lays the definitions that were applied over Flux's objects, and takes away those that were deleted.
func (r *round) define(next *State) {
	next.Flux = maps.Clone(r.start.Flux)
	maps.DeleteFunc(next.Flux, func(ref model.Ref, o *FluxObject) bool {
		if r.from != nil || r.view.Inventories {
			// One that deletes itself has done so, and that must not be undone by the next round.
			return next.Removed[ref] != nil && next.Removed[ref].By != ref
		}
		// The cluster may be ahead of the state that it is taken to be in.
		owner := install.AppliedBy(o.Labels)
		parent := next.Appliers[owner]
		return next.Objects[ref] == nil && owner != ref && ((parent != nil && parent.applied) || (parent == nil && r.start.Appliers[owner] != nil)) &&
			!wasLeftBehind(ref, r.Live[owner])
	})
	for ref, o := range next.Objects {
		if o.Manifest == nil || !model.KindOf(ref).IsFlux() {
			continue
		}
		// A definition of the wrong type is refused, and the old one stands.
		definition, err := r.definitions.Get(o.Object, func() (*FluxObject, error) { return NewFluxObject(o.Object) })
		live := r.Live[ref]
		if live != nil && live.Live == nil {
			live = nil
		}
		if err != nil || (live != nil && next.Appliers[o.By].Skips(o, live.Built.Manifest) != "") {
			continue
		}
		defined, earlier := *definition, cmp.Or(r.start.Flux[ref], definition)
		defined.Live = live
		// What flux suspend has set stands, unless Git has a say in the field.
		if r.view.Inventories || (!defined.setsSuspend() && !earlier.setsSuspend()) || next.Appliers[o.By].Held() {
			defined.Suspended = earlier.Suspended
		}
		next.Flux[ref] = &defined
	}
}
