package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
)

const (
	// recentRestart is how long a restarted container must stay up to count as stable.
	recentRestart = time.Minute
	// A run shorter than shortRun may be one turn of a loop, so the next must
	// outlive it. A controller that cannot fill its cache gives up after two minutes.
	shortRun      = 4 * time.Minute
	outliveMargin = 15 * time.Second
	// silentStart is how long a controller may take to write its first line.
	silentStart = 10 * time.Second
	// logWindow is how far back a log line can explain the present.
	logWindow = time.Minute
)

var (
	outOfMemory = regexp.MustCompile(`(?i)OOM-?Killed|memory limit too low`)
	badArgument = regexp.MustCompile(`(?i)unknown (?:shorthand )?flag|flag provided but not defined|flag needs an argument|bad flag syntax|` +
		`invalid (?:argument|value|boolean value) .* for .*(?:flag|-)|(?:unable to load|unknown|unrecognized|invalid) feature.?gate|feature.?gate .* not supported|` +
		`unable to (?:configure|parse|setup|set up) .*(?:selector|flag|option|jitter|algorithm|address)`)
	unknownKind = regexp.MustCompile(`no matches for kind \\?"(\w+)\\?" in version \\?"([^"\\]+)`)
	builtInBeta = regexp.MustCompile(`^(?:[a-z]+|[a-z]+\.k8s\.io|[a-z]+\.(?:authorization|apiserver)\.k8s\.io)/v\d+(?:alpha|beta)`)
	apiCall     = regexp.MustCompile(`https://[^\s/]+/(?:apis?|version)\b|(?i:\bleases?\b|resource lock|server groups)`)
	noRoute     = regexp.MustCompile(`(?i)i/o timeout|connection refused|no route to host|network is unreachable|deadline exceeded|` +
		`Client\.Timeout|handshake timeout|proxyconnect|connection lost|no such host|operation not permitted`)
)

// crashing reports whether a container has exited and is not yet known to be stable.
func (j *judge) crashing(pod *evidence.Pod, c *evidence.PodContainer) bool {
	switch {
	case c.Running() && j.uptime(pod, c) < -renewalSlack && j.s.Flux.Leases.Err != nil && !j.want.Skips(cause.Lease):
		// The node's clock is ahead, and only the Leases could say by how much.
		return false
	case c.LastExit == nil:
		return c.Restarts > 0 && !c.Init && j.uptime(pod, c) < recentRestart
	case !c.Running():
		return !c.Init || c.LastExit.Code != 0
	case c.LastExit.Lived < shortRun || j.restartsOften(pod, c):
		return j.uptime(pod, c) < max(recentRestart, c.LastExit.Lived+outliveMargin)
	default:
		return j.uptime(pod, c) < recentRestart
	}
}

// restartsOften reports a loop that is too slow for its last run alone to show it.
func (j *judge) restartsOften(pod *evidence.Pod, c *evidence.PodContainer) bool {
	const repeated = 3
	return c.Restarts >= repeated && c.LastExit.Lived < time.Hour && j.nodeNow(pod).Sub(pod.StartedAt)/time.Duration(c.Restarts) < time.Hour
}

func (j *judge) diagnoseCrash(c *install.Controller, pod *evidence.Pod, container *evidence.PodContainer) Finding {
	exit := cmp.Or(container.LastExit, &evidence.Exit{})
	if outOfMemory.MatchString(exit.Reason + " " + exit.Message) {
		// One kill, of a process that runs again, may not happen again.
		return j.outOfMemory(c, pod, container).asTentative(container.Running() && container.Restarts <= 1)
	}

	f := j.about(cause.Readiness, c).run(logsCommand(pod, container, container.Running())...)
	logs := j.logs(pod, container.Name)
	log := logs.Previous
	if !container.Running() {
		log = cmp.Or(logs.Current, logs.Previous)
	}
	key := containerID(pod, container.Name)
	if known, ok := j.state.diagnoses[key]; ok && log == nil {
		return known
	}
	var lines []evidence.LogLine
	if log != nil && len(log.Lines) > 0 {
		lines = since(log.Lines, log.Lines[len(log.Lines)-1].At.Add(-logWindow))
	}
	if diagnosis, ok := j.readLastWords(f, c, pod, lines); ok {
		j.state.diagnoses[key] = diagnosis.asTentative(diagnosis.tentative || container.Ready && diagnosis.Code != cause.BadArgument)
		return j.state.diagnoses[key]
	}
	delete(j.state.diagnoses, key)

	events := j.probeEvents(pod, container.Name)
	liveness := slices.DeleteFunc(events, func(e evidence.Event) bool { return isOfProbe(e, evidence.Readiness) })
	neverListened := slices.ContainsFunc(liveness, func(e evidence.Event) bool { return strings.Contains(e.Message, "connection refused") })
	// A Go process that has not yet set up its signal handler dies of SIGTERM with one of these.
	diedOfSignal := exit.Code == 2 || exit.Code == 143
	if exit.Lived >= silentStart && exit.Code != 0 && ((log != nil && log.Empty && (diedOfSignal || neverListened)) || (log == nil && diedOfSignal && neverListened)) {
		return j.hangsAtStart(f, pod, exit.Lived)
	}

	f = f.has(cause.CrashLooping, "%s in %s exited with code %d after %s; its restart count is %d",
		container.Name, pod.Name, exit.Code, roughly(exit.Lived), container.Restarts)
	if exit.Message != "" {
		f = f.withEvidence(exit.Message)
	}
	if len(lines) > 0 {
		f = f.withEvidence("its last words: " + lines[len(lines)-1].Text)
	}
	// If the kubelet ended it, the probes check can say why.
	return f.asSymptom(len(liveness) > 0)
}

// readLastWords looks for a known end in the log of a run that exited.
func (j *judge) readLastWords(f Finding, c *install.Controller, pod *evidence.Pod, lines []evidence.LogLine) (Finding, bool) {
	for _, line := range slices.Backward(lines) {
		if line.Object != "" {
			continue
		}
		if badArgument.MatchString(line.Text) {
			return f.has(cause.BadArgument, "%s: %s", pod.Name, line.Text).kubectl(pod.Namespace, "edit", "deployment/"+c.Deployment.Name), true
		}
		if match := unknownKind.FindStringSubmatch(line.Text); match != nil {
			code := cause.APINotServed
			if builtInBeta.MatchString(match[2]) {
				code = cause.KubernetesIncompatible
			}
			return f.has(code, "%s exits because %s %s is not served", pod.Name, match[1], match[2]).asSymptom(j.brokenByKubernetes(c)), true
		}
	}
	return j.readComplaints(f, pod, lines)
}

// readComplaints looks for the faults that a process logs whether or not they end it.
func (j *judge) readComplaints(f Finding, pod *evidence.Pod, lines []evidence.LogLine) (Finding, bool) {
	// kustomize-controller also logs what is forbidden to the tenants that it impersonates.
	account := fmt.Sprintf("system:serviceaccount:%s:%s", pod.Namespace, cmp.Or(pod.ServiceAccount, "default"))
	var forbidden, unreachable []string
	for _, line := range lines {
		switch {
		case line.Object != "":
		case strings.Contains(line.Text, "forbidden") && strings.Contains(line.Text, account) && !strings.Contains(line.Text, "events is forbidden"):
			forbidden = append(forbidden, line.Text)
		case apiCall.MatchString(line.Text) && noRoute.MatchString(line.Text):
			unreachable = append(unreachable, line.Text)
		}
	}
	switch {
	case len(forbidden) > 0:
		// One denial can be a role that was a moment late.
		return f.has(cause.ControllerForbidden, "%s: %s", pod.Name, forbidden[len(forbidden)-1]).asTentative(len(forbidden) == 1).
			kubectl(pod.Namespace, "auth", "can-i", "--list", "--as", account), true
	case len(unreachable) > 0:
		return j.withEgressPolicies(f.has(cause.APIServerUnreachable, "%s: %s", pod.Name, unreachable[len(unreachable)-1]), pod), true
	default:
		return f, false
	}
}

// diagnoseRunning explains the controllers that fail although their process
// runs: a Ready pod that never leads says why only in its log.
func (j *judge) diagnoseRunning() {
	for _, c := range j.controllers {
		if !slices.ContainsFunc(j.out.Findings, func(f Finding) bool {
			return f.Status == Fail && (f.sameRow(j.about(cause.Lease, c)) || f.sameRow(j.about(cause.Probes, c)))
		}) {
			continue
		}
		for _, p := range c.Current() {
			_, explained := j.state.diagnoses[containerID(p.Pod, p.Container.Name)]
			if !p.Container.Running() || (explained && j.crashing(p.Pod, p.Container)) {
				continue
			}
			f := j.about(cause.Readiness, c).run(logsCommand(p.Pod, p.Container, false)...)
			log, uptime := j.logs(p.Pod, p.Container.Name).Current, j.uptime(p.Pod, p.Container)
			if log == nil {
				continue
			}
			if diagnosis, ok := j.readComplaints(f, p.Pod, since(log.Lines, j.nodeNow(p.Pod).Add(-logWindow))); ok {
				j.add(diagnosis)
			} else if log.Empty && !p.Container.Ready && uptime >= silentStart && j.refusesAllProbes(c, p) {
				j.add(j.hangsAtStart(f, p.Pod, uptime))
			}
		}
	}
}

func (j *judge) hangsAtStart(f Finding, pod *evidence.Pod, lived time.Duration) Finding {
	f = f.has(cause.APIServerUnreachable, "%s ran for %s without a log line or an open probe port, as it does when its first request hangs", pod.Name, roughly(lived))
	return j.withEgressPolicies(f.asLikely(), pod)
}

func (j *judge) withEgressPolicies(f Finding, pod *evidence.Pod) Finding {
	var names []string
	for _, policy := range j.policies(pod) {
		if policy.Egress {
			names = append(names, policy.Name)
		}
	}
	if len(names) > 0 {
		f = f.withEvidence("NetworkPolicies on its egress: " + strings.Join(names, ", "))
	}
	return f.kubectl(pod.Namespace, "describe", "networkpolicies")
}

func (j *judge) outOfMemory(c *install.Controller, pod *evidence.Pod, container *evidence.PodContainer) Finding {
	return j.about(cause.Readiness, c).
		has(cause.OutOfMemory, "%s in %s was killed, with a memory limit of %s", container.Name, pod.Name, cmp.Or(container.MemoryLimit, "none")).
		kubectl(pod.Namespace, "set", "resources", "deployment/"+c.Deployment.Name, "-c", container.Name, "--limits=memory="+raisedLimit(container.MemoryLimit))
}

// raisedLimit doubles a limit, to at least upstream's default.
func raisedLimit(limit string) string {
	const upstreamDefault = 1 << 30
	present, _ := resource.ParseQuantity(limit)
	return resource.NewQuantity(max(2*present.Value(), upstreamDefault), resource.BinarySI).String()
}

func since(lines []evidence.LogLine, start time.Time) []evidence.LogLine {
	return slices.DeleteFunc(slices.Clone(lines), func(l evidence.LogLine) bool { return !l.At.IsZero() && l.At.Before(start) })
}

func logsCommand(pod *evidence.Pod, container *evidence.PodContainer, previous bool) []string {
	command := []string{"kubectl", "-n", pod.Namespace, "logs", pod.Name, "-c", container.Name}
	if previous {
		command = append(command, "--previous")
	}
	return command
}
