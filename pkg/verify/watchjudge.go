package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
)

// firstTimeout is short, as a change that lands before the first verdict has no "before" either.
const firstTimeout = timing.Retry + timing.Queue

// judgeFirst reports on the state that the watch finds, and makes that "before".
func (w *watcher) judgeFirst(ctx context.Context) error {
	began, options := w.clock.Now(), w.options.Options
	options.Timeout = min(options.Timeout, firstTimeout+options.StableFor)
	found, _, err := w.look(ctx, false)
	if err != nil {
		return err
	}
	o, err := w.run(ctx, options, nil)
	if o == nil {
		return err
	}
	if !o.Whole {
		return unreadable(o.report)
	}
	w.ledger.Open = nil
	revisions := slices.DeleteFunc(found.Revisions, func(r model.Revision) bool { return r.Of != o.root || r.Name == "" })
	if _, _, err := w.look(ctx, true); err != nil {
		return err
	}
	if !o.Passed() {
		revisions = append(revisions, w.ledger.Open...)
	}
	// Nothing shows whether a fault is older than the present revision.
	o.makeInconclusive()
	return w.conclude(o, revisions, began)
}

// judgeChange starts again whenever another change lands, so that both are judged together.
// It stops doing so after the timeout, or a busy cluster would never get a verdict.
func (w *watcher) judgeChange(ctx context.Context) error {
	began := w.clock.Now()
	overdue := func() bool { return w.clock.Since(began) >= w.options.Timeout }
	for ctx.Err() == nil {
		survey, _, err := w.look(ctx, true)
		if err != nil {
			return err
		}
		pending, open := w.ledger.Pending(), len(w.ledger.Open)
		o, err := w.runUntilChange(ctx, watch.Expected(pending, survey), overdue)
		if err != nil {
			return err
		}
		if o == nil {
			continue
		}
		if _, _, err := w.look(ctx, true); err != nil {
			return err
		}
		switch overtaken := len(w.ledger.Open) > open; {
		case overtaken && !overdue():
			continue
		case overtaken && !o.Passed():
			// The fault may be that of the latest change.
			pending = append(pending, w.ledger.Open[open:]...)
		case open == 0 && !o.Whole:
			return unreadable(o.report)
		// A recheck with no news.
		case open == 0 && o.Verdict == w.ledger.Verdict && o.HasAll(w.ledger.Faults):
			w.ledger.Close(pending, o.Judgement)
			w.unsaved = true
			return nil
		}
		return w.conclude(o, pending, began)
	}
	return ctx.Err()
}

// runUntilChange returns nil if another change lands before the verdict, and in time to join it.
func (w *watcher) runUntilChange(ctx context.Context, expected []string, overdue func() bool) (*outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options := w.options.Options
	options.Progress = func(report *Report) {
		if w.options.Progress != nil {
			w.options.Progress(report)
		}
		if w.clock.Now().Before(w.lookAt) {
			return
		}
		// A look that fails here is made up for by the one after the run.
		if _, changed, _ := w.look(ctx, false); changed && !overdue() {
			cancel()
		}
	}
	return w.run(ctx, options, expected)
}

// recheck reads the cluster when nothing has changed: for a mend, or to keep "before" fresh.
func (w *watcher) recheck(ctx context.Context) error {
	survey, changed, err := w.look(ctx, true)
	if err != nil || changed {
		return err
	}
	once := w.options.Options
	once.Timeout, once.StableFor, once.Progress = 0, 0, nil
	if len(w.ledger.Unmet) > 0 {
		switch o, err := w.run(ctx, once, watch.Expected(w.ledger.Pending(), survey)); {
		case o == nil:
			return err
		case !o.Whole:
			return unreadable(o.report)
		case w.ledger.Verdict == string(Fail) && o.Verdict == string(Fail):
			// Any further fault may still be that of the failed change.
			return nil
		case w.ledger.Verdict == string(Fail) || w.ledger.Unfinished || !o.HasAll(w.ledger.Faults):
			// One reading is no verdict: a crashing pod is Ready now and then.
			return w.judgeChange(ctx)
		}
		// The same older faults hold the change back. That can last, so "before" must not stand still.
	}
	o, err := w.run(ctx, once, nil)
	if o == nil {
		return err
	}
	if !o.Whole {
		return unreadable(o.report)
	}
	// If a change has landed meanwhile, the reading may show its faults.
	if _, changed, err := w.look(ctx, false); err != nil || changed {
		return err
	}
	w.ledger.Refresh(o.Judgement)
	w.unsaved = true
	return nil
}

// run has a run for each expected revision, and returns the worst outcome, or nil if ctx ends first.
// Each waits for all that Flux manages, so those after a pass are short.
func (w *watcher) run(ctx context.Context, options Options, expected []string) (worst *outcome, _ error) {
	if before := w.ledger.Before; before != nil {
		options.Baseline = &Baseline{file: baseline.File{Clusters: []model.Baseline{*before}}}
	}
	if len(expected) == 0 {
		expected = []string{""}
	}
	for _, options.ExpectRevision = range expected {
		o, err := w.cluster.Judge(ctx, options)
		if err != nil {
			return nil, fatalError{err}
		}
		if o == nil {
			return nil, nil
		}
		o.After.ClusterID = *w.id
		if o.Verdict == string(Fail) {
			return o, nil
		}
		if worst == nil || worst.Passed() {
			worst = o
		}
	}
	return worst, nil
}

// conclude reports before it saves: after a crash between the two, a verdict comes twice rather than never.
func (w *watcher) conclude(o *outcome, revisions []model.Revision, began time.Time) error {
	report, earlier, hasBefore := o.report, Verdict(w.ledger.Verdict), w.ledger.Before != nil
	// The ledger is saved at the end of a watch, and must not close a change whose report was lost.
	ledger := *w.ledger
	ledger.Open = slices.Clone(ledger.Open)
	report.Watch = describeWatch(revisions, ledger.Close(revisions, o.Judgement), hasBefore)
	report.StartedAt, report.DurationSeconds = began.UTC().Truncate(time.Second), float64(w.clock.Since(began).Milliseconds())/1000
	if err := w.options.Report(report); err != nil {
		return fatalError{err}
	}
	w.ledger, w.unsaved = &ledger, true
	if w.queue != nil {
		w.queue.Add(notifications(report, revisions, o.root, earlier, w.clock.Now())...)
	}
	w.save()
	w.tellStatus()
	w.recheckPause = firstRecheckPause
	w.scheduleReading()
	return nil
}

func unreadable(report *Report) error {
	i := slices.IndexFunc(report.Causes, func(c Cause) bool { return c.Inconclusive })
	if i < 0 {
		return errors.New("a reading of the cluster has gaps")
	}
	c := report.Causes[i]
	// No report is printed, so this alone says which read failed, and why.
	what := append([]string{c.Code, c.Summary}, c.Evidence[:min(1, len(c.Evidence))]...)
	return fmt.Errorf("%s. %s", strings.Join(what, ": "), c.Fix)
}
