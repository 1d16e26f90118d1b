package build

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
)

// Key stands for the inputs of some work.
type Key [sha256.Size]byte

// KeyOf is for plain data, of which only the exported fields count.
func KeyOf(inputs ...any) Key {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(inputs); err != nil {
		panic(err)
	}
	return Key(hash.Sum(nil))
}

// Memo does each piece of work once. Of its errors it keeps only a limit, which would be reached again.
type Memo[T any] struct{ entries sync.Map }

type memoEntry[T any] struct {
	// lock is a channel, so that a wait for it can be cancelled.
	lock  chan struct{}
	done  bool
	value T
	err   error
}

// Get returns the outcome of the work for a key.
func (m *Memo[T]) Get(ctx context.Context, id Key, work func() (T, error)) (value T, err error) {
	stored, _ := m.entries.LoadOrStore(id, &memoEntry[T]{lock: make(chan struct{}, 1)})
	e := stored.(*memoEntry[T])
	select {
	case e.lock <- struct{}{}:
		defer func() { <-e.lock }()
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
	if !e.done {
		e.value, e.err = work()
		e.done = e.err == nil || errors.Is(e.err, sandbox.ErrLimit)
	}
	if e.err != nil {
		return value, e.err
	}
	return e.value, nil
}
