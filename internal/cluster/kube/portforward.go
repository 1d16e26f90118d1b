package kube

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	tunneling "k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
	spdystream "k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// answerTimeout is well above the one second that the kubelet allows a probe.
const answerTimeout = 2500 * time.Millisecond

// The upgraders report a denial that is not the API server's own only as text.
var denied = regexp.MustCompile(`(?i)forbidden`)

// probeByPortForward speaks HTTP over the tunnel's stream, so it opens no local port.
func (c *Client) probeByPortForward(ctx context.Context, pod *model.Pod, probe model.Probe) probeResult {
	r := Request{Rule: access.CreatePortForward, Namespace: pod.Namespace, Name: pod.Name}
	ctx, closeTunnel := context.WithCancel(ctx)
	defer closeTunnel()

	opening, cancel := c.WithRequestTimeout(ctx)
	defer cancel()
	t, err := waiters.Await(opening, func() (*tunnel, error) { return c.openTunnel(ctx, r.build(c.rest).URL().String(), probe.Port) })
	switch {
	case err != nil && (apierrors.IsForbidden(err) || denied.MatchString(err.Error())):
		return probeResult{Err: r.fail(model.Forbidden, err.Error())}
	case err != nil:
		return probeResult{Err: r.classifyTransport(err)}
	}

	answering, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	answer, err := waiters.Await(answering, func() (model.Answer, error) { return t.get(probe) })
	if err != nil && answering.Err() != nil && ctx.Err() == nil {
		// The node acknowledged the stream a moment ago, so the silence is the pod's.
		answer, err = model.Answer{Problem: "no answer"}, nil
	}
	if err != nil {
		return probeResult{Err: r.fail(model.Failed, err.Error())}
	}
	answer.Via = viaPortForward
	return model.ReadOf(answer, nil)
}

type tunnel struct{ data, errors httpstream.Stream }

// openTunnel returns a tunnel that closes when ctx ends.
func (c *Client) openTunnel(ctx context.Context, url string, port int32) (*tunnel, error) {
	connection, err := c.dialWebSocket(ctx, url)
	if httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) {
		connection, err = c.dialSPDY(ctx, url)
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })

	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(headers)
	}
	var t tunnel
	if t.errors, err = open(corev1.StreamTypeError); err != nil {
		return nil, err
	}
	_ = t.errors.Close() // Only our half: the node still writes to it.
	t.data, err = open(corev1.StreamTypeData)
	return &t, err
}

// dialWebSocket is client-go's tunneling dialer with a context, which that one lacks.
func (c *Client) dialWebSocket(ctx context.Context, url string) (httpstream.Connection, error) {
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	c.link.sent.Add(1)
	socket, err := websocket.Negotiate(transport, holder, request, tunneling.WebsocketsSPDYTunnelingPortForwardV1)
	if err != nil {
		return nil, err
	}
	return spdystream.NewClientConnection(portforward.NewTunnelingConnection("client", socket))
}

func (c *Client) dialSPDY(ctx context.Context, url string) (httpstream.Connection, error) {
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	c.link.sent.Add(1)
	client := &http.Client{Transport: transport, CheckRedirect: refuseRedirect}
	connection, _, err := spdy.NegotiateStreaming(upgrader, client, request, portforward.PortForwardProtocolV1Name)
	return connection, err
}

func (t *tunnel) get(probe model.Probe) (model.Answer, error) {
	var stream io.ReadWriter = t.data
	if probe.HTTPS {
		conn, ok := t.data.(net.Conn)
		if !ok {
			return model.Answer{}, errors.New("the tunnel cannot carry TLS")
		}
		// Like the kubelet, which has no authority to check a pod's certificate against.
		stream = tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	}
	request := &http.Request{Method: http.MethodGet, URL: probeURL(probe), Header: probe.Headers, Host: probe.Headers.Get("Host"), Close: true}
	err := request.Write(stream)
	if err == nil {
		var response *http.Response
		if response, err = http.ReadResponse(bufio.NewReader(io.LimitReader(stream, maxProbeBytes)), request); err == nil {
			defer response.Body.Close()
			return model.Answer{Code: response.StatusCode}, nil
		}
	}
	reason, _ := io.ReadAll(io.LimitReader(t.errors, maxProbeBytes))
	if strings.Contains(strings.ToLower(string(reason)), "connection refused") {
		return model.Answer{Problem: "connection refused"}, nil
	}
	return model.Answer{}, fmt.Errorf("the tunnel closed: %w %s", err, reason)
}
