package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// defaultPatience is how long a host may take to answer, and then for each stride of the answer's body.
	defaultPatience = 15 * time.Second
	stride          = 64 << 10
	// maxWaits times the patience is how long a whole answer may take.
	maxWaits = 8

	// maxDocumentSize is the limit of an answer, unless its request has another.
	maxDocumentSize = 16 << 20
)

type sizeLimitKey struct{}

// withSizeLimit sets the limit of the answers to requests that have the context.
func withSizeLimit(ctx context.Context, limit int64) context.Context {
	return context.WithValue(ctx, sizeLimitKey{}, limit)
}

// exchange ends a request whose answer is too slow or too large. It stands in for the answer's body.
type exchange struct {
	sender   *sender
	to       endpoint
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	deadline time.Time

	body        io.ReadCloser
	read, limit int64
}

var errStalled = errors.New("stalled")

func (s *sender) watch(ctx context.Context, to endpoint) *exchange {
	x := &exchange{sender: s, to: to, deadline: time.Now().Add(maxWaits * s.patience), limit: maxDocumentSize}
	if limit, ok := ctx.Value(sizeLimitKey{}).(int64); ok {
		x.limit = limit
	}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.watchdog = time.AfterFunc(s.patience, func() { x.cancel(errStalled) })
	return x
}

func (x *exchange) extend() { x.watchdog.Reset(min(x.sender.patience, time.Until(x.deadline))) }

func (x *exchange) stop() {
	x.watchdog.Stop()
	x.cancel(nil)
}

// interruption returns why we ended the request, if we did. Only a wait that was cut short counts
// against a host: the watchdog also fires for an answer that a library has left open.
func (x *exchange) interruption() error {
	if !errors.Is(context.Cause(x.ctx), errStalled) {
		return x.ctx.Err()
	}
	err := hostError{x.to.String(), "has stalled, or is too slow", tryLater}
	x.sender.down.Store(x.to.address(), err)
	return err
}

func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	before := x.read
	if x.read += int64(n); x.read/stride > before/stride {
		x.extend()
	}
	switch {
	case x.read > x.limit:
		return n, x.tooLarge()
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case x.ctx.Err() != nil:
		return n, x.interruption()
	default:
		return n, hostError{x.to.String(), "broke off its answer: " + cause(err), tryLater}
	}
}

func (x *exchange) Close() error {
	defer x.stop()
	return x.body.Close()
}

func (x *exchange) tooLarge() error {
	return hostError{x.to.String(), fmt.Sprintf("sends more than the limit of %d MiB", x.limit>>20), "pass --fetch=false to go without it"}
}
