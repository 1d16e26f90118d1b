package kube

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Post sends JSON to a Service, once, through the API server's proxy. It returns the header
// of any reply, also beside an error, as the Service's status codes have their own meaning.
func (c *Client) Post(ctx context.Context, r Request, body []byte) (code int, _ http.Header, _ *model.Error) {
	if err := c.admit(r); err != nil {
		return 0, nil, err
	}
	r.body = body
	answer, err := waiters.Await(ctx, func() (*reply, error) {
		answer := &reply{}
		return answer, r.build(c.rest).Do(withReply(ctx, answer)).Error()
	})
	switch {
	case err == nil:
		return answer.code, answer.header, nil
	case answer == nil:
		return 0, nil, r.classifyTransport(err)
	default:
		return answer.code, answer.header, r.classify(answer, err)
	}
}

// Download gets a file from the port "http" of a Service. A network policy may
// shut out the API server's proxy, and does not apply to a port-forward, so that is tried next.
func (c *Client) Download(ctx context.Context, namespace, service, path string) ([]byte, *model.Error) {
	r := Request{Rule: access.GetServiceProxy, Namespace: namespace, Name: service + ":http", Path: path}
	if err := c.admit(r); err != nil {
		return nil, err
	}
	c.LogIn(ctx)
	content, failure := c.downloadByProxy(ctx, r)
	if failure == nil || failure.Has(model.NotFound) {
		return content, failure
	}
	if content, err := c.downloadByPortForward(ctx, r, service); err == nil || err.Has(model.NotFound) {
		return content, err
	}
	return nil, failure
}

func (c *Client) downloadByProxy(ctx context.Context, r Request) ([]byte, *model.Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The answer must begin in the time of any request, but a large file takes longer to arrive.
	silence := time.AfterFunc(c.retrier.Timeout, cancel)
	answer := &reply{}
	body, err := r.build(c.rest).Stream(withReply(ctx, answer))
	silence.Stop()
	switch {
	case answer.code == http.StatusNotFound:
		return nil, r.fail(model.NotFound, "it is not served")
	case err != nil:
		return nil, r.classify(answer, err)
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, r.fail(model.Failed, err.Error())
	}
	return content, nil
}

func (c *Client) downloadByPortForward(ctx context.Context, file Request, service string) ([]byte, *model.Error) {
	r := Request{Rule: access.CreatePortForward, Namespace: file.Namespace}
	var port int32
	endpoints := Request{Rule: access.ListEndpointSlices, Namespace: r.Namespace, Query: url.Values{"labelSelector": {discoveryv1.LabelServiceName + "=" + service}}}
	_, failure := List(ctx, c, endpoints, func(slice *discoveryv1.EndpointSlice) {
		for _, endpoint := range slice.Endpoints {
			for _, p := range slice.Ports {
				if ptr.Deref(endpoint.Conditions.Ready, true) && endpoint.TargetRef != nil && ptr.Deref(p.Name, "") == "http" {
					r.Name, port = endpoint.TargetRef.Name, ptr.Deref(p.Port, 0)
				}
			}
		}
	})
	if failure = cmp.Or(failure, c.admit(r)); failure != nil {
		return nil, failure
	} else if r.Name == "" {
		return nil, r.fail(model.Failed, "the Service has no ready pod")
	}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()
	content, err := waiters.Await(ctx, func() ([]byte, error) {
		t, err := c.openTunnel(ctx, r.build(c.rest).URL().String(), port)
		if err != nil {
			return nil, err
		}
		request := &http.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "http", Host: service, Path: file.Path}, Close: true}
		if err := request.Write(t.data); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(bufio.NewReader(t.data), request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return ReadDownload(response)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, r.fail(model.NotFound, "it is not served")
	case err != nil:
		return nil, r.fail(model.Failed, err.Error())
	default:
		return content, nil
	}
}

// ReadDownload returns the body of a success, and fs.ErrNotExist for a file that is not there.
func ReadDownload(response *http.Response) ([]byte, error) {
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	case http.StatusNotFound:
		return nil, fs.ErrNotExist
	default:
		return nil, fmt.Errorf("the answer was %s", response.Status)
	}
}
