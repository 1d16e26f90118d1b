package waiters

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Each calls f on all items, at most limit at a time, and returns the results in
// order. A panic in f is repeated in the caller, where it can be recovered.
func Each[In, Out any](limit int, items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error { return recovering(func() { results[i] = f(item) }) })
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
	return results
}

// Await runs f, and abandons it when ctx ends. It is for calls that can ignore
// their context, as a transport does while a login plugin runs.
func Await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var (
		value T
		err   error
	)
	done := make(chan error, 1)
	go func() { done <- recovering(func() { value, err = f() }) }()
	select {
	case panicked := <-done:
		if panicked != nil {
			panic(panicked)
		}
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}

func recovering(f func()) (panicked error) {
	defer func() {
		if r := recover(); r != nil {
			panicked = fmt.Errorf("%v\n\n%s", r, debug.Stack())
		}
	}()
	f()
	return nil
}
