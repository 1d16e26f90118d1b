package link

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

// newProxy forwards to the API server. Only a request that bears token gets
// upstream's identity: the link must not lend it to everyone on the machine.
func newProxy(upstream *rest.Config, token string) (http.Handler, error) {
	owner, err := newForwarder(upstream)
	if err != nil {
		return nil, err
	}
	others, err := newForwarder(rest.AnonymousClientConfig(upstream))
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if bearerToken(r) != token {
			others.ServeHTTP(w, r)
			return
		}
		r.Header.Del("Authorization")
		owner.ServeHTTP(w, r)
	}), nil
}

func newForwarder(config *rest.Config) (http.Handler, error) {
	plain, err := newReverseProxy(config)
	if err != nil {
		return nil, err
	}
	// Only HTTP/1.1 can upgrade a connection.
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"}
	upgrading, err := newReverseProxy(config)
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isUpgrade(r) {
			upgrading.ServeHTTP(w, r)
		} else {
			plain.ServeHTTP(w, r)
		}
	}), nil
}

func newReverseProxy(config *rest.Config) (*httputil.ReverseProxy, error) {
	target, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's address: %w", err)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("preparing to reach the API server: %w", err)
	}
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}, nil
}

func withVersion(upstream http.Handler, gitVersion string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/version" {
			writeJSON(w, http.StatusOK, version.Info{GitVersion: gitVersion})
			return
		}
		upstream.ServeHTTP(w, r)
	})
}
