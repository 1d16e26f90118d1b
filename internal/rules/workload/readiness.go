package workload

import (
	"fmt"
	"math"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Readiness requires that each target's rollout is done, with no recent crash.
var Readiness = verdict.Rule[*Scene]{
	ID: "readiness", Check: cause.Readiness,
	Reads: append([]access.Rule{access.GetLog, access.ListEvents, access.ListNetworkPolicies}, PodReads...),
	Judge: func(s *Scene, r *verdict.Run) {
		s.eachRunnable(newReadiness(s, r).checkReadiness)
	},
}

type readiness struct {
	exam
	// diagnoses keeps a crash's cause for the moments when its log is gone.
	diagnoses map[string]verdict.Finding
	// logsLeft is how many more crashes may have their logs read.
	logsLeft int
}

func newReadiness(s *Scene, r *verdict.Run) *readiness {
	return &readiness{exam{s, r}, verdict.MapMemory[string, verdict.Finding](r), math.MaxInt}
}

func (e *readiness) checkReadiness(t *Target) {
	f, d := e.about(t), t.Workload
	if e.Unreadable(f, t.PodErrors()...) {
		if !d.Current && (!t.HasStandbys() || d.Replicas == 1) {
			e.Add(e.rolloutIncomplete(t, d.StatusMessage))
		}
		return
	}

	if faults := e.podFaults(t); len(faults) > 0 {
		e.Add(faults...)
		return
	}
	if why := whyIncomplete(t); why != "" {
		e.Add(e.rolloutIncomplete(t, why))
		return
	}
	for _, p := range t.Current() {
		if container := p.Container; container.Restarts > 0 {
			e.Add(f.Has(cause.Restarted, "%s has a restart count of %d, and has been up for %s",
				p.Pod.Name, container.Restarts, Roughly(e.uptime(p.Pod, container))).Run(LogsCommand(p.Pod, container, true)...))
		}
	}
	e.Add(f.Holds("%d of %d pods are up to date and running", len(t.Current()), d.Replicas))
}

// whyIncomplete is empty once a rollout is done.
func whyIncomplete(t *Target) string {
	d, current := t.Workload, t.Current()
	ready := 0
	for _, p := range current {
		if p.Pod.Ready && p.Container.Running() {
			ready++
		}
	}
	old := slices.IndexFunc(t.Processes, func(p pods.Process) bool { return !p.Current && !p.Pod.Deleting })
	switch {
	case !d.Observed:
		return "the new spec has not been acted on yet"
	case len(current) < int(d.Replicas):
		return fmt.Sprintf("%d of %d new pods exist", len(current), d.Replicas)
	case t.HasStandbys() && (ready == 0 || slices.ContainsFunc(current, func(p pods.Process) bool { return !canStandBy(p) })),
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
func canStandBy(p pods.Process) bool {
	return p.Container.Running() && !slices.ContainsFunc(p.Pod.Containers, func(c evidence.PodContainer) bool {
		return c.Name != p.Container.Name && !c.Init && !c.Ready
	})
}
