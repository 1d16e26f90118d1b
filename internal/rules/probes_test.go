package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	timedOut = `Readiness probe failed: Get "http://10.0.0.1:9440/readyz": context deadline exceeded`
	refused  = `Readiness probe failed: Get "http://10.0.0.1:9440/readyz": connect: connection refused`
)

var probeSituations = []situation{
	{"frozen, and still Ready", "fail ProbeFailing", func(_ *testing.T, c *cluster) { c.answer(helm, answered(0, "no answer")) }},
	{"an error from the endpoint", "fail ProbeFailing", func(_ *testing.T, c *cluster) { c.answer(helm, answered(500, "")) }},
	{"a port that is not declared", "fail ProbeFailing", func(_ *testing.T, c *cluster) { c.manager(helm).Probes[0].Port = 0 }},
	{"a process that has just started", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.manager(helm).RunningSince, c.lease(helm).Acquired = c.ServerTime, c.ServerTime
		c.answer(helm, answered(0, "connection refused"))
	}},
	{"a 404", "fail ProbePathMissing @2s", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.answer(helm, answered(404, ""))
	}},
	{"a 404 by the kubelet's word", "fail ProbePathMissing @2s", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.answer(helm, model.Read[model.Answer]{Err: failure(model.Forbidden)})
		c.probeEvent(helm, "Readiness probe failed: HTTP probe failed with statuscode: 404", 2)
	}},
	{"both paths time out", "unknown ProbeUnreachable", func(_ *testing.T, c *cluster) {
		c.answer(helm, model.Read[model.Answer]{Err: failure(model.Unreachable)})
	}},
	{"the kubelet's packets are dropped", "fail ProbesBlocked @2s", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.probeEvent(helm, timedOut, 5)
	}},
	{"the kubelet's packets are dropped, seen during back-off", "fail ProbesBlocked", func(_ *testing.T, c *cluster) {
		c.crash(helm, 0, 30*time.Second, "context canceled")
		c.probeEvent(helm, strings.Replace(timedOut, "Readiness", "Liveness", 1), 6)
	}},
	{"the kubelet's packets are rejected", "fail ProbesBlocked @2s", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.probeEvent(helm, refused, 5)
		c.Events["flux-system"].Value[0].Last = c.ServerTime.Add(10 * time.Second)
	}},
	{"a slow start timed out", "fail ProbesBlocked", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.manager(helm).RunningSince, c.lease(helm).Acquired = c.ServerTime, c.ServerTime
		c.probeEvent(helm, timedOut, 3)
	}},
	{"a new leader waits for the kubelet's next probe", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) {
		c.unready(source)
		c.probeEvent(source, refused, 5)
	}},
	{"a new leader had timeouts long ago", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) {
		c.probeEvent(source, timedOut, 3)
		c.pass(30 * time.Minute)
		c.unready(source)
	}},
	{"a healthy pod has old warnings", "pass", func(_ *testing.T, c *cluster) { c.probeEvent(helm, timedOut, 9) }},
}
