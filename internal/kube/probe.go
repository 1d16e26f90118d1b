package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/parallel"
)

const (
	viaProxy       = "pods/proxy"
	viaPortForward = "port-forward"

	// The path that is expected to work gets a head start of a few ordinary reads. A
	// tunnel costs far more than a request, so racing a busy API server only slows it.
	headStartReads = 3
	minHeadStart   = 200 * time.Millisecond
	// secondOpinion is how long a bad answer waits for a good one from the other
	// path. A listener bound to the pod's address refuses a port-forward.
	secondOpinion  = time.Second
	probeAttempts  = 3
	maxProbeBytes  = 4 << 10
	probeRetryWait = 50 * time.Millisecond
)

type probeResult = evidence.Read[evidence.Answer]

type probePath func(ctx context.Context, pod *evidence.Pod, probe evidence.Probe) probeResult

// Probe calls a pod's probe through pods/proxy, and races a port-forward if that
// is slow or fails, as it does wherever Flux's NetworkPolicies are enforced
// against a remote control plane. The error is Forbidden only if both are denied.
func (c *Client) Probe(ctx context.Context, pod *evidence.Pod, probe evidence.Probe) evidence.Read[evidence.Answer] {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	paths := [2]probePath{c.probeByProxy, c.probeByPortForward}
	if c.proxyIsLossy.Load() {
		paths[0], paths[1] = paths[1], paths[0]
	}
	start := func(path probePath) <-chan func() probeResult {
		return parallel.Start(func() probeResult { return withRetries(ctx, path, pod, probe) })
	}

	var (
		results  []probeResult
		first    = start(paths[0])
		second   <-chan func() probeResult
		race     = time.After(max(minHeadStart, headStartReads*time.Duration(c.latency.Load())))
		patience <-chan time.Time
	)
	for len(results) < len(paths) {
		var result probeResult
		select {
		case <-race:
			second = start(paths[1])
			continue
		case <-patience:
			return combine(results)
		case done := <-first:
			result = done()
		case done := <-second:
			result = done()
		}
		if result.OK && result.Value.Healthy() {
			c.proxyIsLossy.Store(result.Value.Via == viaPortForward)
			return result
		}
		if result.OK && result.Value.Code != 0 {
			return result
		}
		if result.OK {
			patience = time.After(secondOpinion)
		}
		if second == nil {
			race = time.After(0)
		}
		results = append(results, result)
	}
	return combine(results)
}

func withRetries(ctx context.Context, path probePath, pod *evidence.Pod, probe evidence.Probe) probeResult {
	for attempt := 1; ; attempt++ {
		began := time.Now()
		result := path(ctx, pod, probe)
		if !result.Err.Transient() || attempt == probeAttempts || time.Since(began) > time.Second || !sleep(ctx, probeRetryWait) {
			return result
		}
	}
}

// combine prefers an answer, and then an error that is not a denial.
func combine(results []probeResult) probeResult {
	best := results[0]
	for _, result := range results {
		if result.OK {
			return result
		}
		if best.Err.Is(evidence.Forbidden) {
			best = result
		}
	}
	return best
}

func (c *Client) probeByProxy(ctx context.Context, pod *evidence.Pod, probe evidence.Probe) probeResult {
	// The port must be a number: a name makes the API server's handler panic.
	name := fmt.Sprintf("%s:%d", pod.Name, probe.Port)
	if probe.HTTPS {
		name = "https:" + name
	}
	target := probeURL(probe)
	r := Request{
		Rule: access.GetProxy, Namespace: pod.Namespace, Name: name,
		Path: target.Path, Query: target.Query(), Accept: "*/*", keepBytes: maxProbeBytes,
	}
	answer, err := c.send(ctx, r, c.callTimeout)
	_, fromAPIServer := answer.status()
	// The API server marks all that it relays. An unmarked reply other than a 200
	// may be a gateway's, and says nothing about the pod.
	relayed := answer.code == http.StatusOK || answer.header.Get("Audit-Id") != ""
	if err == nil && !fromAPIServer && relayed && answer.code != http.StatusTooManyRequests {
		return evidence.ReadOf(evidence.Answer{Code: answer.code, Via: viaProxy}, nil)
	}
	if failure := r.classify(answer, err); failure != nil {
		return probeResult{Err: failure}
	}
	return probeResult{Err: r.fail(evidence.Failed, "the API server answered in the pod's place")}
}

func probeURL(probe evidence.Probe) *url.URL {
	target, err := url.Parse(probe.Path)
	if err != nil {
		target = &url.URL{Path: probe.Path}
	}
	if target.Path == "" {
		target.Path = "/"
	}
	return &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", probe.Port), Path: target.Path, RawQuery: target.RawQuery}
}
