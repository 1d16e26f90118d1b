package node

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// kubeletAPI is the part of the kubelet's API behind pods/log and pods/portforward.
func (n *Node) kubeletAPI() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/containerLogs/{namespace}/{pod}/{container}", n.withPod(serveLog))
	mux.Handle("/portForward/{namespace}/{pod}", n.withPod(n.servePortForward))
	return mux
}

func (n *Node) withPod(serve func(http.ResponseWriter, *http.Request, *pod)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pods := n.runningPods()
		i := slices.IndexFunc(pods, func(p *pod) bool {
			return p.Namespace == r.PathValue("namespace") && p.Name == r.PathValue("pod")
		})
		if i < 0 {
			http.Error(w, "pod does not exist", http.StatusNotFound)
			return
		}
		serve(w, r, pods[i])
	}
}

// serveLog ignores tailLines and limitBytes, which leaves the client to its own limits.
func serveLog(w http.ResponseWriter, r *http.Request, p *pod) {
	var prefix string
	if r.URL.Query().Get("timestamps") == "true" {
		prefix = p.Status.StartTime.UTC().Format(time.RFC3339Nano) + " "
	}
	for line := range strings.Lines(p.program.Log) {
		_, _ = io.WriteString(w, prefix+line)
	}
}

func (n *Node) servePortForward(w http.ResponseWriter, r *http.Request, p *pod) {
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return // Handshake has answered
	}
	// A forwarded connection is two streams with one request ID, the error stream first.
	var errorStreams sync.Map
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			errorStreams.Store(id, stream)
			return nil
		}
		errorStream, found := errorStreams.LoadAndDelete(id)
		if !found {
			return fmt.Errorf("request %q has no error stream", id)
		}
		go func() {
			<-replied
			n.forward(p, stream, errorStream.(httpstream.Stream))
		}()
		return nil
	})
	if connection != nil {
		defer connection.Close()
		<-connection.CloseChan()
	}
}

func (n *Node) forward(p *pod, data, errors httpstream.Stream) {
	defer data.Close()
	defer errors.Close()
	port := data.Headers().Get(corev1.PortHeader)
	server, err := n.network.dial(net.JoinHostPort(p.Status.PodIP, port))
	if err != nil {
		fmt.Fprintf(errors, "error forwarding port %s to pod %s: %v", port, p.Name, err)
		return
	}
	splice(data, server)
}
