package managed

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
)

// longStart is how long a pod may be taken to be on its way to Ready.
const longStart = 5 * timing.Recent

// starts has the last moment, by the API server's clock, at which a pod was still starting.
type starts struct {
	byNamespace map[string]time.Time
	// ofChange is for the workloads that the change made, which may be anywhere.
	ofChange time.Time
}

func (e *Set) findStarts() starts {
	all := starts{byNamespace: map[string]time.Time{}}
	for _, o := range e.All {
		if o.Workload == nil || o.Workload.Workload.RunsToCompletion() {
			continue
		}
		for _, p := range o.Workload.Current() {
			until := e.startingUntil(p.Pod)
			if until.After(all.byNamespace[o.Namespace]) {
				all.byNamespace[o.Namespace] = until
			}
			if until.After(all.ofChange) && e.ServerTime.Sub(until) < longStart && e.isNew(o.Ref) {
				all.ofChange = until
			}
		}
	}
	return all
}

// startingUntil is zero for a pod with a fault of its own, since waiting for that one mends nothing.
func (e *Set) startingUntil(pod *model.Pod) time.Time {
	switch {
	case slices.ContainsFunc(pod.Containers, func(c model.PodContainer) bool {
		return c.Restarts > 0 || !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.WaitingReason)
	}):
		return time.Time{}
	case pod.Ready && !pod.ReadySince.IsZero():
		return pod.ReadySince.Add(-e.Cluster.SkewOf(pod.Node))
	case !pod.Ready && !pod.WasReady && e.ServerTime.Sub(pod.Created) < longStart:
		return e.ServerTime
	}
	return time.Time{}
}

// crashedTooEarly reports whether each run of a workload that failed began before a pod that it may need, such as its database's, was Ready.
func (e *Set) crashedTooEarly(o *model.Object, others starts) (early bool) {
	for _, p := range o.Workload.Current() {
		for _, c := range p.Pod.Containers {
			if c.LastExit == nil || c.LastExit.At.IsZero() || (c.Init && c.LastExit.Code == 0) {
				continue
			}
			// A Service takes a moment to lead to a pod.
			began := c.LastExit.At.Add(-c.LastExit.Lived - e.Cluster.SkewOf(p.Pod.Node) - timing.Slack)
			if began.After(others.byNamespace[o.Namespace]) && began.After(others.ofChange) {
				return false
			}
			early = true
		}
	}
	return early
}
