package managed

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// withForesight lets a fault end the run if the clone shows that nothing in Git mends it. Arrivals still holds it until the change is delivered.
func (e *Set) withForesight(f verdict.Finding) verdict.Finding {
	// An object that is left as it was may have been living with an older fault.
	predictions := slices.DeleteFunc(slices.Clone(e.commits.foreseen[f.Subject]), func(p model.Prediction) bool { return p.Old && !e.commits.edited.Has(f.Subject) })
	if len(predictions) == 0 || f.InProgress() {
		return f
	}
	i := slices.IndexFunc(predictions, func(p model.Prediction) bool { return foresees(p, f) })
	switch {
	// A pod that waits for a node may have yet to meet the fault that was foreseen.
	case i < 0 && f.Code == cause.Unschedulable:
		return f
	// A pipeline may be about to push the image.
	case i < 0 && e.Store.Flux(f.Subject) == nil, f.Code == cause.ImagePullFailed:
		return f.PersistentIf(f.Settles == verdict.Never)
	}
	p := predictions[max(i, 0)]
	f.Origin = cmp.Or(p.Origin, f.Origin)
	return f.WithEvidence("nothing in Git mends this: " + p.Message).Final()
}

// foresees reports whether a prediction for an object is of the fault that it shows. To a route, a missing backend is a missing object.
func foresees(p model.Prediction, f verdict.Finding) bool {
	return p.Code == f.Code.Name || (model.KindOf(f.Subject).Routes && p.Code == cause.ObjectMissing.Name && f.Code == cause.ServiceWithoutEndpoints)
}

// isOlderThanCommits reports whether both builds have the fault of an object that the commits only reach.
// That says nothing of Flux's own objects, as both builds go by the controllers that run now, which the commits may have changed.
func (e *Set) isOlderThanCommits(f verdict.Finding) bool {
	predictions := e.commits.foreseen[f.Subject]
	return !model.KindOf(f.Subject).IsFlux() && !e.commits.edited.Has(f.Subject) && !slices.ContainsFunc(predictions, func(p model.Prediction) bool { return !p.Old }) &&
		slices.ContainsFunc(predictions, func(p model.Prediction) bool { return foresees(p, f) })
}

// Removals keeps data that the commits delete from ending the run before Flux has come to it.
var Removals = verdict.Rule[*Set]{
	ID: "managed-removals", Check: cause.Managed, Stage: verdict.Conclude,
	Reads: access.ListFlux,
	Judge: func(e *Set, r *verdict.Run) {
		ahead := sets.New[model.Ref]()
		for _, p := range ptr.Deref(e.Change, model.Change{}).Predictions {
			if slices.ContainsFunc(append(slices.Clip(p.RemovedWith), p.Subject), e.awaitsRemoval) {
				ahead.Insert(p.Subject)
			}
		}
		for _, f := range r.Earlier {
			if f.Code == cause.DataPruned && ahead.Has(f.Subject) {
				r.AwaitChangeTo(f.Group)
			}
		}
	},
}

// awaitsRemoval is false behind a suspension or a failure, as nothing more will happen there.
func (e *Set) awaitsRemoval(ref model.Ref) bool {
	applier := e.applierOf(ref)
	return applier != nil && !applier.Suspended && (e.changing.Has(applier.Ref) || e.hasWorkAhead(applier))
}
