package controller_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func TestABriefLookAsksAgainForAProbeThatFailed(t *testing.T) {
	s := situation.Healthy(t)
	s.Answer(situation.Helm, situation.Answered(500, ""))
	s.After(0, "fail ProbeFailing")
	s.Brief, s.Answers = true, nil
	if needs := s.After(time.Second, "fail ProbeFailing").Needs; !slices.Contains(needs, model.Need{Topic: model.LivenessOf, Object: s.Deployment(situation.Helm).Ref()}) {
		t.Errorf("needs %+v", needs)
	}
}

const timedOut = `Readiness probe failed: Get "http://10.0.0.1:9440/readyz": context deadline exceeded`

const refused = `Readiness probe failed: Get "http://10.0.0.1:9440/readyz": connect: connection refused`

func TestProbeSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("frozen, and still Ready", "fail ProbeFailing", func(c *situation.Cluster) { c.Answer(situation.Helm, situation.Answered(0, "no answer")) }),
		situation.OfFlux("an error from the endpoint", "fail ProbeFailing", func(c *situation.Cluster) { c.Answer(situation.Helm, situation.Answered(500, "")) }),
		situation.OfFlux("a port that is not declared", "fail ProbeFailing", func(c *situation.Cluster) { c.Manager(situation.Helm).Probes[0].Port = 0 }),
		situation.OfFlux("a process that has just started", "fail RolloutIncomplete", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.Manager(situation.Helm).RunningSince, c.Lease(situation.Helm).Acquired = c.ServerTime, c.ServerTime
			c.Answer(situation.Helm, situation.Answered(0, "connection refused"))
		}),
		situation.OfFlux("a 404", "fail ProbePathMissing @2s", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.Answer(situation.Helm, situation.Answered(404, ""))
		}),
		situation.OfFlux("a 404 by the kubelet's word", "fail ProbePathMissing @2s", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.Answer(situation.Helm, model.Read[model.Answer]{Err: situation.Failure(model.Forbidden)})
			c.ProbeEvent(situation.Helm, "Readiness probe failed: HTTP probe failed with statuscode: 404", 2)
		}),
		situation.OfFlux("both paths time out", "unknown ProbeUnreachable", func(c *situation.Cluster) {
			c.Answer(situation.Helm, model.Read[model.Answer]{Err: situation.Failure(model.Unreachable)})
		}),
		situation.OfFlux("the kubelet's packets are dropped", "fail ProbesBlocked @2s", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.ProbeEvent(situation.Helm, timedOut, 5)
		}),
		situation.OfFlux("the kubelet's packets are dropped, seen during back-off", "fail ProbesBlocked", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 0, 30*time.Second, "context canceled")
			c.ProbeEvent(situation.Helm, strings.Replace(timedOut, "Readiness", "Liveness", 1), 6)
		}),
		situation.OfFlux("the kubelet's packets are rejected", "fail ProbesBlocked @2s", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.ProbeEvent(situation.Helm, refused, 5)
			c.Events["flux-system"].Value[0].Last = c.ServerTime.Add(10 * time.Second)
		}),
		situation.OfFlux("a slow start timed out", "fail ProbesBlocked", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.Manager(situation.Helm).RunningSince, c.Lease(situation.Helm).Acquired = c.ServerTime, c.ServerTime
			c.ProbeEvent(situation.Helm, timedOut, 3)
		}),
		situation.OfFlux("a new leader waits for the kubelet's next probe", "fail RolloutIncomplete", func(c *situation.Cluster) {
			c.Unready(situation.Source)
			c.ProbeEvent(situation.Source, refused, 5)
		}),
		situation.OfFlux("a new leader had timeouts long ago", "fail RolloutIncomplete", func(c *situation.Cluster) {
			c.ProbeEvent(situation.Source, timedOut, 3)
			c.Pass(30 * time.Minute)
			c.Unready(situation.Source)
		}),
		situation.OfFlux("a healthy pod has old warnings", "pass", func(c *situation.Cluster) { c.ProbeEvent(situation.Helm, timedOut, 9) }),
	})
}
