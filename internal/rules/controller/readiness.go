package controller

import (
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Readiness requires that each target's rollout is done, with no recent crash.
var Readiness = verdict.Rule[*Set]{
	ID: "readiness", Check: cause.Readiness,
	Reads: append([]access.Rule{access.GetLog, access.ListEvents, access.ListNetworkPolicies}, access.ListPodsAndOwners...),
	Judge: func(s *Set, r *verdict.Run) {
		s.eachRunnable(newChecker(s, r).checkReadiness)
	},
}

func (e checker) checkReadiness(t *health.Target) {
	f, d := e.about(t), t.Workload
	if e.Unreadable(f, t.PodErrors()...) {
		if !d.Current && (!t.HasStandbys() || d.Replicas == 1) {
			e.Add(e.RolloutIncomplete(t, d.StatusMessage))
		}
		return
	}

	if faults := e.PodFaults(t); len(faults) > 0 {
		e.Add(faults...)
		return
	}
	if why := whyIncomplete(t); why != "" {
		e.Add(e.RolloutIncomplete(t, why))
		return
	}
	for _, p := range t.Current() {
		if container := p.Container; container.Restarts > 0 {
			e.Add(f.WithCode(cause.Restarted, "%s has a restart count of %d, and has been up for %s",
				p.Pod.Name, container.Restarts, health.Roughly(e.Uptime(p.Pod, container))).WithCommand(health.LogsCommand(p.Pod, container, true)...))
		}
	}
	e.Add(f.Pass("%d of %d pods are up to date and running", len(t.Current()), d.Replicas))
}

// whyIncomplete is empty once a rollout is done.
func whyIncomplete(t *health.Target) string {
	d, current := t.Workload, t.Current()
	ready := 0
	for _, p := range current {
		if p.Pod.Ready && p.Container.Running() {
			ready++
		}
	}
	old := slices.IndexFunc(t.Processes, func(p model.Process) bool { return !p.Current && !p.Pod.Deleting })
	switch {
	case !d.Observed:
		return "the new spec has not been acted on yet"
	case len(current) < int(d.Replicas):
		return fmt.Sprintf("%d of %d new pods exist", len(current), d.Replicas)
	case t.HasStandbys() && (ready == 0 || slices.ContainsFunc(current, func(p model.Process) bool { return !canStandBy(p) })),
		!t.HasStandbys() && ready < int(d.Replicas):
		return fmt.Sprintf("%d of %d new pods are Ready", ready, d.Replicas)
	case old >= 0:
		return "the old pod " + t.Processes[old].Pod.Name + " has not been replaced"
	// kstatus never calls a Deployment with a standby Current, and in time calls it Failed.
	case !d.Current && (!t.HasStandbys() || d.Replicas == 1):
		return d.StatusMessage
	default:
		return ""
	}
}

// canStandBy reports whether only the election could be keeping a pod unready.
func canStandBy(p model.Process) bool {
	return p.Container.Running() && !slices.ContainsFunc(p.Pod.Containers, func(c model.PodContainer) bool {
		return c.Name != p.Container.Name && !c.Init && !c.Ready
	})
}
