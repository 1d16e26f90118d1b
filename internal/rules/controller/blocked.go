package controller

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	// failureThreshold is the kubelet's default. Fewer timeouts can be a slow start.
	failureThreshold = 3
	// eventWindow allows for a kubelet that, after a burst, reports once in five minutes.
	eventWindow = 11 * time.Minute
)

var lostPackets = regexp.MustCompile(`(?i)deadline exceeded|Client\.Timeout|i/o timeout|no route to host|unreachable|not permitted|permission denied`)

// judgeBlocked covers a probe that answers us and not the kubelet.
func (e probes) judgeBlocked(f verdict.Finding, p model.Process, probe model.Probe, unwell bool) (verdict.Finding, bool) {
	container := p.Container
	key := runID(p) + "/" + string(probe.Kind)
	answeredAt, known := e.answeredAt[key]
	if !known {
		answeredAt = e.NodeNow(p.Pod)
		e.answeredAt[key] = answeredAt
	}
	if !unwell {
		return f, false
	}

	now := e.NodeNow(p.Pod)
	all := slices.DeleteFunc(e.ProbeEvents(p.Pod, container.Name), func(e model.Event) bool { return now.Sub(e.Last) > eventWindow })
	events := slices.DeleteFunc(slices.Clone(all), func(e model.Event) bool {
		return !health.IsOfProbe(e, probe.Kind) || strings.Contains(e.Message, "statuscode")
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
	longFailing := container.Restarts > 0 || e.Uptime(p.Pod, container) > timing.Recent
	stillFailing := !container.Ready && slices.ContainsFunc(all, func(e model.Event) bool {
		return lostPackets.MatchString(e.Message) && !e.Last.Before(container.RunningSince) && now.Sub(e.Last) <= 2*probe.Delay
	})

	how := "times out"
	if !timesOut {
		how = "does not get through"
	}
	f = f.WithCode(cause.ProbesBlocked, "%s answers 200 inside %s, but the kubelet's probe %s", probe.Path, p.Pod.Name, how)
	certain := failedSinceAnswer || (longFailing && stillFailing)
	return e.withIngressPolicies(f, p, probe).TentativeIf(!certain), true
}

func (e checker) withIngressPolicies(f verdict.Finding, p model.Process, probe model.Probe) verdict.Finding {
	var names []string
	port, admitted := strconv.Itoa(int(probe.Port)), false
	for _, policy := range e.PoliciesOf(p.Pod) {
		if policy.Ingress {
			names = append(names, policy.Name)
			admitted = admitted || slices.Contains(policy.FromNodes, "*") || slices.Contains(policy.FromNodes, port)
		}
	}
	if len(names) > 0 && !admitted {
		f = f.WithEvidence(fmt.Sprintf("NetworkPolicies on these pods: %s. None admits port %s from the nodes", strings.Join(names, ", "), port))
	}
	return f.WithKubectl(p.Pod.Namespace, "describe", "networkpolicies")
}

func countLost(events []model.Event) int {
	return countOf(slices.DeleteFunc(slices.Clone(events), func(e model.Event) bool { return !lostPackets.MatchString(e.Message) }))
}

func countOf(events []model.Event) (count int) {
	for _, e := range events {
		count += int(e.Count)
	}
	return count
}
