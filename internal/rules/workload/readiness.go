package workload

import (
	"cmp"
	"fmt"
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
		s.eachRunnable(readiness{exam{s, r}, verdict.MapMemory[string, verdict.Finding](r)}.checkReadiness)
	},
}

type readiness struct {
	exam
	// diagnoses keeps a crash's cause for the moments when its log is gone.
	diagnoses map[string]verdict.Finding
}

var imagePullReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
	"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed",
}

func (e readiness) checkReadiness(t *Target) {
	f, d := e.about(t), t.Workload
	if e.Unreadable(f, t.PodErrors()...) {
		if !d.Current && (!t.HasStandbys() || d.Replicas == 1) {
			e.Add(e.rolloutIncomplete(t, d.StatusMessage))
		}
		return
	}

	diagnosed := false
	// Until the Deployment is observed, its pods may be those that the new spec replaces.
	if d.Observed {
		for _, fault := range e.podFaults(t) {
			e.Add(fault)
			diagnosed = true
		}
	}
	if diagnosed {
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
	case d.Paused && d.Updated < d.Replicas:
		return "the rollout is paused"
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

func (e exam) rolloutIncomplete(t *Target, why string) verdict.Finding {
	d := t.Workload
	f := e.about(t).Has(cause.RolloutIncomplete, "%s: %s", d.Name, why).Kubectl(d.Namespace, "describe", "pods", "-l", d.Selector)
	if d.Paused {
		f.Advice = "Resume the rollout."
		f = f.Kubectl(d.Namespace, "rollout", "resume", "deployment/"+d.Name)
	}
	for _, p := range t.Current() {
		if p.Container.Running() {
			continue
		}
		for _, container := range p.Pod.Containers {
			if container.WaitingMessage != "" {
				f = f.WithEvidence(fmt.Sprintf("%s: %s: %s", p.Pod.Name, container.WaitingReason, container.WaitingMessage))
			}
		}
		if events := e.events(p.Pod); len(events) > 0 {
			last := events[len(events)-1]
			f = f.WithEvidence(fmt.Sprintf("%s: %s: %s", p.Pod.Name, last.Reason, last.Message))
			if outOfMemory.MatchString(last.Message) {
				return e.outOfMemory(t, p.Pod, p.Container)
			}
		}
	}
	return f
}

// podFaults names what keeps the current ReplicaSet's pods from running.
func (e readiness) podFaults(t *Target) []verdict.Finding {
	f, d := e.about(t), t.Workload
	var faults []verdict.Finding
	refusal := d.CreateFailure
	if t.ReplicaSet != nil {
		refusal = cmp.Or(t.ReplicaSet.CreateFailure, refusal)
	}
	if refusal != "" && len(t.Current()) < int(d.Replicas) {
		faults = append(faults, f.Has(cause.PodCreationRefused, "%s", refusal).Kubectl(d.Namespace, "describe", "replicasets", "-l", d.Selector))
	}
	for _, p := range t.Current() {
		describe := f.Kubectl(d.Namespace, "describe", "pod", p.Pod.Name)
		if p.Pod.Unschedulable != "" {
			faults = append(faults, describe.Has(cause.Unschedulable, "%s: %s", p.Pod.Name, p.Pod.Unschedulable))
		}
		for i := range p.Pod.Containers {
			container := &p.Pod.Containers[i]
			switch {
			case slices.Contains(t.Siblings, container.Name):
			case slices.Contains(imagePullReasons, container.WaitingReason):
				faults = append(faults, describe.Has(cause.ImagePullFailed, "%s cannot pull %s", p.Pod.Name, container.Image).
					WithEvidence(cmp.Or(container.WaitingMessage, container.WaitingReason)))
			case e.Crashing(p.Pod, container):
				faults = append(faults, e.diagnoseCrash(t, p.Pod, container))
			}
		}
	}
	return faults
}
