// Package kube talks to the API server: no cache, no discovery, no redirects, a
// deadline for each call, and a retry for each failure that could be the link's.
//
// It sits on client-go's transport rather than its clientset, because a verdict
// needs the reply's Date and a limit on its size.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/parallel"
)

const (
	defaultCallTimeout = 3 * time.Second
	maxAttempts        = 5
	firstBackoff       = 25 * time.Millisecond
	// maxReplyBytes bounds one object, or one page of a list.
	maxReplyBytes = 64 << 20
)

// Client is safe for concurrent use.
type Client struct {
	config      *rest.Config
	http        *http.Client
	base        *url.URL
	callTimeout time.Duration

	sent         atomic.Int64
	dialing      atomic.Bool
	connected    chan struct{}
	markDialed   func()
	proxyIsLossy atomic.Bool
	// latency is a moving average of the time that a read takes on an open connection.
	latency atomic.Int64
}

// NewClient makes no request. config.Timeout, if set, is the deadline of each call.
func NewClient(config *rest.Config) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), callTimeout: cmp.Or(config.Timeout, defaultCallTimeout), connected: make(chan struct{})}
	c.markDialed = sync.OnceFunc(func() { close(c.connected) })
	c.config.Timeout = 0
	c.config.UserAgent = cmp.Or(config.UserAgent, "fluxverify")

	transport, err := rest.TransportFor(c.config)
	if err != nil {
		return nil, err
	}
	c.http = &http.Client{Transport: transport, CheckRedirect: refuseRedirect}
	if c.base, _, err = rest.DefaultServerUrlFor(c.config); err != nil {
		return nil, err
	}
	return c, nil
}

func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Sent counts the requests so far.
func (c *Client) Sent() int64 { return c.sent.Load() }

// Briefly bounds reads that a verdict can do without, retries included.
func (c *Client) Briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.callTimeout)
}

type reply struct {
	code   int
	header http.Header
	body   []byte
}

// call makes a request until accept takes a successful reply, or there is no
// point in trying again. It returns the server's clock.
func (c *Client) call(ctx context.Context, r Request, accept func([]byte) error) (time.Time, *evidence.Error) {
	if err := r.validate(); err != nil {
		return time.Time{}, r.fail(evidence.NotFound, err.Error())
	}
	timeout := c.callTimeout
	for attempt := 1; ; attempt++ {
		began := time.Now()
		answer, err := c.send(ctx, r, timeout)
		failure := r.classify(answer, err)
		if failure == nil {
			if err = accept(answer.body); err == nil {
				date, _ := http.ParseTime(answer.header.Get("Date"))
				return date, nil
			}
			failure = r.fail(evidence.Failed, "unreadable reply: "+err.Error())
		}

		if time.Since(began) >= timeout {
			if timeout > c.callTimeout {
				return time.Time{}, failure
			}
			timeout *= 2
		}
		// After a 401 an exec plugin fetches new credentials, so one more try is due.
		giveUp := !failure.Transient() || attempt == maxAttempts || (failure.Is(evidence.Unauthorized) && attempt > 1)
		if giveUp || !sleep(ctx, max(firstBackoff<<(attempt-1), answer.retryAfter())) {
			return time.Time{}, failure
		}
	}
}

// send makes one request. It returns when the deadline passes even if the
// transport does not, as it will not while an exec plugin runs.
func (c *Client) send(ctx context.Context, r Request, timeout time.Duration) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return await(ctx, func() (reply, error) {
		// The first request dials alone, so that the rest share its connection
		// instead of each paying for a TLS handshake.
		if c.dialing.CompareAndSwap(false, true) {
			defer c.markDialed()
			traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.markDialed() }})
			return c.roundTrip(traced, r)
		}
		<-c.connected
		began := time.Now()
		answer, err := c.roundTrip(ctx, r)
		if err == nil && r.Rule != access.GetProxy {
			c.latency.Store((c.latency.Load() + int64(time.Since(began))) / 2)
		}
		return answer, err
	})
}

func (c *Client) roundTrip(ctx context.Context, r Request) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, r.method(), r.url(c.base), bytes.NewReader(r.mergePatch))
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Accept", cmp.Or(r.Accept, "application/json, */*"))
	if r.mergePatch != nil {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	c.sent.Add(1)
	response, err := c.http.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()

	limit := int64(cmp.Or(r.keepBytes, maxReplyBytes))
	body, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if err == nil && len(body) == maxReplyBytes {
		err = fmt.Errorf("the reply is larger than %d MiB", maxReplyBytes>>20)
	}
	return reply{code: response.StatusCode, header: response.Header, body: body}, err
}

// await runs f, and abandons it when ctx ends.
func await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	select {
	case result := <-parallel.Start(func() outcome {
		value, err := f()
		return outcome{value, err}
	}):
		done := result()
		return done.value, done.err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
