package managed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Delivery requires that everything which the change is for has taken it. It comes last,
// as what holds an object back decides how much that matters.
var Delivery = verdict.Rule[*Set]{
	ID: "managed-delivery", Check: cause.Managed, Stage: verdict.Conclude,
	Reads: append(slices.Clip(access.ListFlux), access.GetValues),
	Judge: func(e *Set, r *verdict.Run) {
		excused, works := r.Excused(), sets.New[model.Ref]()
		for _, f := range r.Earlier {
			if f.Check == cause.Managed && f.Status == verdict.Pass {
				works.Insert(f.Subject)
			}
		}
		for _, o := range e.FluxObjects {
			if e.LeftOut(o.Ref) || e.IsRoot(o.Ref) || o.Deleting {
				continue
			}
			why := e.whyUndelivered(o)
			if why == "" {
				continue
			}
			f := r.About(o.Ref).WithCode(cause.NotDelivered, "%s %s", o.Ref, why)
			f.Group, f.Origin = deliveryTo(o.Ref), e.Origin(e.Parent(o.Ref))
			touched, known := e.commits.touches[o.Ref]
			oldFault, isExcused := excused[o.Ref]
			switch dependency := e.suspendedDependency(o); {
			case o.Suspended:
				r.Add(e.heldBySuspension(f, o, touched, known)...)
			case known && !touched:
			case touched && dependency != nil:
				r.Add(withResume(f, dependency.Ref).WithTitle("a suspended dependency keeps it from taking the change").WithAdvice("Resume " + dependency.Ref.String() + "."))
			case isExcused:
				f = f.WithEvidence(fmt.Sprintf("an older fault holds it back: %s: %s", oldFault.Code, oldFault.Message)).Persistent()
				if f = f.WithAdvice("Mend that fault."); !touched {
					f = f.WithStatus(verdict.Unknown).WithAdvice("Mend that fault, or pass --repo to show that the change is not for this object.")
				}
				r.Add(f)
			// Any other finding on the object stands in the way of a pass already.
			case works.Has(o.Ref) && !e.lags(e.Store.Flux(o.Source)):
				r.Add(f.WithEvidence("it looks again every "+o.Interval.String()).WithAdvice("Wait for that, or pass --reconcile-all.").PersistentIf(e.looksAfterDeadline(o, r.Elapsed)).
					WithKubectl(o.Namespace, "annotate", "--overwrite", model.KindOf(o.Ref).GroupResource().String()+"/"+o.Name, "reconcile.fluxcd.io/requestedAt="+e.ServerTime.Format(time.RFC3339)))
			}
		}
	},
}

// deliveryTo keeps what an object has not taken apart from its own faults.
func deliveryTo(ref model.Ref) verdict.Group { return verdict.Topic("delivery to " + ref.String()) }

// looksAfterDeadline reports whether a Kustomization's or a release's next turn comes too late for the run. A source does not date its turns.
func (e *Set) looksAfterDeadline(o *model.FluxObject, elapsed time.Duration) bool {
	const jitter = 10 // Controllers move a turn by less than a tenth of the interval.
	return len(o.Values) > 0 && !e.Want.ReconcileAll && o.Written.Add(o.Interval-o.Interval/jitter).After(e.ServerTime.Add(e.Want.Timeout-elapsed))
}

// Revision stands in for the root's rule where the root may not be read: something must have the expected revision.
var Revision = verdict.Rule[*Set]{
	ID: "managed-revision", Check: cause.Managed,
	Reads: access.ListFlux,
	Judge: func(e *Set, r *verdict.Run) {
		if len(e.Gaps) == 0 && !slices.ContainsFunc(e.FluxObjects, func(o *model.FluxObject) bool { return slices.ContainsFunc(o.Applied(nil), e.Arrival.Reached) }) {
			f := r.About(r.RunSubject).WithCode(cause.RevisionMismatch, "nothing in %s is at %s", strings.Join(e.Scope.Only, ", "), e.Want.Revision)
			f.Group = verdict.Topic("revision")
			r.Add(f)
			r.AwaitChange()
		}
	},
}

func withResume(f verdict.Finding, suspended model.Ref) verdict.Finding {
	return f.Final().WithKubectl(suspended.Namespace, "patch", model.KindOf(suspended).GroupResource().String()+"/"+suspended.Name, "--type=merge", "-p", `{"spec":{"suspend":false}}`)
}

// suspendedDependency returns one that a Kustomization waits for in vain: with the same source, it has to be at the same revision.
func (e *Set) suspendedDependency(o *model.FluxObject) *model.FluxObject {
	if !o.Is(model.KindKustomization) || o.Ready.Reason != model.ReasonDependencyNotReady || !o.Ready.Current {
		return nil
	}
	for _, ref := range o.DependsOn {
		// The change may be about to resume it.
		if d := e.Store.Flux(ref); d != nil && d.Suspended && d.Source == o.Source && !e.Arrival.Reached(d.Revision) && !e.changing.Has(ref) {
			return d
		}
	}
	return nil
}

func (e *Set) heldBySuspension(f verdict.Finding, o *model.FluxObject, touched, known bool) []verdict.Finding {
	was, noted := e.before[o.Ref]
	f = withResume(f, o.Ref).WithTitle("it is suspended, so it has not taken the change").WithAdvice("Resume it.")
	switch sinceBaseline := noted && was.State != model.WasSuspended; {
	case touched || (sinceBaseline && !known):
		return []verdict.Finding{f}
	case sinceBaseline:
		return []verdict.Finding{f.WithStatus(verdict.Warn).WithTitle("it has been suspended since the baseline")}
	default:
		return nil // The report names all that is suspended.
	}
}

// whyUndelivered completes a sentence about an object that has yet to take the change, or is empty.
func (e *Set) whyUndelivered(o *model.FluxObject) string {
	source := e.Store.Flux(o.Source)
	switch release := e.GeneratedFor(o.Ref); {
	case release != nil && release.Suspended:
		return ""
	case e.lags(o):
		return fmt.Sprintf("is at %s, not %s", cmp.Or(o.Revision, "no revision"), e.Want.Revision)
	case o.Is(model.KindKustomization) && (e.Arrival.IsFor(source) || e.Arrival.HasHeld(o.Source)) && !slices.ContainsFunc(o.Applied(source), e.Arrival.Reached):
		return fmt.Sprintf("has applied %s, not %s", cmp.Or(o.Revision, "nothing"), e.Want.Revision)
	case o.Is(model.KindHelmChart) && e.Arrival.IsFor(source) && o.Consumed != "" && !e.Arrival.Reached(o.Consumed):
		return fmt.Sprintf("was built from %s, not %s", o.Consumed, e.Want.Revision)
	case o.Is(model.KindHelmRelease) && e.hasUnreleasedSpec(o):
		return "has not released its present spec"
	}
	for _, values := range o.Values {
		// A controller writes the status at each reconcile, and reads the values then.
		if at := e.valuesChanged(values); at.After(o.Written) && !o.Written.IsZero() {
			return fmt.Sprintf("has not read %s since that changed", values)
		}
	}
	return ""
}

// valuesChanged is when the change wrote a ConfigMap or a Secret of values, or zero. Only a clone tells of a Secret.
func (e *Set) valuesChanged(values model.Ref) time.Time {
	written := e.valuesWritten[values]
	switch applier := e.applierOf(values); {
	case written.OK && e.isPartOfChange(written.Value):
		return written.Value
	case !written.OK && e.commits.edited.Has(values) && applier != nil:
		return e.appliedWithin(applier).earliest
	default:
		return time.Time{}
	}
}

// lags reports whether a source follows the expected revision's repository, and lacks that revision. It may be nil.
func (e *Set) lags(source *model.FluxObject) bool {
	return e.Arrival.IsFor(source) && !e.Arrival.Reached(source.Revision) && len(e.users[source.Ref]) > 0
}

// hasUnreleasedSpec is for a release that is suspended or waits, and whose spec the expected revision may have changed.
func (e *Set) hasUnreleasedSpec(o *model.FluxObject) bool {
	parent := e.Store.Flux(e.Parent(o.Ref))
	if parent == nil || !e.Arrival.IsFor(e.Store.Flux(parent.Source)) || (!o.Suspended && !health.IsWaiting(o.Ref, o.Ready)) {
		return false
	}
	if e.Change != nil && slices.Contains(e.Change.Touched, o.Ref) {
		return o.NewSpec || o.Suspended
	}
	// Suspending it is a change of spec too.
	was, suspension := e.before[o.Ref], int64(0)
	if o.Suspended && was.State != model.WasSuspended {
		suspension = 1
	}
	return o.NewSpec && was.Generation > 0 && o.Generation > was.Generation+suspension
}

// isPartOfChange reports whether a write came after the baseline or, without one, with the expected revision.
func (e *Set) isPartOfChange(at time.Time) bool {
	switch {
	case e.Before != nil:
		return !at.Before(cmp.Or(e.Before.ReadAt, e.Before.SavedAt))
	case e.Arrival != nil:
		return !e.Arrival.Since.IsZero() && !at.Before(e.Arrival.Since)
	default:
		return false
	}
}

// touches says, of the objects that a clone can tell of, whether the change is for them. A source goes by its users.
func (e *Set) touches() map[model.Ref]bool {
	touches := map[model.Ref]bool{}
	if e.Change == nil {
		return touches
	}
	for _, ref := range e.Change.Untouched {
		touches[ref] = false
	}
	for _, ref := range e.Change.Touched {
		touches[ref] = !e.isOnlySuspended(ref)
	}
	// A release's chart comes between it and its repository.
	for range 2 {
		for source, users := range e.users {
			touched, known := false, true
			for _, user := range users {
				is, told := touches[user]
				touched, known = touched || is, known && told
			}
			if touched || known {
				touches[source] = touched
			}
		}
	}
	return touches
}

// isOnlySuspended reports whether the commits suspend an applier, and leave it nothing to take.
func (e *Set) isOnlySuspended(ref model.Ref) bool {
	o := e.Store.Flux(ref)
	if o == nil || !o.Suspended {
		return false
	}
	own := slices.DeleteFunc(slices.Clone(e.Change.Objects), func(c model.ObjectChange) bool {
		return c.Subject != ref && c.By != ref && c.Subject != o.Source && !slices.Contains(o.Values, c.Subject)
	})
	return len(own) == 1 && own[0].Subject == ref && slices.Equal(own[0].Fields, []string{"spec.suspend"})
}
