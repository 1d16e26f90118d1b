// Package once answers each question once, however many ask it and whenever they do.
package once

import (
	"context"
	"errors"
	"sync"
)

// ErrAskAgain matches an error that is not remembered, as the answer may yet change.
var ErrAskAgain = errors.New("ask again")

// Map remembers a result for each key. Its zero value is ready, and it is safe for concurrent use.
type Map[K comparable, V any] struct{ results sync.Map }

type result[V any] struct {
	turn  chan struct{}
	known bool
	value V
	err   error
}

// Get returns the result of a key, for which it calls find if nobody has.
func (m *Map[K, V]) Get(key K, find func() (V, error)) (V, error) {
	return m.Do(context.Background(), key, find)
}

// Do is Get for a caller that may give up, which leaves the question to the next.
func (m *Map[K, V]) Do(ctx context.Context, key K, find func() (V, error)) (V, error) {
	return m.DoKeeping(ctx, key, find, func(err error) bool { return ctx.Err() == nil && !errors.Is(err, ErrAskAgain) })
}

// DoKeeping is Do with a choice of the errors that are remembered.
func (m *Map[K, V]) DoKeeping(ctx context.Context, key K, find func() (V, error), keep func(error) bool) (V, error) {
	stored, known := m.results.Load(key)
	if !known {
		stored, _ = m.results.LoadOrStore(key, &result[V]{turn: make(chan struct{}, 1)})
	}
	r := stored.(*result[V])
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		var none V
		return none, context.Cause(ctx)
	}
	if !r.known {
		r.value, r.err = find()
		r.known = r.err == nil || keep(r.err)
	}
	return r.value, r.err
}
