// Package watch keeps the books of a watcher: which revisions await a verdict, and what
// "before" is for the next. It judges nothing, does no I/O and reads no clock.
package watch

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Ledger is all that a watcher must keep across a restart.
type Ledger struct {
	model.WatchState
	// Before is nil until the cluster has been read whole.
	Before *model.Baseline
}

// NewLedger resumes from a baseline, which may be nil, or one that no watcher wrote.
func NewLedger(saved *model.Baseline) *Ledger {
	l, seen := &Ledger{}, map[string]string{}
	if saved != nil {
		before := *saved
		l.Before, before.Watch = &before, nil
		if saved.Watch != nil {
			l.WatchState = *saved.Watch
			maps.Copy(seen, l.Seen)
		} else {
			for _, o := range saved.Objects {
				seen[o.String()] = o.Revision
			}
		}
	}
	l.Seen, l.Open = seen, slices.Clone(l.Open)
	return l
}

// Baseline returns what NewLedger resumes from. Before must be set.
func (l *Ledger) Baseline() model.Baseline {
	saved, state := *l.Before, l.WatchState
	state.Seen, state.Open = maps.Clone(l.Seen), slices.Clone(l.Open)
	saved.Watch = &state
	return saved
}

// Notice opens each revision that is new, and reports whether there was one.
func (l *Ledger) Notice(survey *model.Survey) (changed bool) {
	for _, revision := range survey.Revisions {
		subject := revision.Of.String()
		// A source has no artifact for a while after source-controller has lost its storage.
		if revision.Name == "" || revision.Name == l.Seen[subject] {
			continue
		}
		// A source that catches up with a commit which has had its verdict brings no next change.
		if !slices.ContainsFunc(l.Unmet, func(unmet model.Revision) bool {
			return cmp.Or(unmet.Commit, unmet.Name) == cmp.Or(revision.Commit, revision.Name)
		}) {
			l.acceptDeliberate()
		}
		revision.Previous, l.Seen[subject] = l.Seen[subject], revision.Name
		l.Open, changed = append(l.Open, revision), true
	}
	return changed
}

// Forget drops the objects that a whole survey lacks, so that the state does not grow with each that comes and goes.
func (l *Ledger) Forget(survey *model.Survey) {
	present := sets.New[string]()
	for _, revision := range survey.Revisions {
		present.Insert(revision.Of.String())
	}
	maps.DeleteFunc(l.Seen, func(subject, _ string) bool { return !present.Has(subject) })
}

// Pending returns what the next verdict is on: the open revisions, after those that have
// not passed and are still the latest of their source. So a mend reaches them too.
func (l *Ledger) Pending() []model.Revision {
	unmet := slices.DeleteFunc(slices.Clone(l.Unmet), func(r model.Revision) bool {
		return l.Seen[r.Of.String()] != r.Name || slices.ContainsFunc(l.Open, func(open model.Revision) bool { return open.Of == r.Of })
	})
	return append(unmet, l.Open...)
}

// Close notes a verdict, and returns the faults of the last one whose objects no longer stand in the way.
func (l *Ledger) Close(revisions []model.Revision, j *Judgement) (mended []model.Fault) {
	if j.Whole {
		mended = slices.DeleteFunc(slices.Clone(l.Faults), func(f model.Fault) bool { return j.Unmet.Has(f.Subject) })
	}
	l.Open = slices.DeleteFunc(l.Open, func(r model.Revision) bool { return slices.Contains(revisions, r) })
	l.Verdict, l.Faults, l.Unfinished, l.Unmet = j.Verdict, j.Faults, j.Unfinished, nil
	switch {
	case l.Before == nil:
		// Its faults are older ones from here on. Judged again, they would be excused and pass for mended.
		l.Faults = nil
		l.Refresh(j)
		return nil
	case j.Whole:
		l.advance(j)
	}
	if !j.Passed() {
		for _, r := range revisions {
			r.Repeated = true
			l.Unmet = append(l.Unmet, r)
		}
	}
	return mended
}

// Expected returns the revisions whose delivery must be checked, one for each that some sources share.
func Expected(pending []model.Revision, survey *model.Survey) []string {
	expected := sets.New[string]()
	for _, r := range pending {
		expected.Insert(survey.Deliverable[r.Of])
	}
	return sets.List(expected.Delete(""))
}
