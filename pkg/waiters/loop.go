package waiters

import (
	"context"
	"time"

	"k8s.io/utils/clock"
)

// A Round reads once. It reports that the wait is over, or how long to pause
// before the next round.
type Round func(ctx context.Context) (pause time.Duration, done bool)

// Loop runs rounds, one at a time, until one is done. If ctx ends first, it
// returns the context's error.
func Loop(ctx context.Context, round Round) error { return loop(ctx, clock.RealClock{}, round) }

func loop(ctx context.Context, c clock.Clock, round Round) error {
	for ctx.Err() == nil {
		pause, done := round(ctx)
		if done {
			return nil
		}
		sleep(ctx, c, pause)
	}
	return ctx.Err()
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, c clock.Clock, d time.Duration) bool {
	if d > 0 {
		select {
		case <-c.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func orRealClock(c clock.Clock) clock.Clock {
	if c == nil {
		return clock.RealClock{}
	}
	return c
}
