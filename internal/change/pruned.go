package change

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Removal is an object that a Kustomization will delete.
type Removal struct {
	model.Ref
	By   model.Ref
	File string
	// Live is nil for a Secret, and if Err says that it could not be read.
	Live *unstructured.Unstructured
	Err  *model.Error
	// With are the deleted Kustomizations that take it with them, the nearest first.
	With []model.Ref
}

// Definition returns a Kustomization as it will be or, if the change removes it, as it is. It may be nil.
func (c *Comparison) Definition(ref model.Ref) *unstructured.Unstructured {
	if o := c.Applied[ref]; o != nil {
		return o.Manifest
	} else if live := c.Live[ref]; live != nil {
		return live.Manifest
	}
	return nil
}

// Prunes reports whether a Kustomization will delete what it no longer applies, or all that it applied if it is deleted itself.
func (c *Comparison) Prunes(ref model.Ref) bool {
	if c.Pruned[ref] == nil {
		return Field[bool](c.Definition(ref), "spec", "prune")
	}
	live := c.Live[ref]
	if live == nil || live.Suspended {
		return false
	}
	policy := cmp.Or(String(live.Manifest, "spec", "deletionPolicy"), "MirrorPrune")
	return policy != "Orphan" && (policy != "MirrorPrune" || Field[bool](live.Manifest, "spec", "prune"))
}

// IsPrunable reports whether a live object lets a Kustomization delete it.
func IsPrunable(live *unstructured.Unstructured, owner model.Ref) bool {
	return labels.SelectorFromSet(OwnerLabels(owner)).Matches(labels.Set(live.GetLabels())) && !isKept(live)
}

func isKept(object *unstructured.Unstructured) bool {
	return PruneDisabled.On(object) || ReconcileDisabled.On(object) || ApplyIgnore.On(object)
}

// findPruned goes down from the Kustomizations that stay, through those that they delete.
func (c *Comparison) findPruned(ctx context.Context) {
	c.Pruned = map[model.Ref]*Removal{}
	for next := c.leftOut(); len(next) > 0; {
		level := waiters.Each(MaxAtOnce, next, func(r *Removal) *Removal { return c.confirm(ctx, r) })
		next = nil
		for _, r := range level {
			if r == nil || c.Pruned[r.Ref] != nil {
				continue
			}
			c.Pruned[r.Ref] = r
			if live := c.Live[r.Ref]; live != nil && r.Is(model.KindKustomization) && !live.Remote && c.Prunes(r.Ref) {
				next = append(next, c.unclaimed(live, slices.Concat([]model.Ref{r.Ref}, r.With))...)
			}
		}
	}
}

// leftOut returns what the Kustomizations that stay will no longer apply, if they prune.
func (c *Comparison) leftOut() (all []*Removal) {
	builtBefore, stays := sets.New[build.ID](), sets.New[build.ID]()
	for _, k := range c.Before.Kustomizations {
		if k.Built {
			builtBefore.Insert(k.ID)
		}
	}
	for _, k := range c.After.Kustomizations {
		live := c.Live[model.Ref(k.ID)]
		if live == nil || k.Remote() || !k.Built || !c.Prunes(live.Ref) {
			continue
		}
		if stays.Insert(k.ID); builtBefore.Has(k.ID) {
			continue
		}
		if slices.ContainsFunc(k.Objects, func(o *build.Object) bool { return HasUnknownName(model.Ref(o.ID)) }) {
			c.Skip("what %s prunes, as some of its names may come from a Secret", k.ID)
		} else {
			all = append(all, c.unclaimed(live, nil)...)
		}
	}
	for _, o := range c.removed {
		switch {
		case !stays.Has(o.By.ID):
		case HasUnknownName(o.Ref):
			c.Skip("the removal of %s, whose name may come from a Secret", o.Ref)
		default:
			all = append(all, &Removal{Ref: o.Ref, By: o.Owner(), File: o.File})
		}
	}
	return all
}

// unclaimed returns the entries of an inventory that nothing applies after the change.
func (c *Comparison) unclaimed(k *FluxObject, with []model.Ref) (all []*Removal) {
	for _, entry := range k.Entries() {
		if c.Applied[entry.Ref] == nil {
			r := &Removal{Ref: entry.Ref, By: k.Ref, With: with}
			if former := c.former[entry.Ref]; former != nil {
				r.File = former.File
			}
			all = append(all, r)
		}
	}
	return all
}

// confirm returns nil if the object is gone already, or will be kept. Where it cannot be read, Git has to tell.
func (c *Comparison) confirm(ctx context.Context, r *Removal) *Removal {
	if o := c.Live[r.Ref]; o != nil {
		r.Live = o.Manifest
	} else if !r.Is(KindSecret) {
		r.Live, r.Err = c.cluster.Get(ctx, r.Ref)
	}
	if r.Is(KindSecret) || !c.Optional("whether what is removed from Git is marked to stay", r.Err) {
		if former := c.former[r.Ref]; former != nil && isKept(former.Manifest) {
			return nil
		}
		return r
	}
	if r.Live == nil || !IsPrunable(r.Live, r.By) {
		return nil
	}
	return r
}

// ListDeletes adds to the Summary what will be pruned, and names what is taken out of Git and stays.
func (c *Comparison) ListDeletes() {
	for _, r := range c.Pruned {
		c.List(model.ObjectChange{Action: model.Delete, Subject: r.Ref, By: r.By, Origin: r.File})
	}
	for _, o := range c.removed {
		switch {
		case o.By.Remote() && c.Prunes(o.Owner()):
			c.List(model.ObjectChange{Action: model.Delete, Subject: o.Ref, By: o.Owner(), Origin: o.File})
			c.Skip("what %s applies, as that goes to another cluster", o.Owner())
		case c.Pruned[o.Ref] == nil && !HasUnknownName(o.Ref):
			c.Skip("%s, which leaves Git and which Flux will not prune", o.Ref)
		}
	}
}
