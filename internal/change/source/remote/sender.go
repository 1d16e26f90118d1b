package remote

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	maxAttempts = 3
	maxPause    = 3 * time.Second
)

// sender makes every request. Redirects and token realms come through it one by one, so each meets the guard.
type sender struct {
	guard    *guard
	proxy    func(*http.Request) (*url.URL, error)
	patience time.Duration
	pause    time.Duration
	// tls serves hosts for which the user has no settings.
	tls *tls.Config

	pools sync.Map // from pool to *http.Transport
	down  sync.Map // from a host and port to why it is not asked again
	// busy has the endpoints for which trying again has not helped.
	busy sync.Map
}

// pool keeps connections apart that were made on different terms.
type pool struct {
	// checked is the new host that they go to, if any.
	checked endpoint
	tls     *tls.Config
}

func newSender(g *guard) *sender {
	return &sender{guard: g, proxy: http.ProxyFromEnvironment, patience: defaultPatience, pause: 250 * time.Millisecond}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (s *sender) RoundTrip(req *http.Request) (*http.Response, error) { return s.send(req, s.tls) }

func (s *sender) send(req *http.Request, config *tls.Config) (*http.Response, error) {
	to := endpointOf(req.URL)
	transport, err := s.transportFor(req, to, config)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", "kubectl-fluxverify")
	req.Header.Del("Referer") // After a redirect, it would pass a query on.
	for attempt := 1; ; attempt++ {
		if err, down := s.down.Load(to.address()); down {
			return nil, err.(error)
		}
		resp, err := s.attempt(req, to, transport)
		pause, again := s.pauseAfter(resp, err)
		if _, busy := s.busy.Load(to); !again || busy || req.Body != nil {
			return resp, err
		}
		if attempt == maxAttempts || pause > maxPause {
			s.busy.Store(to, true)
			return resp, err
		}
		if err == nil {
			_ = resp.Body.Close()
		}
		select {
		case <-time.After(pause):
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
	}
}

func (s *sender) transportFor(req *http.Request, to endpoint, config *tls.Config) (*http.Transport, error) {
	known, err := s.guard.admit(to)
	if err != nil {
		return nil, err
	}
	key := pool{tls: config}
	if !known {
		if proxy, err := s.proxy(req); proxy == nil && err == nil {
			key.checked = to
		} else if _, err := s.guard.publicAddresses(req.Context(), to); err != nil {
			// It is the proxy that is dialled, so the name can only be checked beforehand.
			return nil, err
		}
	}
	dialer := &net.Dialer{Timeout: 2 * s.patience}
	if key.checked == to {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			dialled, _ := netip.ParseAddrPort(address) // What cannot be parsed is not public.
			return s.guard.checkAddress(to, dialled.Addr())
		}
	}
	transport, _ := s.pools.LoadOrStore(key, &http.Transport{
		Proxy: s.proxy, DialContext: dialer.DialContext, TLSClientConfig: config.Clone(), TLSHandshakeTimeout: 2 * s.patience,
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 1 << 20,
	})
	return transport.(*http.Transport), nil
}

// errDropped marks a connection that was made and then lost, which is worth another attempt.
var errDropped = errors.New("the connection was dropped")

func (s *sender) attempt(req *http.Request, to endpoint, transport *http.Transport) (*http.Response, error) {
	x := s.watch(req.Context(), to)
	resp, err := transport.RoundTrip(req.WithContext(x.ctx))
	if err != nil {
		defer x.stop()
		if err := x.interruption(); err != nil {
			return nil, err
		}
		described := connectionError(to, err)
		op, isOp := errors.AsType[*net.OpError](err)
		switch _, refused := errors.AsType[refusal](err); {
		case refused:
		case isOp && (op.Op == "dial" || op.Op == "proxyconnect"):
			s.down.Store(to.address(), described)
		case isOp && op.Op == "read", errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.Join(described, errDropped)
		}
		return nil, described
	}
	x.extend()
	x.body, resp.Body = resp.Body, x
	if resp.ContentLength > x.limit {
		_ = x.Close()
		return nil, x.tooLarge()
	}
	return resp, nil
}

// pauseAfter reports whether a failure may pass, and how long to give it.
func (s *sender) pauseAfter(resp *http.Response, err error) (time.Duration, bool) {
	if err != nil {
		return s.pause, errors.Is(err, errDropped)
	}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32)
		return max(s.pause, time.Duration(seconds)*time.Second), true
	}
	return 0, false
}
