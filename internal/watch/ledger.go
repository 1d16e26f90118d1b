package watch

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// maxSuperseded is how far one source may lag behind another of the same repository, in commits that did not pass.
const maxSuperseded = 100

// Ledger is all that a watcher must keep across a restart: which revisions await
// a verdict, and what "before" is for the next. It does no I/O and reads no clock.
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
		} else {
			for _, o := range saved.Objects {
				seen[o.String()] = o.Revision
			}
		}
	}
	maps.Copy(seen, l.Seen)
	artifacts := map[string]model.Artifact{}
	maps.Copy(artifacts, l.Artifacts)
	l.Seen, l.Artifacts, l.Open, l.Unmet = seen, artifacts, slices.Clone(l.Open), slices.Clone(l.Unmet)
	l.migrate()
	return l
}

// migrate completes a state from when revisions shared their verdict.
func (l *Ledger) migrate() {
	for i, r := range l.Open {
		l.Open[i].Superseded = r.Superseded || l.Seen[r.Of.String()] != r.Name
	}
	if len(l.Unmet) == 0 || l.Unmet[0].Verdict != "" {
		return
	}
	l.Blamed = map[string][]model.Ref{}
	for i, r := range l.Unmet {
		l.Unmet[i].Verdict, l.Unmet[i].Superseded = l.Verdict, l.Seen[r.Of.String()] != r.Name
		for _, f := range l.Faults {
			if l.Verdict == Fail {
				l.Blamed[f.Subject.String()] = append(l.Blamed[f.Subject.String()], r.Of)
			}
		}
	}
}

// Baseline returns what NewLedger resumes from. Before must be set.
func (l *Ledger) Baseline() model.Baseline {
	saved, state := *l.Before, l.WatchState
	state.Seen, state.Artifacts = maps.Clone(l.Seen), maps.Clone(l.Artifacts)
	state.Open, state.Unmet = slices.Clone(l.Open), slices.Clone(l.Unmet)
	saved.Watch = &state
	return saved
}

// Notice opens each revision that is new, and reports whether there was one.
func (l *Ledger) Notice(survey *model.Survey) (changed bool) {
	for _, revision := range survey.Revisions {
		// A source has no artifact for a while after source-controller has lost its storage.
		if revision.Name != "" && revision.Name != l.Seen[revision.Of.String()] {
			l.open(revision)
			changed = true
		}
	}
	for source, artifact := range survey.Artifacts {
		l.Artifacts[source.String()] = artifact
	}
	return changed
}

func (l *Ledger) open(next model.Revision) {
	subject := next.Of.String()
	// A source that catches up with a commit which has had its verdict brings no next change.
	if !slices.ContainsFunc(l.Unmet, func(r model.Revision) bool { return commitOf(r) == commitOf(next) }) {
		l.accept()
	}
	next.Previous, next.Base = l.Seen[subject], l.Artifacts[subject]
	for _, r := range l.Pending() {
		if r.Of == next.Of && (!r.Repeated || r.Unapplied) {
			next.Base = r.Base
		}
		if r.Of == next.Of && !r.Superseded {
			l.supersede(r)
		}
	}
	next.Superseded = slices.ContainsFunc(l.Superseded, func(r model.Revision) bool {
		return r.Name == next.Name && r.Of != next.Of && l.Seen[r.Of.String()] != r.Name
	})
	l.Seen[subject], l.Open = next.Name, append(l.Open, next)
}

// supersede goes by the commit, as a second source may still be at one that the first has left.
func (l *Ledger) supersede(old model.Revision) {
	for _, revisions := range [][]model.Revision{l.Open, l.Unmet} {
		for i, r := range revisions {
			revisions[i].Superseded = r.Superseded || r.Of == old.Of || (old.Commit != "" && r.Name == old.Name)
		}
	}
	if old.Commit != "" {
		l.Superseded = append(slices.Clip(l.Superseded[max(len(l.Superseded)+1-maxSuperseded, 0):]), model.Revision{Of: old.Of, Name: old.Name})
	}
}

func commitOf(r model.Revision) string { return cmp.Or(r.Commit, r.Name) }

// Forget drops the objects that a whole survey lacks, so that the state does not grow with each that comes and goes.
func (l *Ledger) Forget(survey *model.Survey) {
	present := sets.New[string]()
	for _, revision := range survey.Revisions {
		present.Insert(revision.Of.String())
	}
	maps.DeleteFunc(l.Seen, func(subject, _ string) bool { return !present.Has(subject) })
	maps.DeleteFunc(l.Artifacts, func(subject string, _ model.Artifact) bool { return !present.Has(subject) })
	// What works without a source says nothing for its revisions.
	for _, revisions := range [][]model.Revision{l.Open, l.Unmet} {
		for i, r := range revisions {
			revisions[i].Superseded = r.Superseded || !present.Has(r.Of.String())
		}
	}
}

// Pending returns what the next verdict is on: the open revisions, after those that have
// not passed and are still the latest of their source. So a mend reaches them too.
func (l *Ledger) Pending() []model.Revision { return append(current(l.Unmet), l.Open...) }

func current(revisions []model.Revision) []model.Revision {
	return slices.DeleteFunc(slices.Clone(revisions), func(r model.Revision) bool { return r.Superseded })
}

// undecided returns the commits that the failure of another change has left without a verdict.
func (l *Ledger) undecided() []model.Revision {
	commits, _ := splitCommits(current(l.Unmet))
	return slices.DeleteFunc(commits, func(r model.Revision) bool { return l.Verdict != Fail || r.Verdict != Inconclusive })
}

// Mended returns the faults of the last verdict whose objects no longer stand in the way. Nothing mends a loss of data.
func (l *Ledger) Mended(j *Judgement) []model.Fault {
	return slices.DeleteFunc(slices.Clone(l.Faults), func(f model.Fault) bool {
		return !j.Whole || j.Unmet.Has(f.Subject) || f.Code == cause.DataPruned.Name
	})
}

// Close notes a verdict. The revisions that were opened after the first so many stay open.
func (l *Ledger) Close(d *Decision, opened int) {
	j := d.Judgement
	l.Open = slices.Clone(l.Open[opened:])
	l.Verdict, l.Unfinished, l.Faults, l.Unmet, l.Blamed = d.Verdict, j.Unfinished, nil, nil, nil
	if l.Before == nil {
		// Its faults are older ones from here on. Judged again, they would be excused and pass for mended.
		l.Refresh(j)
		return
	}
	if l.note(d); j.Whole {
		l.advance(d)
	}
}

// Amend notes a verdict that some of the unmet revisions have had apart from the others.
func (l *Ledger) Amend(d *Decision) {
	l.Unmet = slices.DeleteFunc(slices.Clone(l.Unmet), func(r model.Revision) bool {
		return slices.ContainsFunc(d.Revisions, func(decided model.Revision) bool { return decided.Of == r.Of })
	})
	l.note(d)
}

func (l *Ledger) note(d *Decision) {
	blamed := d.blamedObjects()
	maps.Copy(blamed, l.Blamed)
	l.Blamed = blamed
	for _, f := range d.Faults {
		if !f.Waiting && !slices.Contains(l.Faults, f.Fault) {
			l.Faults = append(slices.Clip(l.Faults), f.Fault)
		}
	}
	for _, r := range current(d.Revisions) {
		if r.Verdict != Pass {
			r.JudgedApart = r.JudgedApart || d.apart
			r.Repeated, r.Unapplied = true, r.Verdict == Inconclusive || d.isUnapplied(r)
			l.Unmet = append(l.Unmet, r)
		}
	}
}

// Expected returns the revisions whose delivery must be checked, one for each that some sources share.
func Expected(pending []model.Revision, survey *model.Survey) []string {
	expected := sets.New[string]()
	for _, r := range current(pending) {
		expected.Insert(survey.Deliverable[r.Of])
	}
	return sets.List(expected.Delete(""))
}
