package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
)

// Each request earns a pause, so that looks and readings together stay under one request a second.
const (
	lookPausePerRequest    = 2 * time.Second
	readingPausePerRequest = 3 * time.Second
	minReadingPause        = time.Minute
	// maxReadingCost keeps a recheck that turned into a long wait from putting off the next for hours.
	maxReadingCost   = 200
	usualReadingCost = 50
	// firstRecheckPause doubles, as a mend is likeliest soon after a failure.
	firstRecheckPause = 15 * time.Second
	errorPause        = 5 * time.Second
)

// watcher decides when to judge. What a verdict means for later ones is the ledger's matter.
type watcher struct {
	options WatchOptions
	cluster watched
	clock   clock.Clock
	ledger  *watch.Ledger
	// queue is nil without Notify.
	queue *notify.Queue

	// id is nil until the cluster has answered.
	id *model.ClusterID
	// lookAt and readAt are when the next look for a change, and the next reading without one, are due.
	lookAt, readAt time.Time
	recheckPause   time.Duration
	// readingCost is the requests of the last reading without a change.
	readingCost int64
	unsaved     bool
}

// fatalError ends a watch.
type fatalError struct{ error }

func newWatcher(cluster watched, options WatchOptions, c clock.Clock) *watcher {
	var saved *model.Baseline
	if options.Baseline != nil {
		saved = &options.Baseline.file.Clusters[0]
	}
	return &watcher{options: options, cluster: cluster, clock: c, ledger: watch.NewLedger(saved), recheckPause: firstRecheckPause, readingCost: usualReadingCost}
}

// round returns the pause before the next, or the error that ends the watch.
func (w *watcher) round(ctx context.Context) (time.Duration, error) {
	err := w.step(ctx)
	w.save()
	switch fatal, isFatal := errors.AsType[fatalError](err); {
	case isFatal:
		return 0, fatal.error
	case err != nil && ctx.Err() == nil:
		w.warn(OperationRead, err)
		return errorPause, nil
	default:
		return w.lookAt.Sub(w.clock.Now()), nil
	}
}

func (w *watcher) step(ctx context.Context) error {
	if w.id == nil {
		if err := w.connect(ctx); err != nil {
			return err
		}
	}
	if w.ledger.Before == nil {
		return w.judgeFirst(ctx)
	}
	switch _, _, err := w.look(ctx, false); {
	case err != nil:
		return err
	case len(w.ledger.Open) > 0:
		return w.judgeChange(ctx)
	case !w.clock.Now().Before(w.readAt):
		sent := w.cluster.Sent()
		err := w.recheck(ctx)
		w.readingCost = min(w.cluster.Sent()-sent, maxReadingCost)
		w.scheduleReading()
		return err
	default:
		return nil
	}
}

// connect finds what no waiting mends: the state of another cluster, or a role that is too small.
func (w *watcher) connect(ctx context.Context) error {
	id, err := w.cluster.Identify(ctx)
	if err != nil {
		return err
	}
	if w.options.Baseline != nil {
		if _, err := w.options.Baseline.file.Find(id); err != nil {
			return fatalError{fmt.Errorf("cannot use the state: %w", err)}
		}
	}
	if _, _, err = w.look(ctx, true); apierrors.IsForbidden(err) {
		return fatalError{fmt.Errorf("%w; %s rbac --managed prints the roles that a watch needs", err, cmp.Or(w.options.Caller.Program, defaultProgram))}
	}
	if err == nil {
		// The ledger has all of it now, and keeps only the latest.
		w.id, w.options.Baseline = &id, nil
	}
	return err
}

// look reports whether there is a new revision.
func (w *watcher) look(ctx context.Context, whole bool) (_ *model.Survey, changed bool, _ error) {
	sent := w.cluster.Sent()
	survey, err := w.cluster.Survey(ctx, whole)
	if err != nil {
		return nil, false, err
	}
	if whole {
		w.ledger.Forget(survey)
	} else {
		w.lookAt = w.clock.Now().Add(cmp.Or(w.options.Interval, time.Duration(w.cluster.Sent()-sent)*lookPausePerRequest))
	}
	changed = w.ledger.Notice(survey)
	w.unsaved = w.unsaved || changed
	w.save()
	w.tellStatus()
	return survey, changed, nil
}

func (w *watcher) scheduleReading() {
	pause := max(minReadingPause, time.Duration(w.readingCost)*readingPausePerRequest)
	if len(w.ledger.Unmet) > 0 {
		pause = min(pause, w.recheckPause)
		w.recheckPause = 2 * pause
	}
	w.readAt = w.clock.Now().Add(pause)
}

func (w *watcher) save() {
	if w.queue != nil {
		unsent := w.queue.Unsent()
		w.unsaved, w.ledger.Unsent = w.unsaved || !slices.Equal(unsent, w.ledger.Unsent), unsent
	}
	if !w.unsaved || w.options.Save == nil || w.ledger.Before == nil {
		return
	}
	err := w.options.Save(&Baseline{file: baseline.File{Clusters: []model.Baseline{w.ledger.Baseline()}}})
	if w.unsaved = err != nil; err != nil {
		w.warn(OperationSave, err)
	}
}

func (w *watcher) tellStatus() {
	if w.options.Status == nil {
		return
	}
	status := WatchStatus{Verdict: Verdict(w.ledger.Verdict), Faults: map[string]int{}, Unsent: len(w.ledger.Unsent)}
	for _, fault := range distinct(w.ledger.Faults) {
		status.Faults[fault.Code]++
	}
	w.options.Status(status)
}

func (w *watcher) warn(operation Operation, err error) {
	if w.options.Warn != nil {
		w.options.Warn(operation, err)
	}
}
