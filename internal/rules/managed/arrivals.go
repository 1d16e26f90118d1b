package managed

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Arrivals keeps a fault from ending the run while Flux has yet to deliver a change
// to its object. A commit reaches the root first, and an app only after its dependencies.
var Arrivals = verdict.Rule[*Set]{
	ID: "managed-arrivals", Check: cause.Managed,
	Reads: slices.Concat(access.ListFlux, access.ListPodsAndOwners),
	Judge: func(e *Set, r *verdict.Run) {
		for ref := range e.changing {
			r.AwaitChangeTo(verdict.Group(ref))
		}
		for _, o := range e.All {
			if o.Workload != nil && e.crashedBeforeLastApply(o.Workload) {
				r.AwaitChangeTo(verdict.Group(o.Ref))
			}
		}
	},
}

// crashedBeforeLastApply reports whether a container has yet to fail with what Flux
// applied last. A fix in a ConfigMap makes no new pod, and shows only at the next restart.
func (e *Set) crashedBeforeLastApply(t *model.Owner) bool {
	parent := e.Store.Flux(e.Parent(t.Ref()))
	if parent == nil {
		return false
	}
	for _, p := range t.Current() {
		for i := range p.Pod.Containers {
			c := &p.Pod.Containers[i]
			if c.LastExit != nil && !c.LastExit.At.IsZero() && c.LastExit.At.Before(parent.Ready.Since) && e.Cluster.Crashing(p.Pod, c) {
				return true
			}
		}
	}
	return false
}

// aboutToChange returns all that lies downstream of an object with work ahead of it.
func (e *Set) aboutToChange() sets.Set[model.Ref] {
	downstream := e.downstream()
	var next []model.Ref
	for _, o := range e.FluxObjects {
		switch {
		case o.Suspended || o.Static:
		case e.failedOnOldRevision(o), o.Ready.Status == model.True && e.whyUndelivered(o) != "":
			next = append(next, o.Ref)
		case e.hasWorkAhead(o):
			// An object's own wait is no fix for it, so that must not come back to it through its source.
			next = append(next, slices.DeleteFunc(slices.Clone(downstream[o.Ref]), func(ref model.Ref) bool { return ref == o.Source || e.isFromRunningAction(ref, o) })...)
		}
	}
	reached := sets.New[model.Ref]()
	for ; len(next) > 0; next = next[1:] {
		if ref := next[0]; !reached.Has(ref) {
			reached.Insert(ref)
			next = append(next, downstream[ref]...)
		}
	}
	return reached
}

// downstream maps an object to what it applies, or did at the baseline, and a source to its users.
func (e *Set) downstream() map[model.Ref][]model.Ref {
	edges := map[model.Ref][]model.Ref{}
	for child, parent := range e.Parents() {
		edges[parent] = append(edges[parent], child)
	}
	for child, was := range e.before {
		if e.Parent(child).Name == "" {
			edges[was.Parent] = append(edges[was.Parent], child)
		}
	}
	for source, users := range e.users {
		edges[source] = append(edges[source], users...)
	}
	return edges
}

// isFromRunningAction reports whether a workload already has pods from the install or upgrade that Helm still waits for.
func (e *Set) isFromRunningAction(ref model.Ref, release *model.FluxObject) bool {
	o := e.Get(ref)
	return release.IsReleasing() && o != nil && o.Workload != nil && slices.ContainsFunc(o.Workload.Current(), func(p model.Process) bool {
		return !p.Pod.Created.Before(release.Ready.Since)
	})
}

func (e *Set) hasWorkAhead(o *model.FluxObject) bool {
	applying := o.Ready.InProgress()
	if o.Is(model.KindKustomization) {
		if e.Arrival.Reached(o.Revision) && !o.NewSpec {
			return false // What comes later is not the change in question.
		}
		// A routine reconcile brings nothing new, and health checks come after the apply.
		applying = applying && (o.NewSpec || o.Attempted != o.Revision) && !o.CheckingHealth
	}
	waits := health.IsWaiting(o.Ref, o.Ready) && (len(o.History) == 0 || o.NewSpec || o.History[0].Status != model.ReasonSucceeded)
	return applying || !o.Ready.Current || waits || e.Cluster.HasYetToTry(o, e.Store.Flux(o.Source))
}

// failedOnOldRevision leaves out the failures that come before a revision is read, which no revision mends.
func (e *Set) failedOnOldRevision(o *model.FluxObject) bool {
	return health.HasFailed(o.Ref, o.Ready) && o.Ready.Reason != "AccessDenied" && e.Cluster.HasYetToTry(o, e.Store.Flux(o.Source))
}
