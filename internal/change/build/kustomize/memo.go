package kustomize

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
)

// key stands for the inputs of some work.
type key [sha256.Size]byte

// keyOf is for plain data, of which only the exported fields count.
func keyOf(inputs ...any) key {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(inputs); err != nil {
		panic(err)
	}
	return key(hash.Sum(nil))
}

// memo does each piece of work once. Of its errors it keeps only a limit, which would be reached again.
type memo[T any] struct{ entries sync.Map }

type memoEntry[T any] struct {
	// lock is a channel, so that a wait for it can be cancelled.
	lock  chan struct{}
	done  bool
	value T
	err   error
}

func (m *memo[T]) get(ctx context.Context, id key, work func() (T, error)) (value T, err error) {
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
