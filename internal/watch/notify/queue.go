package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const (
	maxQueued = 1000
	// The controller gives itself 15 s for an event.
	sendTimeout = 20 * time.Second
	// dispatchTime is how long a Provider may take, by default, over an event that the controller has accepted.
	dispatchTime             = 16 * time.Second
	firstBackoff, maxBackoff = time.Second, 30 * time.Second
)

// Queue sends notifications in order, each until it gets through, and never holds up its caller.
type Queue struct {
	send  Sender
	clock clock.Clock
	warn  func(error)
	added chan struct{}

	mu     sync.Mutex
	unsent []model.Notification

	// underWay is when each commit status was last sent. Only Run uses it, once that has begun.
	underWay map[status]time.Time
}

// status identifies a commit status, of which a Git provider keeps the last that it is given.
type status struct {
	source model.Ref
	commit string
}

// NewQueue takes a function that hears of each failure.
func NewQueue(send Sender, c clock.Clock, warn func(error)) *Queue {
	return &Queue{send: send, clock: c, warn: warn, added: make(chan struct{}, 1), underWay: map[status]time.Time{}}
}

// MayBeUnderWay tells of a status that may just have been sent, as before a restart. It must not be called beside Run.
func (q *Queue) MayBeUnderWay(source model.Ref, commit string) {
	q.underWay[status{source, commit}] = q.clock.Now()
}

// Add queues notifications. When the queue is full, the oldest give way.
func (q *Queue) Add(notifications ...model.Notification) {
	q.mu.Lock()
	q.unsent = append(q.unsent, notifications...)
	dropped := max(len(q.unsent)-maxQueued, 0)
	q.unsent = slices.Delete(q.unsent, 0, dropped)
	q.mu.Unlock()
	if dropped > 0 {
		q.warn(fmt.Errorf("dropped the oldest %d, as more than %d are waiting", dropped, maxQueued))
	}
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// Unsent returns what has yet to get through.
func (q *Queue) Unsent() []model.Notification {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.unsent)
}

// Run sends until ctx ends.
func (q *Queue) Run(ctx context.Context) {
	for backoff := firstBackoff; ctx.Err() == nil; {
		added, retry := q.added, (<-chan time.Time)(nil)
		if err := q.drain(ctx); err == nil {
			backoff = firstBackoff
		} else if ctx.Err() == nil {
			q.warn(err)
			added, retry, backoff = nil, q.clock.After(backoff), min(2*backoff, maxBackoff)
		}
		select {
		case <-added:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (q *Queue) drain(ctx context.Context) error {
	for _, n := range q.Unsent() {
		event, err := json.Marshal(newEvent(n))
		if err != nil {
			return err
		}
		if err := q.awaitEarlier(ctx, n); err != nil {
			return err
		}
		try, cancel := context.WithTimeout(ctx, sendTimeout)
		err = q.send(try, event)
		if cancel(); err != nil {
			return err
		}
		if setsStatus(n) {
			q.MayBeUnderWay(n.Source, n.Commit)
		}
		q.mu.Lock()
		q.unsent = slices.DeleteFunc(q.unsent, func(other model.Notification) bool { return other == n })
		q.mu.Unlock()
	}
	return nil
}

// awaitEarlier keeps a status from overtaking the one that it replaces. The controller calls each Provider in the background.
func (q *Queue) awaitEarlier(ctx context.Context, n model.Notification) error {
	maps.DeleteFunc(q.underWay, func(_ status, sent time.Time) bool { return q.clock.Since(sent) >= dispatchTime })
	sent, found := q.underWay[status{n.Source, n.Commit}]
	if !found || !setsStatus(n) {
		return nil
	}
	select {
	case <-q.clock.After(dispatchTime - q.clock.Since(sent)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func setsStatus(n model.Notification) bool {
	return n.Commit != "" && (n.Verdict == string(verdict.Pass) || n.Verdict == string(verdict.Fail))
}
