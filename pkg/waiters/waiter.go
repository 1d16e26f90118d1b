package waiters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

const (
	defaultInterval       = time.Second
	defaultRequestTimeout = 10 * time.Second
)

// ErrNoObjects is returned for an empty set, which more often means a wrong
// selector than nothing to wait for.
var ErrNoObjects = errors.New("no objects to wait for")

// Waiter waits for objects to become Current. Only Client is required.
type Waiter struct {
	// Client reads the objects. If it may not list them, it gets each by name.
	Client dynamic.Interface
	// Interval is the pause between rounds. The default is one second.
	Interval time.Duration
	// RequestTimeout bounds each read. The default is ten seconds.
	RequestTimeout time.Duration
	// Progress, if set, receives the results of each round.
	Progress func([]Result)
}

// Wait blocks until all objects are Current in one round, or until ctx ends. It
// returns the last round's results in the order of objects. If ctx ended, the
// error wraps the context's and names each object that was not Current.
//
// A Failed object is waited for like any other, because it can recover.
func (w Waiter) Wait(ctx context.Context, objects ...Object) ([]Result, error) {
	if len(objects) == 0 {
		return nil, ErrNoObjects
	}
	round := &objectReader{Waiter: w, objects: objects}
	err := Poller{Timeout: NoTimeout, Interval: cmp.Or(w.Interval, defaultInterval)}.Poll(ctx, round)
	last := round.last
	switch {
	case err == nil:
		return last, nil
	case last == nil:
		return nil, fmt.Errorf("no object was read: %w", err)
	default:
		return last, fmt.Errorf("%s: %w", strings.Join(describeUnready(last), "; "), err)
	}
}

func describeUnready(results []Result) []string {
	var unready []string
	for _, r := range results {
		if r.Status != status.CurrentStatus {
			unready = append(unready, fmt.Sprintf("%s is %s (%s)", r.Object, r.Status, r.Message))
		}
	}
	return unready
}
