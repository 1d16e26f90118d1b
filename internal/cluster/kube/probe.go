package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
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

type probeResult = model.Read[model.Answer]

type probePath func(ctx context.Context, pod *model.Pod, probe model.Probe) probeResult

// Probe calls a pod's probe through pods/proxy, and races a port-forward if that
// is slow or fails, as it does wherever Flux's NetworkPolicies are enforced
// against a remote control plane.
func (c *Client) Probe(ctx context.Context, pod *model.Pod, probe model.Probe) model.Read[model.Answer] {
	for _, rule := range []access.Rule{access.GetProxy, access.GetPortForward, access.CreatePortForward} {
		if err := c.admit(Request{Rule: rule, Namespace: pod.Namespace}); err != nil {
			return probeResult{Err: err}
		}
	}
	// The API server would take a probe's headers as its own, and act on some.
	if len(probe.Headers) > 0 {
		return withRetries(ctx, c.probeByPortForward, pod, probe)
	}
	paths := [2]probePath{c.probeByProxy, c.probeByPortForward}
	if c.proxyIsLossy.Load() {
		paths[0], paths[1] = paths[1], paths[0]
	}
	ctx, decided := context.WithCancel(ctx)
	defer decided()
	headStart, endHeadStart := context.WithTimeout(ctx, max(minHeadStart, headStartReads*time.Duration(c.link.latency.Load())))
	defer endHeadStart()

	results := waiters.Each(len(paths), []int{0, 1}, func(i int) probeResult {
		if i > 0 {
			<-headStart.Done()
		}
		if ctx.Err() != nil {
			return probeResult{}
		}
		defer endHeadStart()
		result := withRetries(ctx, paths[i], pod, probe)
		if result.Value.Code != 0 {
			decided()
		} else if result.OK {
			time.AfterFunc(secondOpinion, decided)
		}
		return result
	})
	best := slices.MaxFunc(results, func(a, b probeResult) int { return worth(a) - worth(b) })
	if best.Value.Healthy() {
		c.proxyIsLossy.Store(best.Value.Via == viaPortForward)
	}
	return best
}

// worth ranks a denial over a path that did not get through. A caller who is
// denied both paths goes by the pod's status, and one path more must not do worse.
func worth(result probeResult) int {
	ranks := []bool{result.Value.Healthy(), result.Value.Code != 0, result.OK, result.Err.Has(model.Forbidden), result.Err != nil, true}
	return -slices.Index(ranks, true)
}

func withRetries(ctx context.Context, path probePath, pod *model.Pod, probe model.Probe) probeResult {
	for attempt := 1; ; attempt++ {
		began := time.Now()
		result := path(ctx, pod, probe)
		if !result.Err.Transient() || attempt == probeAttempts || time.Since(began) > time.Second || ctx.Err() != nil {
			return result
		}
		time.Sleep(probeRetryWait)
	}
}

func (c *Client) probeByProxy(ctx context.Context, pod *model.Pod, probe model.Probe) probeResult {
	// The port must be a number: a name makes the API server's handler panic.
	r := Request{Rule: access.GetProxy, Namespace: pod.Namespace, Name: fmt.Sprintf("%s:%d", pod.Name, probe.Port)}
	if probe.HTTPS {
		r.Name = "https:" + r.Name
	}
	ctx, cancel := c.WithRequestTimeout(ctx)
	defer cancel()
	result, err := waiters.Await(ctx, func() (probeResult, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, proxyURL(r.build(c.rest).URL(), probe), nil)
		if err != nil {
			return probeResult{}, err
		}
		response, err := c.rest.Client.Do(request)
		if err != nil {
			return probeResult{}, err
		}
		defer response.Body.Close()
		return r.relayed(response), nil
	})
	if err != nil {
		return probeResult{Err: r.classifyTransport(err)}
	}
	return result
}

// proxyURL keeps a probe's path below the pod, and keeps a slash at its end.
func proxyURL(pod *url.URL, probe model.Probe) string {
	inside := new(url.URL).ResolveReference(probeURL(probe))
	pod.Path, pod.RawQuery = pod.Path+inside.Path, inside.RawQuery
	return pod.String()
}

// relayed tells the pod's answer from one that was given in its place.
func (r Request) relayed(response *http.Response) probeResult {
	var status metav1.Status
	code := response.StatusCode
	fromAPIServer := json.NewDecoder(io.LimitReader(response.Body, maxProbeBytes)).Decode(&status) == nil && status.Kind == "Status"
	// The API server marks all that it relays. An unmarked reply other than a 200 may be a gateway's.
	marked := code == http.StatusOK || response.Header.Get("Audit-Id") != ""
	switch message := cmp.Or(status.Message, response.Status); {
	case !fromAPIServer && marked && code != http.StatusTooManyRequests:
		return model.ReadOf(model.Answer{Code: code, Via: viaProxy}, nil)
	case code == http.StatusForbidden:
		return probeResult{Err: r.fail(model.Forbidden, message)}
	default:
		return probeResult{Err: r.fail(model.Failed, message)}
	}
}

func probeURL(probe model.Probe) *url.URL {
	target, err := url.Parse(probe.Path)
	if err != nil {
		target = &url.URL{Path: probe.Path}
	}
	if target.Path == "" {
		target.Path = "/"
	}
	return &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", probe.Port), Path: target.Path, RawQuery: target.RawQuery}
}
