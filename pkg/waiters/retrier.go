package waiters

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	maxAttempts  = 5
	firstBackoff = 25 * time.Millisecond
)

// Attempt is how one try of a request went.
type Attempt struct {
	// Failed is set if another try could go better.
	Failed bool
	// RetryAfter is how long the server asked to be left alone.
	RetryAfter time.Duration
}

// Retrier repeats requests that fail. It is safe for concurrent use, and must not be copied.
type Retrier struct {
	// Timeout bounds a try. After one that used it up, there is one more with twice as long.
	Timeout time.Duration
	// Clock defaults to the real one.
	Clock clock.Clock

	mu        sync.Mutex
	notBefore map[string]time.Time
}

// Do calls try until it succeeds, has failed five times, or ctx ends. The whole of
// a RetryAfter is waited out, also by later calls with the same key, so try may
// not be called at all.
func (r *Retrier) Do(ctx context.Context, key string, try func(timeout time.Duration) Attempt) {
	c, timeout := orRealClock(r.Clock), r.Timeout
	var backoff time.Duration
	for range maxAttempts {
		if !sleep(ctx, c, max(backoff, r.heldUntil(key, time.Time{}).Sub(c.Now()))) {
			return
		}
		began := c.Now()
		attempt := try(timeout)
		if !attempt.Failed {
			return
		}
		if attempt.RetryAfter > 0 {
			r.heldUntil(key, c.Now().Add(attempt.RetryAfter))
		}
		if c.Since(began) >= timeout {
			if timeout > r.Timeout {
				return
			}
			timeout *= 2
		}
		backoff = max(firstBackoff, 2*backoff)
	}
}

// heldUntil extends a key's hold to at least a time, and returns its end.
func (r *Retrier) heldUntil(key string, atLeast time.Time) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if atLeast.After(r.notBefore[key]) {
		if r.notBefore == nil {
			r.notBefore = map[string]time.Time{}
		}
		r.notBefore[key] = atLeast
	}
	return r.notBefore[key]
}
