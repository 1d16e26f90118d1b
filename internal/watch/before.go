package watch

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// advance makes the new state "before", but for what stands in the way of a pass. That keeps
// its earlier entry, or stays absent, so that no later change is excused its fault.
func (l *Ledger) advance(d *Decision) {
	j := d.Judgement
	earlier, next := entriesOf(l.Before), j.After
	next.Objects, l.Removed, l.Suspended, l.Unrelated = []model.BaselineObject{}, nil, nil, nil
	// The next change is then read against files that lack these, and could not account for their removal.
	omitsNew := slices.ContainsFunc(l.Unmet, func(r model.Revision) bool { return r.Unapplied })
	for _, o := range j.After.Objects {
		was, known := earlier[o.Ref]
		switch {
		// The next change does not show this removal, which may be yet to happen.
		case (j.Removed.Has(o.Ref) || j.Deleted.Has(o.Ref)) && !j.Unmet.Has(o.Ref):
			continue
		case !known && omitsNew && o.State != model.WasBroken:
			continue
		case j.Removed.Has(o.Ref):
			l.Removed = append(l.Removed, o.Ref)
		case j.Suspended.Has(o.Ref):
			o.State, o.Fault = model.WasSuspended, model.Fault{}
			l.Suspended = append(l.Suspended, o)
		case j.Unmet.Has(o.Ref) && !j.Undelivered.Has(o.Ref) && slices.Contains(d.unrelated, o.Fault):
			l.Unrelated = append(l.Unrelated, o)
		}
		if !j.Unmet.Has(o.Ref) {
			// An owner that is noted with a contested object would be excused that.
			o.Inventory = slices.DeleteFunc(slices.Clone(o.Inventory), func(ref model.Ref) bool {
				return j.Contested.Has(ref) && !slices.Contains(was.Inventory, ref)
			})
			next.Objects = append(next.Objects, o)
		} else if known {
			next.Objects = append(next.Objects, was)
		}
	}
	if len(j.Undelivered) > 0 {
		// Values that a release has yet to read count only if they were written after this.
		next.ReadAt = l.Before.ReadAt
	}
	l.Before = &next
}

// Refresh takes in a state that no change has brought, so that the next change is not blamed for its faults.
func (l *Ledger) Refresh(j *Judgement) {
	earlier, next := entriesOf(l.Before), j.After
	next.Objects = []model.BaselineObject{}
	for _, o := range j.After.Objects {
		// One reading can catch an object in a routine reconcile, which says nothing new of it.
		if was, known := earlier[o.Ref]; known && o.State == model.WasInProgress && o.Fault.Code == "" && o.Version == was.Version {
			o.State, o.Fault = was.State, was.Fault
		}
		if !j.Removed.Has(o.Ref) {
			next.Objects = append(next.Objects, o)
		}
	}
	l.Before = &next
}

// without returns "before" with some faults as old ones, and with none of the objects that a judgement found gone.
func (l *Ledger) without(j *Judgement, faults []Fault) *model.Baseline {
	var broken []model.BaselineObject
	for _, o := range j.After.Objects {
		if !j.Removed.Has(o.Ref) && slices.ContainsFunc(faults, func(f Fault) bool { return f.Fault == o.Fault }) {
			broken = append(broken, o)
		}
	}
	return replacing(l.Before, j.Removed.UnsortedList(), broken)
}

// accept takes in what the last change removed or suspended, and what broke beside it. That keeps one change from a pass, and no other.
func (l *Ledger) accept() {
	if !l.awaitsAcceptance() {
		return
	}
	noted := slices.Concat(l.Suspended, l.Unrelated)
	accepted := sets.New(l.Removed...)
	for _, o := range noted {
		accepted.Insert(o.Ref)
	}
	l.Blamed = maps.Clone(l.Blamed)
	for ref := range accepted {
		delete(l.Blamed, ref.String())
	}
	l.Faults = slices.DeleteFunc(slices.Clone(l.Faults), func(f model.Fault) bool { return accepted.Has(f.Subject) })
	// A later pass would say nothing of these.
	blamed := slices.Concat(slices.Collect(maps.Values(l.Blamed))...)
	l.Unmet = slices.DeleteFunc(slices.Clone(l.Unmet), func(r model.Revision) bool { return !slices.Contains(blamed, r.Of) })
	l.Before, l.Removed, l.Suspended, l.Unrelated = replacing(l.Before, l.Removed, noted), nil, nil, nil
}

func (l *Ledger) awaitsAcceptance() bool { return len(l.Removed)+len(l.Suspended)+len(l.Unrelated) > 0 }

// replacing returns a copy of a baseline that lacks some objects, and has new entries for others.
func replacing(before *model.Baseline, gone []model.Ref, entries []model.BaselineObject) *model.Baseline {
	next, replaced := *before, sets.New(gone...)
	for _, o := range entries {
		replaced.Insert(o.Ref)
	}
	next.Objects = append(slices.DeleteFunc(slices.Clone(next.Objects), func(o model.BaselineObject) bool { return replaced.Has(o.Ref) }), entries...)
	return &next
}

func entriesOf(before *model.Baseline) map[model.Ref]model.BaselineObject {
	entries := map[model.Ref]model.BaselineObject{}
	if before != nil {
		for _, o := range before.Objects {
			entries[o.Ref] = o
		}
	}
	return entries
}
