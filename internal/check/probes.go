package check

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

const (
	// failureThreshold is the kubelet's default. Fewer timeouts can be a slow start.
	failureThreshold = 3
	// eventWindow allows for a kubelet that, after a burst, reports once in five minutes.
	eventWindow = 11 * time.Minute
)

var lostPackets = regexp.MustCompile(`(?i)deadline exceeded|Client\.Timeout|i/o timeout|no route to host|unreachable|not permitted|permission denied`)

func (j *judge) checkProbes(c *install.Controller) {
	f := j.about(cause.Probes, c)
	if j.unreadable(f, podErrors(c)...) {
		return
	}
	var results []Finding
	for _, p := range c.Current() {
		for _, probe := range c.ProbesToCall(p) {
			results = append(results, j.judgeProbe(f.run(logsCommand(p.Pod, p.Container, false)...), c, p, probe))
		}
	}
	if len(results) == 0 {
		if len(c.Spec.Probes) == 0 || len(c.Current()) > 0 {
			j.add(f.holds("there is no HTTP probe to call"))
		} else {
			j.add(f.has(cause.ProbeFailing, "%s has no pod to call", c.Name()).asSymptom(true))
		}
		return
	}
	if slices.ContainsFunc(results, func(r Finding) bool { return r.deferred }) {
		j.postpone(f)
	}
	// One finding speaks for the controller: the one that explains the most.
	weight := func(r Finding) int { return slices.Index([]Status{Fail, Unknown, Pass}, r.Status) }
	worst := slices.MinFunc(results, func(a, b Finding) int {
		return cmp.Or(weight(a)-weight(b), boolToInt(a.symptom)-boolToInt(b.symptom), a.Code.Rank()-b.Code.Rank(), boolToInt(a.tentative)-boolToInt(b.tentative))
	})
	if !worst.deferred {
		j.add(worst)
	}
}

func (j *judge) judgeProbe(f Finding, c *install.Controller, p install.Process, probe evidence.Probe) Finding {
	read := j.s.Answers[evidence.ProbeKey(p.Pod, p.Container.Name, probe.Kind)]
	answer, unwell := read.Value, !p.Container.Ready || j.crashing(p.Pod, p.Container)
	switch {
	case probe.Port == 0:
		return f.has(cause.ProbeFailing, "the %s probe names a port that %s does not declare", kindOf(probe), p.Container.Name)
	case read.OK && answer.Healthy():
		if blocked, ok := j.judgeBlocked(f, p, probe, unwell); ok {
			return blocked
		}
		return f.holds("the probes answer through %s", answer.Via)
	case answer.Code == http.StatusNotFound:
		return pathMissing(f, c, p, probe)
	case read.OK:
		// A process that has only just started has not failed its probes yet.
		starting := !p.Container.Ready && p.Container.Restarts == 0 && j.uptime(p.Pod, p.Container) < probe.Delay+silentStart
		return f.has(cause.ProbeFailing, "%s on port %d of %s: %s", probe.Path, probe.Port, p.Pod.Name,
			cmp.Or(answer.Problem, "HTTP "+strconv.Itoa(answer.Code))).asSymptom(starting)
	}

	if unwell {
		if fault, ok := j.judgeByEvents(f, c, p, probe); ok {
			return fault
		}
	}
	switch {
	case !p.Container.Running():
		return f.has(cause.ProbeFailing, "%s has no running process to call", p.Pod.Name).asSymptom(true)
	case !read.Tried():
		f.Status, f.deferred = Unknown, true
		return f
	case read.Err.Is(evidence.Forbidden):
		j.out.Omitted = append(j.out.Omitted, "live probes in "+p.Pod.Namespace+": denied")
		if p.Container.Ready || (c.HasStandbys() && probe.Port != c.ArtifactPort()) {
			return f.holds("by the kubelet's word, as live probes are denied")
		}
		return f.has(cause.ProbeFailing, "the kubelet does not call %s Ready", p.Pod.Name).asSymptom(true)
	default:
		f.unread = true
		return f.has(cause.ProbeUnreachable, "could not call %s in %s: %s", probe.Path, p.Pod.Name, read.Err.Message).
			kubectl(p.Pod.Namespace, "port-forward", p.Pod.Name, strconv.Itoa(int(probe.Port)))
	}
}

// judgeByEvents goes by the profile and the kubelet's reports when there is no live answer.
func (j *judge) judgeByEvents(f Finding, c *install.Controller, p install.Process, probe evidence.Probe) (Finding, bool) {
	if _, tooEarly := laterPath(c, p, probe); tooEarly {
		return pathMissing(f, c, p, probe), true
	}
	events := slices.DeleteFunc(j.probeEvents(p.Pod, p.Container.Name), func(e evidence.Event) bool { return !isOfProbe(e, probe.Kind) })
	if len(events) == 0 {
		return f, false
	}
	last, exit := events[len(events)-1], p.Container.LastExit
	switch {
	case strings.Contains(last.Message, "statuscode: 404"):
		return pathMissing(f, c, p, probe), true
	// A process that shuts down cleanly when told to was not hanging.
	case countLost(events) >= failureThreshold && exit != nil && exit.Code == 0:
		f = f.has(cause.ProbesBlocked, "the kubelet's probes of %s time out, yet the process shuts down cleanly when it is restarted", p.Pod.Name)
		return j.withIngressPolicies(f, p, probe).asLikely().asTentative(true), true
	case probe.Kind != evidence.Readiness && exit != nil && countOf(events) >= failureThreshold && exit.Code == 0:
		return f.has(cause.ProbeFailing, "the kubelet restarts %s: %s", p.Pod.Name, last.Message), true
	default:
		return f, false
	}
}

// judgeBlocked covers a probe that answers us and not the kubelet.
func (j *judge) judgeBlocked(f Finding, p install.Process, probe evidence.Probe, unwell bool) (Finding, bool) {
	container := p.Container
	key := fmt.Sprintf("%s/%s/%d/%s", p.Pod.UID, container.Name, container.Restarts, probe.Kind)
	answeredAt, known := j.state.answeredAt[key]
	if !known {
		answeredAt = j.nodeNow(p.Pod)
		j.state.answeredAt[key] = answeredAt
	}
	if !unwell {
		return f, false
	}

	now := j.nodeNow(p.Pod)
	all := slices.DeleteFunc(j.probeEvents(p.Pod, container.Name), func(e evidence.Event) bool { return now.Sub(e.Last) > eventWindow })
	events := slices.DeleteFunc(slices.Clone(all), func(e evidence.Event) bool {
		return !isOfProbe(e, probe.Kind) || strings.Contains(e.Message, "statuscode")
	})
	if len(events) == 0 {
		return f, false
	}
	last, lost := events[len(events)-1], countLost(all)
	// Each healthy start has refused probes, so those count only once the port is known to be open.
	failedSinceAnswer := last.Last.Sub(answeredAt) > probe.Delay/2 && countOf(events) > 1
	timesOut := countLost(events) > 0 && lost >= failureThreshold
	if !failedSinceAnswer && !timesOut {
		return f, false
	}
	longFailing := container.Restarts > 0 || j.uptime(p.Pod, container) > recentRestart
	stillFailing := !container.Ready && slices.ContainsFunc(all, func(e evidence.Event) bool {
		return lostPackets.MatchString(e.Message) && !e.Last.Before(container.RunningSince) && now.Sub(e.Last) <= 2*probe.Delay
	})

	how := "times out"
	if !timesOut {
		how = "does not get through"
	}
	f = f.has(cause.ProbesBlocked, "%s answers 200 inside %s, but the kubelet's probe %s", probe.Path, p.Pod.Name, how)
	certain := failedSinceAnswer || (longFailing && stillFailing)
	return j.withIngressPolicies(f, p, probe).asTentative(!certain), true
}

func (j *judge) withIngressPolicies(f Finding, p install.Process, probe evidence.Probe) Finding {
	var names []string
	port, admitted := strconv.Itoa(int(probe.Port)), false
	for _, policy := range j.policies(p.Pod) {
		if policy.Ingress {
			names = append(names, policy.Name)
			admitted = admitted || slices.Contains(policy.FromNodes, "*") || slices.Contains(policy.FromNodes, port)
		}
	}
	if len(names) > 0 && !admitted {
		f = f.withEvidence(fmt.Sprintf("NetworkPolicies on these pods: %s. None admits port %s from the nodes", strings.Join(names, ", "), port))
	}
	return f.kubectl(p.Pod.Namespace, "describe", "networkpolicies")
}

func pathMissing(f Finding, c *install.Controller, p install.Process, probe evidence.Probe) Finding {
	d := c.Deployment
	f = f.has(cause.ProbePathMissing, "the %s probe of %s asks for %s on port %d, which is not served", kindOf(probe), p.Pod.Name, probe.Path, probe.Port).
		kubectl(d.Namespace, "edit", "deployment/"+d.Name)
	if path, tooEarly := laterPath(c, p, probe); tooEarly {
		f.Title = fmt.Sprintf("%s does not serve %s, which came in %s", tagOf(p.Container.Image), path.Path, profile.Tag(path.Since))
		if path.ChartSince != "" {
			f.Title += "; the chart added that probe in " + path.ChartSince
			f.Advice = "Move the image up or the chart down."
		}
		f = f.kubectl(d.Namespace, "set", "image", "deployment/"+d.Name, retagged(c, path.Since))
	}
	return f
}

// laterPath finds a probe's path among those that came after the running version.
func laterPath(c *install.Controller, p install.Process, probe evidence.Probe) (profile.ProbePath, bool) {
	version := profile.ParseImage(p.Container.Image).Version()
	for _, path := range c.Profile.ProbePaths {
		if path.Path == probe.Path && version != nil && version.LessThan(path.Since) {
			return path, true
		}
	}
	return profile.ProbePath{}, false
}

// refusesAllProbes reports whether a process has opened none of its probe ports, as far as can be told.
func (j *judge) refusesAllProbes(c *install.Controller, p install.Process) bool {
	return !slices.ContainsFunc(c.ProbesToCall(p), func(probe evidence.Probe) bool {
		read := j.s.Answers[evidence.ProbeKey(p.Pod, p.Container.Name, probe.Kind)]
		return read.OK && read.Value.Problem != "connection refused"
	})
}

func countLost(events []evidence.Event) int {
	return countOf(slices.DeleteFunc(slices.Clone(events), func(e evidence.Event) bool { return !lostPackets.MatchString(e.Message) }))
}

func countOf(events []evidence.Event) (count int) {
	for _, e := range events {
		count += int(e.Count)
	}
	return count
}

func kindOf(probe evidence.Probe) string { return strings.ToLower(string(probe.Kind)) }
