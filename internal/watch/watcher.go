// Package watch decides when to judge a cluster, against which "before", and whose each verdict is. The judging itself is an ordinary run.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/artifact"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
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

// The parts of a watch that can fail without ending it.
const (
	OperationRead   = "read"
	OperationFetch  = "fetch"
	OperationSave   = "save"
	OperationNotify = "notify"
)

// Cluster is a cluster, as a watcher sees it.
type Cluster interface {
	Identify(context.Context) (model.ClusterID, error)
	Survey(ctx context.Context, whole bool) (*model.Survey, error)
	// Judge is one run. It returns nil if ctx ends first.
	Judge(context.Context, Run) (*Judgement, error)
	// Sent counts the requests so far.
	Sent() int64
}

// Run is what a watcher asks of one run.
type Run struct {
	// Before is nil for the first run of a watch with no state.
	Before *model.Baseline
	// Revision, if set, must be delivered.
	Revision string
	// Changes is nil unless the files of some changed source are at hand. Partial is set unless those of all are.
	Changes map[model.Ref]artifact.Change
	Partial bool
	// Timeout is zero for a single reading.
	Timeout time.Duration
	// Progress, if set, is called after each reading that does not end the run. It may ask for that reading's judgement.
	Progress func(soFar func() *Judgement)
}

// Config is all that a watcher needs. Only State and Send may be nil.
type Config struct {
	Cluster Cluster
	Clock   clock.Clock
	// Namespace is Flux's, and Program what the user calls this one.
	Namespace, Program string
	// Interval is zero to space the looks for a change by what they cost.
	Timeout, StableFor, Interval time.Duration
	State                        *model.Baseline

	Fetch artifact.Fetch
	Send  notify.Sender
	Save  func(model.Baseline) error
	// Judging hears of the revisions that a judgement begins on.
	Judging func([]model.Revision)
	Status  func(Status)
	Warn    func(operation string, err error)
}

// Status is where a watch stands.
type Status struct {
	// Verdict and Faults are those of the last report.
	Verdict string
	Faults  []model.Fault
	// Broken are the root causes of all that did not work at ReadAt, whether or not a change brought them.
	Broken []model.Fault
	ReadAt time.Time
	Unsent int
}

// Watcher judges each change to one cluster.
type Watcher struct {
	Config
	ledger    *Ledger
	artifacts *artifact.Store
	// queue is nil without Send.
	queue *notify.Queue

	// id is nil until the cluster has answered.
	id *model.ClusterID
	// lookAt and readAt are when the next look for a change, and the next reading without one, are due.
	lookAt, readAt time.Time
	recheckPause   time.Duration
	// readingCost is the requests of the last reading without a change.
	readingCost int64
	unsaved     bool

	broken          sets.Set[model.Fault]
	brokenAt        time.Time
	artifactWarning string
}

// fatalError ends a watch.
type fatalError struct{ error }

// New makes no request.
func New(config Config) *Watcher {
	w := &Watcher{Config: config, ledger: NewLedger(config.State), recheckPause: firstRecheckPause, readingCost: usualReadingCost}
	w.artifacts, w.ledger.Outlines = artifact.NewStore(w.Fetch, w.Namespace, w.ledger.Outlines), nil
	if w.Send != nil {
		w.queue = notify.NewQueue(w.Send, w.Clock, func(err error) { w.Warn(OperationNotify, err) })
		for _, r := range w.ledger.Unmet {
			w.queue.MayBeUnderWay(r.Of, r.Commit)
		}
		for _, n := range w.ledger.Unsent {
			w.queue.MayBeUnderWay(n.Source, n.Commit)
		}
		w.queue.Add(w.ledger.Unsent...)
	}
	return w
}

// Run returns the cause of ctx, or the error that ended the watch.
func (w *Watcher) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var sending sync.WaitGroup
	if w.queue != nil {
		sending.Go(func() { w.queue.Run(ctx) })
	}
	_ = waiters.Loop(ctx, func(ctx context.Context) (time.Duration, bool) { // The cause says more than its error.
		pause, err := w.round(ctx)
		if err != nil {
			cancel(err)
		}
		return pause, false
	})
	cancel(nil)
	sending.Wait()
	w.save()
	return context.Cause(ctx)
}

// round returns the pause before the next, or the error that ends the watch.
func (w *Watcher) round(ctx context.Context) (time.Duration, error) {
	err := w.step(ctx)
	w.save()
	switch fatal, isFatal := errors.AsType[fatalError](err); {
	case isFatal:
		return 0, fatal.error
	case err != nil && ctx.Err() == nil:
		w.Warn(OperationRead, err)
		return errorPause, nil
	default:
		return w.lookAt.Sub(w.Clock.Now()), nil
	}
}

func (w *Watcher) step(ctx context.Context) error {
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
	case !w.Clock.Now().Before(w.readAt):
		sent := w.Cluster.Sent()
		err := w.recheck(ctx)
		w.readingCost = min(w.Cluster.Sent()-sent, maxReadingCost)
		w.scheduleReading()
		return err
	default:
		return nil
	}
}

// connect finds what no waiting mends: the state of another cluster, or a role that is too small.
func (w *Watcher) connect(ctx context.Context) error {
	id, err := w.Cluster.Identify(ctx)
	if err != nil {
		return err
	}
	if w.State != nil {
		if _, err := (&baseline.File{Clusters: []model.Baseline{*w.State}}).Find(id); err != nil {
			return fatalError{fmt.Errorf("cannot use the state: %w", err)}
		}
	}
	if _, _, err = w.look(ctx, true); apierrors.IsForbidden(err) {
		return fatalError{fmt.Errorf("%w; %s rbac --managed prints the roles that a watch needs", err, w.Program)}
	}
	if err == nil {
		// The ledger has all of it now, and keeps only the latest.
		w.id, w.State = &id, nil
	}
	return err
}

// look reports whether there is a new revision.
func (w *Watcher) look(ctx context.Context, whole bool) (_ *model.Survey, changed bool, _ error) {
	sent := w.Cluster.Sent()
	survey, err := w.Cluster.Survey(ctx, whole)
	if err != nil {
		return nil, false, err
	}
	if whole {
		w.ledger.Forget(survey)
	} else {
		w.lookAt = w.Clock.Now().Add(cmp.Or(w.Interval, time.Duration(w.Cluster.Sent()-sent)*lookPausePerRequest))
	}
	changed = w.ledger.Notice(survey)
	w.unsaved = w.unsaved || changed
	w.save()
	w.tellStatus()
	return survey, changed, nil
}

func (w *Watcher) scheduleReading() {
	pause := max(minReadingPause, time.Duration(w.readingCost)*readingPausePerRequest)
	if len(w.ledger.Unmet) > 0 {
		pause = min(pause, w.recheckPause)
		w.recheckPause = 2 * pause
	}
	w.readAt = w.Clock.Now().Add(pause)
}

func (w *Watcher) save() {
	if w.queue != nil {
		unsent := w.queue.Unsent()
		w.unsaved, w.ledger.Unsent = w.unsaved || !slices.Equal(unsent, w.ledger.Unsent), unsent
	}
	if !w.unsaved || w.ledger.Before == nil {
		return
	}
	state := w.ledger.Baseline()
	state.Watch.Outlines = w.artifacts.Outlines()
	err := w.Save(state)
	if w.unsaved = err != nil; err != nil {
		w.Warn(OperationSave, err)
	}
}

func (w *Watcher) tellStatus() {
	w.Status(Status{Verdict: w.ledger.Verdict, Faults: w.ledger.Faults, Broken: w.broken.UnsortedList(), ReadAt: w.brokenAt, Unsent: len(w.ledger.Unsent)})
}
