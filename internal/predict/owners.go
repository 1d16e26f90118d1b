package predict

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// defers reports whether a manifest leaves an object that exists to its owner.
func defers(o *build.Object) bool {
	return change.ApplyIgnore.On(o.Manifest) || change.ApplyIfNotPresent.On(o.Manifest) || change.ReconcileDisabled.On(o.Manifest)
}

func (p *predictor) checkOwners() {
	for _, conflict := range p.Difference.Conflicts {
		owners := slices.DeleteFunc(slices.Clone(conflict.Owners), func(o build.Owner) bool {
			k := p.flux[model.Ref(o.Kustomization.ID)]
			return defers(o.Object) || (k != nil && k.Suspended)
		})
		if len(owners) < 2 || change.HasUnknownName(model.Ref(conflict.ID)) {
			continue
		}
		var names, files []string
		alike := true
		for _, owner := range owners {
			names, files = append(names, owner.Kustomization.ID.String()), append(files, owner.Kustomization.ID.String()+" has it in "+owner.Object.File)
			alike = alike && reflect.DeepEqual(owner.Object.Manifest, owners[0].Object.Manifest)
		}
		ref := model.Ref(conflict.ID)
		f := p.fault(cause.ObjectContested, ref, "%s would be applied by %s", ref, few(names))
		// Layers often each bring the namespace that they share. They then disagree only on the owner's labels.
		f.Evidence, f.Old, f.Harmless = files, !conflict.New || p.allList(owners, ref), alike && ref.Is(change.KindNamespace)
		if !f.Old || !f.Harmless {
			p.Predict(f)
		}
	}
	p.checkUnbuiltOwners()
}

// allList reports whether each of the owners has an object in its inventory already.
func (p *predictor) allList(owners []build.Owner, ref model.Ref) bool {
	return !slices.ContainsFunc(owners, func(o build.Owner) bool {
		live := p.Live[model.Ref(o.Kustomization.ID)]
		return live == nil || !live.Lists(ref)
	})
}

// checkUnbuiltOwners goes by the inventories of releases, and of Kustomizations that have no clone.
func (p *predictor) checkUnbuiltOwners() {
	// Of these, the inventory is no guide to what they will apply.
	unsure := sets.New(p.Summary.Touched...).Insert(p.Summary.Built...)
	for _, rival := range p.Live {
		if unsure.Has(rival.Ref) || rival.Remote || rival.Suspended || p.flux[rival.Ref] == nil {
			continue
		}
		for _, entry := range rival.Entries() {
			o := p.Applied[entry.Ref]
			if o == nil || o.Change == nil || o.Before() != nil || defers(o.Object) {
				continue
			}
			f := p.fault(cause.ObjectContested, o.Ref, "%s would be applied by %s, and %s applies it already", o.Ref, o.Owner(), rival.Ref)
			// Helm installs a chart's CRDs once, so that Git can take them over.
			f.Harmless = o.Is(change.KindNamespace) || (o.Is(change.KindCRD) && rival.Is(model.KindHelmRelease))
			f.Old = p.Live[o.Owner()] != nil && p.Live[o.Owner()].Lists(o.Ref)
			p.Predict(f)
		}
	}
}
