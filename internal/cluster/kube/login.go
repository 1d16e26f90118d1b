package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// login runs the kubeconfig's exec plugin ahead of a reading. Inside a request,
// its time would count against the network, and each try would start it again.
type login struct {
	// transport is nil if there is no plugin. It shares client-go's cache of
	// credentials, and sends nothing.
	transport http.RoundTripper
	running   singleflight.Group
	err       atomic.Pointer[error]
}

type nowhere struct{}

func (nowhere) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func newLogin(config *rest.Config) (l *login, err error) {
	l = &login{}
	if config.ExecProvider != nil {
		config = rest.CopyConfig(config)
		config.WrapTransport = nil
		l.transport, err = rest.HTTPWrappersForConfig(config, nowhere{})
	}
	return l, err
}

// LogIn waits for credentials. If there are none, requests fail until the next call.
func (c *Client) LogIn(ctx context.Context) {
	l := c.login
	if l.transport == nil {
		return
	}
	var err error
	select {
	case result := <-l.running.DoChan("", func() (any, error) {
		response, err := l.transport.RoundTrip(&http.Request{URL: &url.URL{}, Header: http.Header{}})
		if err != nil {
			return nil, err
		}
		return nil, response.Body.Close()
	}):
		err = result.Err
	case <-ctx.Done():
		err = fmt.Errorf("the login command %s did not finish in time; allow a longer --timeout", c.config.ExecProvider.Command)
	}
	l.err.Store(&err)
}

func (l *login) failure() error { return ptr.Deref(l.err.Load(), nil) }
