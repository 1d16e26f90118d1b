package watch

import (
	"context"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
)

// firstTimeout is short, as a change that lands before the first verdict has no "before" either.
const firstTimeout = timing.Retry + timing.Queue

// Conclusion is what a watcher adds to the report of a run.
type Conclusion struct {
	Verdict string
	// Revisions each have their own verdict. The oldest comes first.
	Revisions []model.Revision
	// Mended are the faults of the last report that are gone.
	Mended    []model.Fault
	HasBefore bool
	Began     time.Time
	Took      time.Duration
}

// judgeFirst reports on the state that the watch finds, and makes that "before".
func (w *Watcher) judgeFirst(ctx context.Context) error {
	began := w.Clock.Now()
	if _, _, err := w.look(ctx, false); err != nil {
		return err
	}
	w.fetchArtifacts(ctx)
	found := len(w.ledger.Open)
	j, err := w.run(ctx, Run{Timeout: min(w.Timeout, firstTimeout+w.StableFor)}, nil)
	if j == nil {
		return err
	} else if !j.Whole {
		return j.Gap
	}
	if _, _, err := w.look(ctx, true); err != nil {
		return err
	}
	d := &Decision{Judgement: j, Verdict: j.Verdict, Revisions: among(w.ledger.Open[:found], []model.Ref{j.Root})}
	if j.Verdict != Pass {
		// Nothing shows whether a fault is older than the present revision, or came with a later one.
		d.Verdict, d.Revisions, found = Inconclusive, append(d.Revisions, w.ledger.Open[found:]...), len(w.ledger.Open)
	}
	d.share()
	return w.conclude(d, began, func() { w.ledger.Close(d, found) })
}

// judgeChange starts again whenever another change lands, as the cluster then shows both.
// It stops doing so after the timeout, or a busy cluster would never get a verdict.
func (w *Watcher) judgeChange(ctx context.Context) error {
	began, sightings := w.Clock.Now(), []sighting(nil)
	overdue := func() bool { return w.Clock.Since(began) >= w.Timeout }
	for ctx.Err() == nil {
		survey, _, err := w.look(ctx, true)
		if err != nil {
			return err
		}
		w.fetchArtifacts(ctx)
		open, seen := len(w.ledger.Open), []sighting(nil)
		j, err := w.runUntilChange(ctx, w.ledger.Before, w.ledger.Pending(), survey, overdue, func(soFar *Judgement) { seen = w.ledger.sightings(soFar) })
		if sightings = append(sightings, seen...); err != nil {
			return err
		} else if j == nil {
			continue
		}
		if _, _, err := w.look(ctx, true); err != nil {
			return err
		}
		later, pending := w.ledger.Open[open:], w.ledger.Pending()
		if len(later) > 0 && !overdue() {
			continue
		} else if open == 0 && !j.Whole {
			return j.Gap
		}
		d := w.ledger.decide(j, pending[:len(pending)-len(later)], later)
		d.confirm(sightings)
		if open == 0 && d.Verdict == w.ledger.Verdict && j.HasAll(w.ledger.Faults) && len(w.news(d)) == 0 {
			w.ledger.Close(d, open)
			w.unsaved = true
		} else if err := w.conclude(d, began, func() { w.ledger.Close(d, open) }); err != nil || len(later) > 0 {
			return err
		}
		return w.judgeApart(ctx, d, survey)
	}
	return ctx.Err()
}

// judgeApart gives a verdict of its own to each commit that the failure of another change has left without one.
func (w *Watcher) judgeApart(ctx context.Context, together *Decision, survey *model.Survey) error {
	others := slices.DeleteFunc(slices.Clone(together.Faults), func(f Fault) bool { return together.blamed[f.Fault] == nil })
	for _, group := range byCommit(w.ledger.undecided()) {
		began := w.Clock.Now()
		j, err := w.runUntilChange(ctx, w.ledger.without(together.Judgement, others), group, survey, func() bool { return false }, nil)
		if j == nil {
			return err
		}
		if _, _, err := w.look(ctx, true); err != nil || len(w.ledger.Open) > 0 {
			return err
		}
		if d := decideApart(j, group); d.Verdict == Inconclusive {
			w.ledger.Amend(d)
		} else if err := w.conclude(d, began, func() { w.ledger.Amend(d) }); err != nil {
			return err
		}
	}
	return nil
}

// runUntilChange returns nil if another change lands before the verdict, and in time to join it.
// sight, if set, receives readings that are known to be from before any such change.
func (w *Watcher) runUntilChange(ctx context.Context, before *model.Baseline, revisions []model.Revision, survey *model.Survey, overdue func() bool, sight func(*Judgement)) (*Judgement, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.Judging(current(revisions))
	changes, complete := w.changes(revisions, survey)
	open := len(w.ledger.Open)
	progress := func(soFar func() *Judgement) {
		if w.Clock.Now().Before(w.lookAt) {
			return
		}
		// A look that fails here is made up for by the one after the run.
		switch _, changed, err := w.look(ctx, false); {
		case changed && !overdue():
			cancel()
		case err == nil && len(w.ledger.Open) == open && sight != nil:
			sight(soFar())
		}
	}
	return w.run(ctx, Run{Before: before, Changes: changes, Partial: !complete, Timeout: w.Timeout, Progress: progress}, Expected(revisions, survey))
}

// recheck reads the cluster when nothing has changed: for a mend, or to keep "before" fresh.
func (w *Watcher) recheck(ctx context.Context) error {
	survey, changed, err := w.look(ctx, true)
	if err != nil || changed {
		return err
	}
	w.fetchArtifacts(ctx)
	if l, pending := w.ledger, w.ledger.Pending(); len(pending) > 0 {
		changes, _ := w.changes(pending, survey)
		switch j, err := w.run(ctx, Run{Before: l.Before, Changes: changes}, Expected(pending, survey)); {
		case j == nil:
			return err
		case !j.Whole:
			return j.Gap
		case slices.ContainsFunc(l.undecided(), func(r model.Revision) bool { return !r.JudgedApart }):
			return w.judgeChange(ctx)
		case l.Verdict == Fail && j.Verdict == Fail && slices.ContainsFunc(l.Faults, func(f model.Fault) bool { return j.Unmet.Has(f.Subject) }):
			// Any further fault may still be that of the failed change.
			return nil
		case l.Verdict == Fail || l.Unfinished || !j.HasAll(l.Faults):
			// One reading is no verdict: a crashing pod is Ready now and then.
			return w.judgeChange(ctx)
		case l.awaitsAcceptance():
			// In "before", these faults would be old ones, and the change would pass.
			return nil
		}
		// The same older faults hold the change back. That can last, so "before" must not stand still.
	}
	j, err := w.run(ctx, Run{Before: w.ledger.Before}, nil)
	if j == nil {
		return err
	} else if !j.Whole {
		return j.Gap
	}
	// If a change has landed meanwhile, the reading may show its faults.
	if _, changed, err := w.look(ctx, false); err != nil || changed {
		return err
	}
	w.ledger.Refresh(j)
	w.unsaved = true
	return nil
}

// run has a run for each expected revision, and returns the worst judgement, or nil if ctx ends first.
// Each waits for all that Flux manages, so those after a pass are short.
func (w *Watcher) run(ctx context.Context, run Run, expected []string) (worst *Judgement, _ error) {
	if len(expected) == 0 {
		expected = []string{""}
	}
	for _, run.Revision = range expected {
		j, err := w.Cluster.Judge(ctx, run)
		if err != nil {
			return nil, fatalError{err}
		} else if j == nil {
			return nil, nil
		}
		if j.After.ClusterID = *w.id; j.Whole {
			w.broken, w.brokenAt = j.broken(), w.Clock.Now()
			w.tellStatus()
		}
		if j.Verdict == Fail {
			return j, nil
		}
		if worst == nil || worst.Verdict == Pass {
			worst = j
		}
	}
	return worst, nil
}

// conclude reports before it notes the verdict: after a crash between the two, a verdict comes twice rather than never.
func (w *Watcher) conclude(d *Decision, began time.Time, note func()) error {
	c := Conclusion{Verdict: d.Verdict, Revisions: d.Revisions, HasBefore: w.ledger.Before != nil, Began: began, Took: w.Clock.Since(began)}
	if !d.apart {
		c.Mended = w.ledger.Mended(d.Judgement)
	}
	if err := d.Publish(c); err != nil {
		return fatalError{err}
	}
	if w.queue != nil {
		w.queue.Add(notifications(d, c, w.news(d), w.Clock.Now())...)
	}
	note()
	w.unsaved = true
	w.save()
	w.tellStatus()
	w.recheckPause = firstRecheckPause
	w.scheduleReading()
	return nil
}

// news returns the revisions of a decision that have not had their verdict yet.
func (w *Watcher) news(d *Decision) []model.Revision {
	return slices.DeleteFunc(slices.Clone(d.Revisions), func(r model.Revision) bool {
		return r.Repeated && slices.ContainsFunc(w.ledger.Unmet, func(was model.Revision) bool { return was.Of == r.Of && was.Verdict == r.Verdict })
	})
}
