// Package link stands between a client and an API server. It logs every
// request, and makes the way as slow or as faulty as a test asks.
package link

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Options describe the way to the API server. The zero value is a perfect one.
type Options struct {
	// RoundTrip is added below TLS, so handshakes and upgraded streams pay it too.
	RoundTrip time.Duration
	// PathPrefix, such as "/k8s/clusters/c-1", starts every URL, as behind a gateway.
	PathPrefix string
	// Version, if set, is the Kubernetes that the API server is said to be.
	Version string
	// Rules are the faults to begin with.
	Rules []Rule
}

// A Rule applies Fault to the requests that Match.
type Rule struct {
	Match Matcher
	Fault Fault
}

// Link is a running proxy on loopback.
type Link struct {
	server   *httptest.Server
	delay    net.Listener
	upstream http.Handler
	config   rest.Config

	mu       sync.Mutex
	rules    []Rule
	requests []Request
}

// Start opens a link to the API server that upstream describes.
func Start(upstream *rest.Config, options Options) (*Link, error) {
	token := rand.Text()
	proxy, err := newProxy(upstream, token)
	if err != nil {
		return nil, err
	}
	if options.Version != "" {
		proxy = withVersion(proxy, options.Version)
	}
	l := &Link{upstream: proxy, rules: options.Rules}

	l.server = httptest.NewUnstartedServer(http.StripPrefix(options.PathPrefix, http.HandlerFunc(l.serve)))
	l.server.Config.ErrorLog = log.New(io.Discard, "", 0) // broken connections are the point
	l.server.EnableHTTP2 = true
	l.server.TLS = &tls.Config{
		NextProtos:       []string{"h2", "http/1.1"},
		CurvePreferences: []tls.CurveID{tls.X25519}, // the default, ML-KEM, is slow under the race detector
	}
	l.server.StartTLS()

	address := l.server.Listener.Addr().String()
	if options.RoundTrip > 0 {
		if l.delay, err = Delay(address, options.RoundTrip); err != nil {
			l.server.Close()
			return nil, err
		}
		address = l.delay.Addr().String()
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.server.Certificate().Raw})
	l.config = rest.Config{
		Host:            "https://" + address + options.PathPrefix,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: authority},
	}
	return l, nil
}

// Config reaches the API server through the link, as the user that Start was
// given. Any other token in its place goes to the API server unchanged.
func (l *Link) Config() *rest.Config {
	return rest.CopyConfig(&l.config)
}

// SetRules replaces the rules for all later requests.
func (l *Link) SetRules(rules ...Rule) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rules = rules
}

// Requests returns the requests so far that match, in the order of their arrival.
func (l *Link) Requests(match Matcher) []Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.requests), func(r Request) bool { return !match(r) })
}

// Close stops the link. From then on its address refuses connections.
func (l *Link) Close() {
	if l.delay != nil {
		l.delay.Close()
	}
	l.server.CloseClientConnections()
	l.server.Close()
}

// serve passes the request through the fault of every rule that matches, first rule first.
func (l *Link) serve(w http.ResponseWriter, r *http.Request) {
	request := parseRequest(r)
	handler := l.upstream

	l.mu.Lock()
	for _, rule := range slices.Backward(l.rules) {
		if rule.Match(request) {
			handler, request.Faulted = rule.Fault(handler), true
		}
	}
	l.requests = append(l.requests, request)
	l.mu.Unlock()

	handler.ServeHTTP(w, r)
}
