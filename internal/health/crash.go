package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// A run shorter than shortRun may be one turn of a loop, so the next must
	// outlive it. A controller that cannot fill its cache gives up after two minutes.
	shortRun      = 4 * time.Minute
	outliveMargin = 15 * time.Second
	// A crash that has come this often settles: slowly, as it may await another pod, and then quickly.
	repeatedRestarts, hopelessRestarts = 2, 4
)

var (
	outOfMemory = regexp.MustCompile(`(?i)OOM-?Killed|memory limit too low`)
)

func (a *Assessor) diagnoseCrash(t *Target, pod *model.Pod, container *model.PodContainer) verdict.Finding {
	exit := cmp.Or(container.LastExit, &model.Exit{})
	if outOfMemory.MatchString(exit.Reason + " " + exit.Message) {
		// One kill, of a process that runs again, may not happen again.
		return a.outOfMemory(t, pod, container).TentativeIf(container.Running() && container.Restarts <= 1)
	}

	f := t.About(a.Run).WithCommand(LogsCommand(pod, container, container.Running())...)
	var logs model.Logs
	if a.mayReadLog(t) {
		logs = a.LogsOf(a.Run, pod, container.Name)
	}
	log := logs.Previous
	if !container.Running() {
		log = cmp.Or(logs.Current, logs.Previous)
	}
	key := ContainerID(pod, container.Name)
	if known, ok := a.diagnoses[key]; ok && log == nil {
		return known
	}
	var lines []model.LogLine
	if log != nil && len(log.Lines) > 0 {
		lines = LinesSince(log.Lines, log.Lines[len(log.Lines)-1].At.Add(-timing.Recent))
	}
	if diagnosis, ok := a.readLastLines(f, t, pod, lines); ok {
		a.diagnoses[key] = diagnosis.TentativeIf(container.Ready && diagnosis.Code != cause.BadArgument)
		return a.diagnoses[key]
	}
	delete(a.diagnoses, key)

	events := a.ProbeEvents(pod, container.Name)
	liveness := slices.DeleteFunc(events, func(e model.Event) bool { return IsOfProbe(e, model.Readiness) })
	neverListened := slices.ContainsFunc(liveness, func(e model.Event) bool { return strings.Contains(e.Message, "connection refused") })
	// A Go process that has not yet set up its signal handler dies of SIGTERM with one of these.
	diedOfSignal := exit.Code == 2 || exit.Code == 143
	if !t.isApp() && exit.Lived >= timing.Startup && exit.Code != 0 && ((log != nil && log.Empty && (diedOfSignal || neverListened)) || (log == nil && diedOfSignal && neverListened)) {
		return a.HangsAtStart(f, pod, exit.Lived)
	}

	f = f.WithCode(cause.CrashLooping, "%s in %s exited with code %d after %s; its restart count is %d",
		container.Name, pod.Name, exit.Code, Roughly(exit.Lived), container.Restarts)
	// The kubelet forgets an exit when it collects the dead container.
	if container.LastExit == nil {
		f = f.WithCode(cause.CrashLooping, "%s in %s has restarted; its restart count is %d", container.Name, pod.Name, container.Restarts)
	}
	if exit.Message != "" {
		f = f.WithEvidence(exitMessage(exit))
	}
	if len(lines) > 0 {
		f = f.WithEvidence("the end of " + verdict.QuoteLog(lines[len(lines)-1].Text))
	}
	switch {
	case a.Uptime(pod, container) > min(exit.Lived+timing.Slack, timing.Startup):
		// This run may be the one that lasts.
	case container.Restarts >= hopelessRestarts:
		f.Settles = verdict.Quickly
	case container.Restarts >= repeatedRestarts:
		f.Settles = verdict.Slowly
	}
	if len(liveness) > 0 && t.isApp() {
		return f.WithEvidence(liveness[len(liveness)-1].Message)
	}
	// If the kubelet ended it, the probes check can say why.
	return f.SymptomIf(len(liveness) > 0).TentativeIf(len(liveness) > 0)
}

// exitMessage is the runtime's if the program never ran. Otherwise the program wrote it, and it may be the tail of its log.
func exitMessage(exit *model.Exit) string {
	if exit.Message == "" || exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun" {
		return exit.Message
	}
	return verdict.QuoteLog(exit.Message)
}

func (a *Assessor) outOfMemory(t *Target, pod *model.Pod, container *model.PodContainer) verdict.Finding {
	f := t.About(a.Run).WithCode(cause.OutOfMemory, "%s in %s was killed, with a memory limit of %s", container.Name, pod.Name, cmp.Or(container.MemoryLimit, "none"))
	return t.Change(f, "set", "resources", t.Resource(), "-c", container.Name, "--limits=memory="+raisedLimit(container.MemoryLimit))
}

// raisedLimit doubles a limit, to at least upstream's default.
func raisedLimit(limit string) string {
	const upstreamDefault = 1 << 30
	present, _ := resource.ParseQuantity(limit)
	return resource.NewQuantity(max(2*present.Value(), upstreamDefault), resource.BinarySI).String()
}

// Crashing reports whether a container has exited and is not yet known to be stable.
func (s *Cluster) Crashing(pod *model.Pod, c *model.PodContainer) bool {
	switch {
	case c.Running() && s.Uptime(pod, c) < -timing.Slack && s.SkewUnknown:
		// The node's clock is ahead, and only the Leases could say by how much.
		return false
	case c.LastExit == nil:
		return c.Restarts > 0 && !c.Init && s.Uptime(pod, c) < timing.Recent
	case !c.Running():
		return !c.Init || c.LastExit.Code != 0
	case c.LastExit.Lived < shortRun || s.restartsOften(pod, c):
		return s.Uptime(pod, c) < max(timing.Recent, c.LastExit.Lived+outliveMargin)
	default:
		return s.Uptime(pod, c) < timing.Recent
	}
}

// hasRecovered reports whether a container that exited as it started, as an app does until its
// database listens, is now Ready and has outlived that run.
func (s *Cluster) hasRecovered(pod *model.Pod, c *model.PodContainer) bool {
	exit, margin := c.LastExit, timing.Slack
	if c.Unprobed {
		margin = timing.Queue // Being Ready says nothing of it.
	}
	return c.Ready && exit != nil && exit.Lived < timing.Retry && !outOfMemory.MatchString(exit.Reason) && s.Uptime(pod, c) > 2*exit.Lived+margin
}

// recovering names a container that has recovered, and has yet to last. It is empty if there is none.
func (s *Cluster) recovering(t *Target) string {
	for _, p := range t.Current() {
		for i := range p.Pod.Containers {
			if c := &p.Pod.Containers[i]; s.hasRecovered(p.Pod, c) && s.Uptime(p.Pod, c) < timing.Retry+c.LastExit.Lived {
				return fmt.Sprintf("%s in %s is Ready after %d restarts, and has been up for %s", c.Name, p.Pod.Name, c.Restarts, Roughly(s.Uptime(p.Pod, c)))
			}
		}
	}
	return ""
}

// StartedAtLast reports whether each container that has restarted only exited as it started, and now passes a probe.
// As much is then known of it as of a new one.
func StartedAtLast(owner *model.Owner) bool {
	for _, p := range owner.Current() {
		for _, c := range p.Pod.Containers {
			if c.LastExit != nil && !c.Init && (!c.Ready || c.Unprobed || c.LastExit.Lived >= timing.Queue) {
				return false
			}
		}
	}
	return true
}

// restartsOften reports a loop that is too slow for its last run alone to show it.
func (s *Cluster) restartsOften(pod *model.Pod, c *model.PodContainer) bool {
	const repeated = 3
	return c.Restarts >= repeated && c.LastExit.Lived < time.Hour && s.NodeNow(pod).Sub(pod.StartedAt)/time.Duration(c.Restarts) < time.Hour
}
