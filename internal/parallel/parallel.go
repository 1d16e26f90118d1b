// Package parallel runs functions side by side and hands their panics to the
// caller. A panic that escapes a goroutine would exit with 2, which scripts
// would read as a verdict.
package parallel

import (
	"fmt"
	"runtime/debug"
)

// Start runs f in the background. The channel yields a function that returns
// f's result, or repeats its panic. It is fine never to receive.
func Start[T any](f func() T) <-chan func() T {
	done := make(chan func() T, 1)
	go func() {
		defer func() {
			if r := recover(); r != nil {
				message := fmt.Sprintf("%v\n\n%s", r, debug.Stack())
				done <- func() T { panic(message) }
			}
		}()
		result := f()
		done <- func() T { return result }
	}()
	return done
}

// Map calls f on all items at once, and returns the results in order.
func Map[In, Out any](items []In, f func(In) Out) []Out {
	pending := make([]<-chan func() Out, len(items))
	for i, item := range items {
		pending[i] = Start(func() Out { return f(item) })
	}
	results := make([]Out, len(items))
	for i, done := range pending {
		results[i] = (<-done)()
	}
	return results
}

// Do runs all tasks at once and waits for them.
func Do(tasks ...func()) {
	Map(tasks, func(task func()) struct{} {
		task()
		return struct{}{}
	})
}
