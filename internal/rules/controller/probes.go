package controller

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Probes requires that the HTTP probes of each target's pods answer.
var Probes = verdict.Rule[*Set]{
	ID: "probes", Check: cause.Probes,
	Reads: append([]access.Rule{
		access.GetProxy, access.GetPortForward, access.CreatePortForward, access.ListEvents, access.ListNetworkPolicies,
	}, access.ListPodsAndOwners...),
	Judge: func(s *Set, r *verdict.Run) {
		s.eachRunnable(probes{newChecker(s, r), verdict.MapMemory[string, time.Time](r)}.checkProbes)
	},
}

type probes struct {
	checker
	// answeredAt is when each probe first answered well, by its node's clock.
	answeredAt map[string]time.Time
}

func (e probes) checkProbes(t *health.Target) {
	f := e.about(t)
	if e.Unreadable(f, t.PodErrors()...) {
		return
	}
	var results []verdict.Finding
	for _, p := range t.Sampled() {
		for _, probe := range t.ProbesToCall(p) {
			results = append(results, e.judgeProbe(f.WithCommand(health.LogsCommand(p.Pod, p.Container, false)...), t, p, probe))
		}
	}
	if len(results) == 0 {
		if len(t.Spec.Probes) == 0 || len(t.Current()) > 0 {
			e.Add(f.Pass("there is no HTTP probe to call"))
		} else {
			e.Add(f.WithCode(cause.ProbeFailing, "%s has no pod whose probes could answer", t.Name).SymptomIf(true))
		}
		return
	}
	if slices.ContainsFunc(results, func(r verdict.Finding) bool { return r.Status == verdict.Deferred }) {
		e.postpone(t)
	}
	// One finding speaks for the target: the one that explains the most.
	order := []verdict.Status{verdict.Fail, verdict.Deferred, verdict.Unread, verdict.Pass}
	worst := slices.MinFunc(results, func(a, b verdict.Finding) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), a.Precedes(b), cmp.Compare(b.Settles, a.Settles))
	})
	if worst.Status != verdict.Deferred {
		e.Add(worst)
	}
}

func (e probes) judgeProbe(f verdict.Finding, t *health.Target, p model.Process, probe model.Probe) verdict.Finding {
	read := e.Answers[model.ProbeKey(p.Pod, p.Container.Name, probe.Kind)]
	answer, unwell := read.Value, !p.Container.Ready || e.Crashing(p.Pod, p.Container)
	switch {
	case probe.Port == 0:
		return f.WithCode(cause.ProbeFailing, "the %s probe names a port that %s does not declare", kindOf(probe), p.Container.Name)
	case read.OK && answer.Healthy():
		if blocked, ok := e.judgeBlocked(f, p, probe, unwell); ok {
			return blocked
		}
		return f.Pass("the probes answer through %s", answer.Via)
	case answer.Code == http.StatusNotFound:
		return pathMissing(f, t, p, probe)
	case read.OK:
		if answer.Code != 0 {
			f.Title, f.Advice = "it answers its probe with an error", "The process itself says that it is not healthy. Read its log for the reason."
		}
		// A process that has only just started has not failed its probes yet.
		starting := !p.Container.Ready && p.Container.Restarts == 0 && e.Uptime(p.Pod, p.Container) < probe.Delay+timing.Startup
		return f.WithCode(cause.ProbeFailing, "%s on port %d of %s: %s", probe.Path, probe.Port, p.Pod.Name,
			cmp.Or(answer.Problem, "HTTP "+strconv.Itoa(answer.Code))).SymptomIf(starting)
	}

	if unwell {
		if fault, ok := e.judgeByEvents(f, t, p, probe); ok {
			return fault
		}
	}
	switch {
	case !p.Container.Running():
		return f.WithCode(cause.ProbeFailing, "%s is not running, so its probes cannot answer", p.Pod.Name).SymptomIf(true)
	case !read.Tried():
		return f.WithStatus(verdict.Deferred)
	case read.Err.Has(model.Forbidden):
		e.OmitAs("live probes in " + p.Pod.Namespace + ": denied")
		if p.Container.Ready || (t.HasStandbys() && probe.Port != t.Election.LeaderPort) {
			return f.Pass("the pod is Ready; calling its probes is not permitted")
		}
		return f.WithCode(cause.ProbeFailing, "%s is not Ready", p.Pod.Name).SymptomIf(true)
	default:
		return f.WithCode(cause.ProbeUnreachable, "could not call %s in %s: %s", probe.Path, p.Pod.Name, read.Err.Message).WithStatus(verdict.Unread).
			WithKubectl(p.Pod.Namespace, "port-forward", p.Pod.Name, strconv.Itoa(int(probe.Port)))
	}
}

// judgeByEvents goes by the profile and the kubelet's reports when there is no live answer.
func (e checker) judgeByEvents(f verdict.Finding, t *health.Target, p model.Process, probe model.Probe) (verdict.Finding, bool) {
	if _, tooEarly := unserved(t, p, probe); tooEarly {
		return pathMissing(f, t, p, probe), true
	}
	events := slices.DeleteFunc(e.ProbeEvents(p.Pod, p.Container.Name), func(e model.Event) bool { return !health.IsOfProbe(e, probe.Kind) })
	if len(events) == 0 {
		return f, false
	}
	last, exit := events[len(events)-1], p.Container.LastExit
	switch {
	case strings.Contains(last.Message, "statuscode: 404"):
		return pathMissing(f, t, p, probe), true
	// A process that shuts down cleanly when told to was not hanging.
	case countLost(events) >= failureThreshold && exit != nil && exit.Code == 0:
		f = f.WithCode(cause.ProbesBlocked, "the kubelet's probes of %s time out, yet the process shuts down cleanly when it is restarted", p.Pod.Name)
		return e.withIngressPolicies(f, p, probe).Likely().Tentative(), true
	case probe.Kind != model.Readiness && exit != nil && countOf(events) >= failureThreshold && exit.Code == 0:
		return f.WithCode(cause.ProbeFailing, "the kubelet restarts %s: %s", p.Pod.Name, last.Message), true
	default:
		return f, false
	}
}

func pathMissing(f verdict.Finding, t *health.Target, p model.Process, probe model.Probe) verdict.Finding {
	f = f.WithCode(cause.ProbePathMissing, "the %s probe of %s asks for %s on port %d, which is not served", kindOf(probe), p.Pod.Name, probe.Path, probe.Port)
	if remedy, tooEarly := unserved(t, p, probe); tooEarly {
		f.Title, f.Advice = remedy.Title, remedy.Advice
		return t.Change(f, "set", "image", t.Resource(), p.Container.Name+"="+remedy.Image)
	}
	return t.Edit(f)
}

func unserved(t *health.Target, p model.Process, probe model.Probe) (health.Remedy, bool) {
	if t.Unserved == nil {
		return health.Remedy{}, false
	}
	return t.Unserved(p.Container.Image, probe.Path)
}

// refusesAllProbes reports whether a process has opened none of its probe ports, as far as can be told.
func (e checker) refusesAllProbes(t *health.Target, p model.Process) bool {
	return !slices.ContainsFunc(t.ProbesToCall(p), func(probe model.Probe) bool {
		read := e.Answers[model.ProbeKey(p.Pod, p.Container.Name, probe.Kind)]
		return read.OK && read.Value.Problem != "connection refused"
	})
}

func kindOf(probe model.Probe) string { return strings.ToLower(string(probe.Kind)) }
