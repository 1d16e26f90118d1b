package managed

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
)

// longStart is how long a pod may be taken to be on its way to Ready.
const longStart = 5 * timing.Recent

// starts has the last moment at which a pod was still starting.
type starts struct {
	byNamespace map[string]time.Time
	// ofChange is for all namespaces in which the change made a workload.
	ofChange time.Time
}

func (e *Set) findStarts() starts {
	all := starts{byNamespace: map[string]time.Time{}}
	for _, in := range e.Objects.Workloads {
		all.byNamespace[in.Namespace] = in.LastReady
	}
	servers := slices.DeleteFunc(slices.Clone(e.All), func(o *model.Object) bool { return o.Workload == nil || o.Workload.Workload.RunsToCompletion() })
	for _, o := range servers {
		if slices.ContainsFunc(o.Workload.Current(), func(p model.Process) bool { return e.isStarting(p.Pod) }) {
			all.byNamespace[o.Namespace] = e.ServerTime
		}
	}
	for _, o := range servers {
		if last := all.byNamespace[o.Namespace]; last.After(all.ofChange) && e.ServerTime.Sub(last) < longStart && e.isNew(o.Ref) {
			all.ofChange = last
		}
	}
	return all
}

// isStarting is false for a pod with a fault of its own, since waiting for that one mends nothing.
func (e *Set) isStarting(pod *model.Pod) bool {
	return !pod.Ready && !pod.WasReady && e.ServerTime.Sub(pod.Created) < longStart && !slices.ContainsFunc(pod.Containers, func(c model.PodContainer) bool {
		return c.Restarts > 0 || !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.WaitingReason)
	})
}

// crashedTooEarly reports whether each run of a workload that failed began before a pod that it may need, such as its database's, was Ready.
func (e *Set) crashedTooEarly(o *model.Object, others starts) (early bool) {
	for _, p := range o.Workload.Current() {
		for _, c := range p.Pod.Containers {
			if c.LastExit == nil || c.LastExit.At.IsZero() || (c.Init && c.LastExit.Code == 0) {
				continue
			}
			// A Service takes a moment to lead to a pod.
			began := c.LastExit.At.Add(-c.LastExit.Lived - timing.Slack)
			if began.After(others.byNamespace[o.Namespace]) && began.After(others.ofChange) {
				return false
			}
			early = true
		}
	}
	return early
}
