package waiters

import (
	"context"
	"time"
)

// A Round takes one look. It reports that the wait is over, or how long to
// pause before the next round.
type Round func(ctx context.Context) (pause time.Duration, done bool)

// Loop runs rounds, one at a time, until one is done. If ctx ends first, it
// returns the context's error.
func Loop(ctx context.Context, round Round) error {
	for ctx.Err() == nil {
		pause, done := round(ctx)
		if done {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
