package workload

import (
	"fmt"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// appLogs bounds the logs that one reading takes, however many apps crash.
	appLogs = 2
	// firstBreath is how long a container with no probe must run before its Ready counts.
	firstBreath = 3 * time.Second
)

// Apps requires that workloads of any kind work. It goes by their status, and needs
// only the pods that are unready, new or have restarted, so that it can judge thousands.
var Apps = verdict.Rule[*Scene]{
	ID: "apps", Check: cause.Readiness,
	Reads: append([]access.Rule{access.ListStatefulSets, access.ListDaemonSets, access.ListJobs, access.GetLog, access.ListEvents}, PodReads...),
	Judge: func(s *Scene, r *verdict.Run) {
		e := newReadiness(s, r)
		e.logsLeft = appLogs
		for _, t := range s.Targets {
			r.Add(e.judgeApp(t)...)
		}
	},
}

// AppTargets returns the workloads of some lists as targets for Apps.
func AppTargets(w *evidence.Workloads) []*Target {
	index := pods.NewIndex(w)
	targets := make([]*Target, 0, len(w.Owners.Value))
	for i := range w.Owners.Value {
		owner := index.Owner(&w.Owners.Value[i], nil)
		owner.Name = ""
		targets = append(targets, &Target{Owner: &owner})
	}
	return targets
}

// isApp is false for a controller, which has a name in reports and more rules to meet.
func (t *Target) isApp() bool { return t.Name == "" }

func (e *readiness) judgeApp(t *Target) []verdict.Finding {
	f, w := e.about(t), t.Workload
	one := func(f verdict.Finding) []verdict.Finding { return []verdict.Finding{f} }
	switch {
	case w.Deleting:
		return one(f.Has(cause.ObjectMissing, "%s is being deleted", w.Name))
	case w.Succeeded:
		return one(f.Holds("has run to its end"))
	case w.GaveUp != "" && w.Kind == evidence.KindJob:
		return one(withLastExit(f.Has(cause.JobFailed, "%s: %s", w.Name, w.GaveUp), t))
	case w.GaveUp != "" && w.Kind == evidence.KindPod:
		return one(withLastExit(f.Has(cause.PodFailed, "%s: %s", w.Name, w.GaveUp), t))
	case w.RunsToCompletion() && w.Paused:
		return one(f.Has(cause.JobRunning, "%s is suspended", w.Name))
	case e.Unreadable(f, t.PodErrors()...):
		return nil
	}
	if faults := e.podFaults(t); len(faults) > 0 {
		return faults
	}
	switch why := e.whyAppWaits(t); {
	case w.RunsToCompletion():
		return one(f.Has(cause.JobRunning, "%s: %s", w.Name, w.StatusMessage).Kubectl(w.Namespace, "logs", t.Resource()))
	case why != "":
		return one(e.rolloutIncomplete(t, why))
	default:
		return one(f.Holds("%d of %d pods are Ready", w.Replicas, w.Replicas))
	}
}

func (e exam) whyAppWaits(t *Target) string {
	if !t.Workload.Current {
		return t.Workload.StatusMessage
	}
	for _, p := range t.Current() {
		if !p.Pod.Ready {
			return p.Pod.Name + " is not Ready"
		}
		for i := range p.Pod.Containers {
			// Otherwise a program that exits at once would be Ready for a moment.
			if c := &p.Pod.Containers[i]; c.Unprobed && c.Running() && e.uptime(p.Pod, c).Abs() < firstBreath {
				return p.Pod.Name + " has only just started"
			}
		}
	}
	return ""
}

func withLastExit(f verdict.Finding, t *Target) verdict.Finding {
	f = f.Kubectl(t.Workload.Namespace, "describe", t.Resource())
	for _, pod := range t.Finished {
		for i, c := range pod.Containers {
			if exit := c.LastExit; exit != nil && exit.Code != 0 {
				line := strings.TrimSpace(fmt.Sprintf("%s in %s exited with code %d (%s) %s", c.Name, pod.Name, exit.Code, exit.Reason, exit.Message))
				return f.WithEvidence(line).Run(LogsCommand(pod, &pod.Containers[i], false)...)
			}
		}
	}
	return f
}
