package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// minUptime is how long a container with no probe must run before its Ready counts.
	minUptime = 3 * time.Second
)

// isApp is false for a controller, which has a name in reports and more rules to meet.
func (t *Target) isApp() bool { return t.Name == "" }

func (a *Assessor) assessWorkload(t *Target) []verdict.Finding {
	f, w := t.About(a.Run), t.Workload
	one := func(f verdict.Finding) []verdict.Finding { return []verdict.Finding{f} }
	switch {
	case w.Deleting:
		return one(f.WithCode(cause.ObjectMissing, "%s is being deleted", w.Name))
	case w.Succeeded:
		return one(f.Pass("has run to its end"))
	case w.GaveUp != "" && w.Is(model.KindJob):
		return one(withLastExit(f.WithCode(cause.JobFailed, "%s: %s", w.Name, w.GaveUp), t))
	case w.GaveUp != "" && w.Is(model.KindPod):
		return one(withLastExit(f.WithCode(cause.PodFailed, "%s: %s", w.Name, w.GaveUp), t))
	case w.RunsToCompletion() && w.Paused:
		return one(f.WithCode(cause.JobRunning, "%s is suspended", w.Name))
	case cmp.Or(t.PodErrors()...) != nil:
		return one(a.Unread(f, t.PodErrors()...))
	}
	if faults := a.PodFaults(t); len(faults) > 0 {
		return faults
	}
	switch why := a.whyAppWaits(t); {
	case w.RunsToCompletion():
		return one(f.WithCode(cause.JobRunning, "%s: %s", w.Name, w.StatusMessage).WithKubectl(w.Namespace, "logs", t.Resource()))
	case why != "":
		return one(a.RolloutIncomplete(t, why))
	default:
		return one(f.Pass("%d of %d pods are Ready", w.Replicas, w.Replicas))
	}
}

func (a *Assessor) whyAppWaits(t *Target) string {
	if !t.Workload.Current {
		return t.Workload.StatusMessage
	}
	for _, p := range t.Current() {
		if !p.Pod.Ready {
			return p.Pod.Name + " is not Ready"
		}
		for i := range p.Pod.Containers {
			// Otherwise a program that exits at once would be Ready for a moment.
			if c := &p.Pod.Containers[i]; c.Unprobed && c.Running() && a.Uptime(p.Pod, c).Abs() < minUptime {
				return p.Pod.Name + " has only just started"
			}
		}
	}
	return ""
}

func withLastExit(f verdict.Finding, t *Target) verdict.Finding {
	f = f.WithKubectl(t.Workload.Namespace, "describe", t.Resource())
	for _, pod := range t.Finished {
		for i, c := range pod.Containers {
			if exit := c.LastExit; exit != nil && exit.Code != 0 {
				line := strings.TrimSpace(fmt.Sprintf("%s in %s exited with code %d (%s) %s", c.Name, pod.Name, exit.Code, exit.Reason, exit.Message))
				return f.WithEvidence(line).WithCommand(LogsCommand(pod, &pod.Containers[i], false)...)
			}
		}
	}
	return f
}
