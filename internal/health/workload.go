package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// minUptime is how long a container with no probe must run before its Ready counts.
	minUptime = 3 * time.Second
	// shownLines is how much of a failed Job's log a report quotes.
	shownLines = 3
	// progressDeadline is the default that Kubernetes gives a rollout.
	progressDeadline = 10 * time.Minute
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
		return one(a.withLastExit(f.WithCode(cause.JobFailed, "%s: %s", w.Name, w.GaveUp), t))
	case w.GaveUp != "" && w.Is(model.KindPod):
		return one(a.withLastExit(f.WithCode(cause.PodFailed, "%s: %s", w.Name, w.GaveUp), t))
	case w.RunsToCompletion() && w.Paused:
		return one(f.WithCode(cause.JobRunning, "%s is suspended", w.Name))
	case cmp.Or(t.PodErrors()...) != nil:
		return one(a.Unread(f, t.PodErrors()...))
	}
	if lost := a.lostNodes(t); len(lost) > 0 {
		return one(f.WithCode(cause.NodeNotReady, "%s runs everywhere but on %s", w.Name, strings.Join(lost, ", ")).
			WithStatus(verdict.Warn).WithCommand(append([]string{"kubectl", "describe", "node"}, lost...)...))
	}
	if faults := a.PodFaults(t); len(faults) > 0 {
		return faults
	}
	// Only an event would tell that a pod was refused.
	if err := a.CreateFailures[w.Namespace].Err; err.Transient() && !w.Current && !w.Is(model.KindDeployment) && len(t.Current()) < int(w.Replicas) {
		return one(a.Unread(f, err))
	}
	switch why, recovering := a.whyAppWaits(t), a.recovering(t); {
	case w.RunsToCompletion():
		return one(f.WithCode(cause.JobRunning, "%s: %s", w.Name, w.StatusMessage).WithKubectl(w.Namespace, "logs", t.Resource()))
	case why != "":
		return one(a.RolloutIncomplete(t, why))
	case recovering != "":
		return one(f.WithCode(cause.StabilityUnproven, "%s", recovering).WithTitle("it runs again, and has yet to last"))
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

func (a *Assessor) withLastExit(f verdict.Finding, t *Target) verdict.Finding {
	f = f.WithKubectl(t.Workload.Namespace, "describe", t.Resource())
	for _, pod := range t.Finished {
		for i, c := range pod.Containers {
			if exit := c.LastExit; exit != nil && exit.Code != 0 {
				line := strings.TrimSpace(fmt.Sprintf("%s in %s exited with code %d (%s) %s", c.Name, pod.Name, exit.Code, exit.Reason, exitMessage(exit)))
				f = f.WithEvidence(line).WithCommand(LogsCommand(pod, &pod.Containers[i], false)...)
				if !a.mayReadLog(t) {
					return f
				}
				// The two streams of a log are not in order, so the last line may not be the error.
				lines := ptr.Deref(a.LogsOf(a.Run, pod, c.Name).Current, model.Log{}).Lines
				for _, line := range lines[max(len(lines)-shownLines, 0):] {
					f = f.WithEvidence(verdict.QuoteLog(line.Text))
				}
				return f
			}
		}
	}
	return f
}

// lostNodes names the dead nodes of a DaemonSet that works on all others. No change to it could mend those.
func (a *Assessor) lostNodes(t *Target) (lost []string) {
	w := t.Workload
	if !w.Is(model.KindDaemonSet) || w.Current || !w.Observed || w.Available == 0 {
		return nil
	}
	for _, p := range t.Processes {
		if p.Pod.Ready {
			continue
		}
		// A pod that no kubelet has taken up says nothing, so its node has to.
		silent := p.Pod.StartedAt.IsZero() && p.Pod.Node != ""
		if !p.Pod.NodeLost && (!silent || wanted(a.Run, a.Nodes[p.Pod.Node], model.Need{Topic: model.NodeOf, Object: model.Ref{Name: p.Pod.Node}}).Problem == "") {
			return nil
		}
		lost = append(lost, p.Pod.Node)
	}
	if others := w.Replicas - int32(len(lost)); w.Available < others || w.Updated < others {
		return nil
	}
	return lost
}

// OnlyScales reports whether a workload is available, and lacks only the pods that are being added or taken away.
func (s *Cluster) OnlyScales(o *model.Owner) bool {
	w := o.Workload
	return w.Observed && w.RolledOut && w.GaveUp == "" && stuckPod(o) == nil && (w.Available > 0 || w.Replicas == 0) && !slices.ContainsFunc(o.Current(), func(p model.Process) bool {
		return !p.Pod.Ready && (p.Pod.WasReady || s.Now.Sub(p.Pod.Created) > progressDeadline)
	})
}

// SeemsRolled guesses, with no baseline, whether a workload has been given a new template within some time.
func (s *Cluster) SeemsRolled(o *model.Owner, within time.Duration) bool {
	w := o.Workload
	if !w.RolledOut || w.Is(model.KindDeployment) {
		return !w.RolledOut || s.Now.Sub(w.RolledAt) < within
	}
	// Steady pods are not read, so these are all new or unready.
	return len(o.Current()) >= int(w.Replicas) || s.Now.Sub(w.RolledAt) < progressDeadline
}
