package managed

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// span bounds the time at which something happened.
type span struct{ earliest, latest time.Time }

// editedAt is when the change wrote an object. It is zero if that has yet to happen, or never will.
// The findings then complete f with what there is to wait for.
func (e *Set) editedAt(r *verdict.Run, f verdict.Finding, source model.Ref) (span, []verdict.Finding) {
	applier := e.applierOf(source)
	if applier == nil || applier.Suspended || e.LeftOut(applier.Ref) {
		return span{}, nil
	}
	if !e.hasTaken(applier) {
		f = f.WithCode(cause.ReconcilePending, "%s has yet to apply %s", applier.Ref, source).DependingOn(verdict.Group(applier.Ref), deliveryTo(applier.Ref), flux.SyncGroup)
		f.Weight = verdict.Inherited
		return span{}, []verdict.Finding{f}
	}
	if source.Is(model.KindConfigMap) {
		switch edit := e.Edits[source.String()]; {
		case edit.OK:
			return span{edit.Value, edit.Value}, nil
		case !edit.Tried():
			r.Need(model.Need{Topic: model.EditOf, Object: source})
		case edit.Err.Transient():
			return span{}, []verdict.Finding{r.Unread(f, edit.Err)}
		default:
			r.Omit(edit.Err)
		}
	}
	return e.appliedWithin(applier), nil
}

func (e *Set) applierOf(ref model.Ref) *model.FluxObject {
	return e.Store.Flux(cmp.Or(e.commits.appliers[ref], e.Parent(ref)))
}

// hasTaken reports whether a Kustomization or a release has applied the change, whatever its health checks say.
func (e *Set) hasTaken(o *model.FluxObject) bool {
	switch {
	case (e.Arrival != nil && e.Arrival.Since.IsZero()) || e.whyUndelivered(o) != "":
		return false
	case o.Is(model.KindKustomization) && slices.ContainsFunc(o.Applied(e.Store.Flux(o.Source)), e.Arrival.Reached):
		return true
	default:
		return !e.changing.Has(o.Ref) && o.Ready.Current && o.Ready.Status != model.False && !o.IsReleasing() && !e.Cluster.HasYetToTry(o, e.Store.Flux(o.Source))
	}
}

// appliedWithin stands in for the date of an object that may not be read.
func (e *Set) appliedWithin(applier *model.FluxObject) span {
	began, first := e.changeBegan(), applier.Released
	for _, entry := range applier.History {
		if (e.Arrival.Reached(entry.Revision) || e.Arrival.Reached(entry.OriginRevision)) && (first.IsZero() || entry.First.Before(first)) {
			first = entry.First
		}
	}
	switch {
	// Before Flux 2.7 there is no history, and Ready is dated anew by each reconcile.
	case first.IsZero():
		return span{began, began.Add(min(max(applier.Ready.Since.Sub(began), 0), timing.Recent))}
	// The source's artifact is dated by a later commit. A history dates the end of a reconcile, after its health checks.
	case first.Before(began):
		return span{first.Add(-timing.Retry), first}
	default:
		return span{began, first}
	}
}
