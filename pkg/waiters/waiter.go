package waiters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

const (
	defaultInterval       = time.Second
	defaultRequestTimeout = 10 * time.Second
	maxRequestsInFlight   = 32
)

// ErrNoObjects is returned for an empty set, which more often means a wrong
// selector than nothing to wait for.
var ErrNoObjects = errors.New("no objects to wait for")

// Waiter waits for objects to become Current. Only Client is required.
type Waiter struct {
	// Client reads the objects. client-go allows 5 requests a second unless its
	// config says otherwise, so raise QPS for a large set.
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
	var last []Result
	err := Loop(ctx, func(ctx context.Context) (time.Duration, bool) {
		results := w.readAll(ctx, objects)
		done := len(describeUnready(results)) == 0
		// A round that the deadline cut short says less than the one before it.
		if done || last == nil || ctx.Err() == nil {
			last = results
			if w.Progress != nil {
				w.Progress(results)
			}
		}
		return cmp.Or(w.Interval, defaultInterval), done
	})
	switch {
	case err == nil:
		return last, nil
	case last == nil:
		return nil, fmt.Errorf("no object was read: %w", err)
	default:
		return last, fmt.Errorf("%s: %w", strings.Join(describeUnready(last), "; "), err)
	}
}

func (w Waiter) readAll(ctx context.Context, objects []Object) []Result {
	results := make([]Result, len(objects))
	var reads errgroup.Group
	reads.SetLimit(maxRequestsInFlight)
	for i, object := range objects {
		reads.Go(func() error {
			results[i] = w.read(ctx, object)
			return nil
		})
	}
	_ = reads.Wait() // Each failure is in its Result.
	return results
}

func (w Waiter) read(ctx context.Context, object Object) Result {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(w.RequestTimeout, defaultRequestTimeout))
	defer cancel()

	live, err := w.Client.Resource(object.Resource).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Result{Object: object, Status: status.NotFoundStatus, Message: err.Error()}
	}
	if err != nil {
		return Result{Object: object, Status: status.UnknownStatus, Message: err.Error()}
	}
	computed, err := Compute(live)
	if err != nil {
		return Result{Object: object, Status: status.UnknownStatus, Message: err.Error()}
	}
	return Result{Object: object, Status: computed.Status, Message: computed.Message}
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
