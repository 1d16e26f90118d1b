package change

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// findTouched sorts Kustomizations and releases into those that the change touches and those that it does not.
func (c *Comparison) findTouched() {
	changed, touched := sets.New[model.Ref](), sets.New[model.Ref]()
	for _, o := range slices.Concat(c.Objects, c.removed) {
		if o.Change == nil {
			continue
		}
		if touched.Insert(o.Owner()); o.Change.MovedFrom != nil {
			touched.Insert(model.Ref(o.Change.MovedFrom.ID))
		}
		if !o.By.Remote() {
			changed.Insert(o.Ref)
		}
	}
	for _, fault := range c.Difference.NewFaults {
		touched.Insert(model.Ref(fault.Kustomization))
	}
	built := map[model.Ref]*build.Kustomization{}
	for _, k := range c.After.Kustomizations {
		built[model.Ref(k.ID)] = k
	}
	for _, o := range Sorted(c.FluxAfter()) {
		if !o.Is(model.KindKustomization) && !o.Is(model.KindHelmRelease) {
			continue
		}
		k, source := built[o.Ref], c.checkouts.of(o.Upstream(), c.Definition(o.Upstream()))
		// The files that the build does not see are a release's chart, or the folder of a Kustomization that was not built.
		unseen := []string{o.Path}
		if o.Is(model.KindHelmRelease) {
			c.checkChartVersion(o, source)
			unseen = append(Field[[]string](o.Manifest, "spec", "chart", "spec", "valuesFiles"), String(o.Manifest, "spec", "chart", "spec", "chart"))
		} else if k != nil && k.Built {
			unseen = nil
		}
		switch {
		case touched.Has(o.Ref), changed.Has(o.Ref), changed.Has(o.Upstream()) && unseen != nil,
			slices.ContainsFunc(o.Inputs(), func(input Input) bool { return changed.Has(input.Ref) && (unseen != nil || input.Is(KindSecret)) }),
			source != nil && slices.ContainsFunc(unseen, source.changed.AnyIn):
			c.Summary.Touched = append(c.Summary.Touched, o.Ref)
		case o.Is(model.KindHelmRelease), k != nil && (k.Built || len(k.Faults) > 0), source != nil && len(source.changed) == 0:
			c.Summary.Untouched = append(c.Summary.Untouched, o.Ref)
		}
	}
}

// FluxAfter returns Flux's objects as they will be.
func (c *Comparison) FluxAfter() map[model.Ref]*FluxObject {
	all := maps.Clone(c.Live)
	maps.DeleteFunc(all, func(ref model.Ref, o *FluxObject) bool { return o.Deleting || c.Pruned[ref] != nil })
	for ref, o := range c.Applied {
		if !model.KindOf(ref).IsFlux() || (o.Change == nil && all[ref] != nil) {
			continue
		}
		planned := NewFluxObject(o.Manifest)
		if planned == nil {
			continue
		}
		// What flux suspend has set stands, unless Git has a say in the field.
		if live := all[ref]; live != nil && !setsSuspend(o.Object) && !setsSuspend(o.Before()) {
			planned.Suspended = live.Suspended
		}
		all[ref] = planned
	}
	return all
}

func setsSuspend(o *build.Object) bool {
	return o != nil && Field[*bool](o.Manifest, "spec", "suspend") != nil
}
