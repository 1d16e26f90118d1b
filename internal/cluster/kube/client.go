// Package kube makes requests with client-go: with no cache and no redirects, a
// deadline for each try, and the reply's Date, which dates a Lease.
package kube

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const defaultCallTimeout = 3 * time.Second

// Client is safe for concurrent use.
type Client struct {
	config  *rest.Config
	rest    *rest.RESTClient
	plan    access.Plan
	link    *link
	login   *login
	retrier waiters.Retrier

	proxyIsLossy atomic.Bool
}

// NewClient makes no request, and will make none that the plan lacks. config.Timeout, if set, is the deadline of each try.
func NewClient(config *rest.Config, plan access.Plan) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), plan: plan, link: newLink(), retrier: waiters.Retrier{Timeout: cmp.Or(config.Timeout, defaultCallTimeout)}}
	c.config.Timeout, c.config.QPS, c.config.RateLimiter = 0, -1, nil
	c.config.UserAgent = cmp.Or(config.UserAgent, "fluxverify")
	c.config.NegotiatedSerializer, c.config.WarningHandler = scheme.Codecs.WithoutConversion(), rest.NoWarnings{}

	var err error
	if c.link.next, err = rest.TransportFor(c.config); err != nil {
		return nil, err
	}
	if c.login, err = newLogin(c.config); err != nil {
		return nil, err
	}
	c.rest, err = rest.UnversionedRESTClientForConfigAndClient(c.config, &http.Client{Transport: c.link, CheckRedirect: refuseRedirect})
	return c, err
}

func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Host is the API server's address.
func (c *Client) Host() string { return c.config.Host }

// Sent counts the requests so far.
func (c *Client) Sent() int64 { return c.link.sent.Load() }

// WithRequestTimeout bounds reads that a verdict can do without, retries included.
func (c *Client) WithRequestTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.retrier.Timeout)
}

// Stamp is when a reply came.
type Stamp struct {
	// Date is by the API server's clock.
	Date time.Time
	// Took is how long the read took, retries included.
	Took time.Duration
}

// admit holds the run to what its rules declare, and so to what the rbac command prints. Anyone may read a path.
func (c *Client) admit(r Request) *model.Error {
	if r.Rule.Resource != "" && !access.Allows(c.plan, r.Rule) {
		return r.fail(model.Undeclared, "no rule of this run declares the request")
	}
	if r.body != nil && r.Rule.Grants == access.Discovered && !r.dryRun {
		return r.fail(model.Undeclared, "an object of any kind may be written only as a dry run")
	}
	return nil
}

// call makes a request until decode takes a successful reply, or there is no point in trying again.
func (c *Client) call(ctx context.Context, r Request, decode func(rest.Result) error) (Stamp, *model.Error) {
	if err := c.admit(r); err != nil {
		return Stamp{}, err
	}
	request := r.build(c.rest)
	if err := request.Error(); err != nil {
		return Stamp{}, r.fail(model.NotFound, err.Error())
	}
	if err := c.login.failure(); err != nil {
		return Stamp{}, r.fail(model.Unauthorized, err.Error())
	}
	var stamp Stamp
	began, failure, rejections := time.Now(), r.fail(model.Unreachable, "no answer in time"), 0
	c.retrier.Do(ctx, r.String(), func(timeout time.Duration) waiters.Attempt {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		answer, err := waiters.Await(ctx, func() (*reply, error) {
			answer := &reply{keepBytes: r.keepBytes}
			answer.result = r.build(c.rest).Do(withReply(ctx, answer))
			return answer, answer.result.Error()
		})
		if err != nil && (!r.dryRun || !isRefusal(err)) {
			failure = r.classify(answer, err)
		} else if err := decode(answer.result); err != nil {
			failure = r.fail(model.Failed, "unreadable reply: "+err.Error())
		} else {
			stamp.Date, _ = http.ParseTime(answer.header.Get("Date"))
			failure = nil
		}
		// After a 401 a login plugin fetches new credentials, so one more try is due.
		if failure.Has(model.Unauthorized) {
			rejections++
		}
		return waiters.Attempt{Failed: failure.Transient() && rejections < 2, RetryAfter: answer.retryAfter()}
	})
	stamp.Took = time.Since(began)
	return stamp, failure
}
