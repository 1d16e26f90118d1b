package predict

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkGraph judges the references among Flux's objects, and who watches them, as they are and as they will be.
func (p *predictor) checkGraph() {
	type key struct {
		code             string
		subject, missing model.Ref
	}
	today := sets.New[key]()
	for _, f := range p.judgeGraph(p.Live, p.Controllers) {
		today.Insert(key{f.Code, f.Subject, f.Missing})
	}
	for _, f := range p.judgeGraph(p.flux, p.Tomorrow) {
		f.Old = today.Has(key{f.Code, f.Subject, f.Missing})
		o := p.Applied[f.Subject]
		switch unchanged := o == nil || o.Change == nil; {
		case unchanged && (f.Old || (p.Live[f.Subject] == nil && p.Pruned[f.Missing] == nil)), p.goesWithOwner(f.Subject):
		case f.Code == cause.ObjectMissing.Name:
			p.Predict(p.unlessProvided(f, f.Missing, f.Subject))
		default:
			if crd := p.crds[change.GroupKind(f.Subject)]; p.Pruned[crd] != nil {
				f.Missing = crd
			}
			p.Predict(f)
		}
	}
}

// goesWithOwner reports whether a live object that Git does not hold is deleted with its release or its namespace.
func (p *predictor) goesWithOwner(ref model.Ref) bool {
	if p.Applied[ref] != nil {
		return false
	}
	owner := install.AppliedBy(p.flux[ref].Labels)
	return (owner.Is(model.KindHelmRelease) && p.Pruned[owner] != nil) || p.Pruned[change.KindNamespace.Ref("", ref.Namespace)] != nil
}

func (p *predictor) judgeGraph(objects map[model.Ref]*change.FluxObject, controllers []*install.Controller) (faults []model.Prediction) {
	active := maps.Clone(objects)
	for _, o := range slices.Concat(change.Sorted(p.Live), change.Sorted(objects)) {
		// A release answers for the chart that is made for it.
		if o.OwnsSource {
			delete(active, o.Source)
		}
	}
	maps.DeleteFunc(active, func(_ model.Ref, o *change.FluxObject) bool { return o.Suspended || o.Static })

	var all []*model.FluxObject
	for _, o := range change.Sorted(active) {
		all = append(all, o.FluxObject)
		faults = append(append(faults, p.judgeReferences(o, objects)...), p.judgeController(o, controllers)...)
	}
	for ref := range health.Cycles(all, func(ref model.Ref) *model.FluxObject {
		if o := objects[ref]; o != nil {
			return o.FluxObject
		}
		return nil
	}) {
		var names []string
		for _, dependency := range objects[ref].DependsOn {
			names = append(names, dependency.String())
		}
		faults = append(faults, p.fault(cause.DependencyCycle, ref, "%s depends on %s", ref, few(names)))
	}
	return faults
}

func (p *predictor) judgeReferences(o *change.FluxObject, objects map[model.Ref]*change.FluxObject) (faults []model.Prediction) {
	for _, ref := range append([]model.Ref{o.Upstream()}, o.DependsOn...) {
		// What writes an ExternalArtifact is no source of it.
		if objects[ref] != nil || ref.Name == "" || !model.KindOf(ref).IsFlux() || change.HasUnknownName(ref) || o.Is(model.KindExternalArtifact) || p.isGenerated(ref) {
			continue
		}
		f := p.fault(cause.ObjectMissing, o.Ref, "%s needs %s, which would not exist", o.Ref, ref)
		f.Missing, f.Title, f.Advice = ref, "it would wait for ever", "Correct the reference, or add what it names."
		faults = append(faults, f)
	}
	return faults
}

// isGenerated reports whether an ArtifactGenerator will write an ExternalArtifact.
func (p *predictor) isGenerated(ref model.Ref) bool {
	if !ref.Is(model.KindExternalArtifact) {
		return false
	}
	type output struct{ Name string }
	for _, o := range p.flux {
		if o.Is(model.KindArtifactGenerator) && o.Namespace == ref.Namespace &&
			slices.Contains(change.Field[[]output](o.Manifest, "spec", "artifacts"), output{ref.Name}) {
			return true
		}
	}
	return false
}

func watcherOf(o *change.FluxObject, controllers []*install.Controller) *install.Controller {
	for _, c := range install.Named(controllers, model.KindOf(o.Ref).Controller) {
		if c.Watches(o.FluxObject) {
			return c
		}
	}
	return nil
}

func (p *predictor) judgeController(o *change.FluxObject, controllers []*install.Controller) []model.Prediction {
	name, watcher := model.KindOf(o.Ref).Controller, watcherOf(o, controllers)
	switch {
	case name == "" || len(p.Controllers) == 0:
		return nil
	case watcher == nil:
		f := p.fault(cause.NotWatched, o.Ref, "no %s would watch %s", name, o.Ref)
		f.Title = "no controller would watch it after the change"
		for _, c := range install.Named(controllers, name) {
			f.Evidence = append(f.Evidence, c.Name+" would watch "+c.WatchScope())
		}
		if f.Evidence == nil {
			f.Advice = "Have Flux's manifests include " + name + ", or remove its objects first."
		}
		return []model.Prediction{f}
	case watcher.Refuses(o.FluxObject):
		f := p.fault(cause.ReferenceDenied, o.Ref, "%s refers to %s", o.Ref, o.Upstream())
		f.Title, f.Evidence = "the controller would refuse its reference to another namespace", []string{watcher.Name + " would run with --no-cross-namespace-refs"}
		return []model.Prediction{f}
	}
	return nil
}
