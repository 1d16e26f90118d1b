package kube

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

// maxReplyBytes bounds one object, or one page of a list.
const maxReplyBytes = 64 << 20

// link is the transport. It keeps what client-go drops of a reply.
type link struct {
	next http.RoundTripper
	sent atomic.Int64
	// latency is a moving average of the time that a read takes on an open connection.
	latency atomic.Int64

	dialing    atomic.Bool
	connected  chan struct{}
	markDialed func()
}

func newLink() *link {
	connected := make(chan struct{})
	return &link{connected: connected, markDialed: sync.OnceFunc(func() { close(connected) })}
}

type reply struct {
	// keepBytes, if set, cuts the body short instead of refusing a long one.
	keepBytes int64
	// code is zero if no reply came.
	code   int
	header http.Header
	result rest.Result
}

type replyKey struct{}

func withReply(ctx context.Context, into *reply) context.Context {
	return context.WithValue(ctx, replyKey{}, into)
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	// The first request dials alone, so that the rest share its connection
	// instead of each paying for a TLS handshake.
	first := l.dialing.CompareAndSwap(false, true)
	if first {
		defer l.markDialed()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { l.markDialed() }}
		request = request.WithContext(httptrace.WithClientTrace(request.Context(), trace))
	} else {
		<-l.connected
	}
	l.sent.Add(1)
	began := time.Now()
	response, err := l.next.RoundTrip(request)
	answer, wanted := request.Context().Value(replyKey{}).(*reply)
	if err != nil || !wanted {
		return response, err
	}
	if !first {
		l.latency.Store((l.latency.Load() + int64(time.Since(began))) / 2)
	}
	answer.code, answer.header = response.StatusCode, response.Header
	if answer.keepBytes > 0 {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, answer.keepBytes), response.Body}
	} else {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, nil
}

func (a *reply) retryAfter() time.Duration {
	if a == nil {
		return 0
	}
	value := a.header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32)
	return time.Duration(seconds) * time.Second
}
