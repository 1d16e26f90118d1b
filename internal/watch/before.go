package watch

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// advance makes the new state "before", but for what stands in the way of a pass. That keeps
// its earlier entry, or stays absent, so that no later change is excused its fault.
func (l *Ledger) advance(j *Judgement) {
	earlier, next := l.entries(), j.After
	next.Objects, l.Removed, l.Suspended = []model.BaselineObject{}, nil, nil
	for _, o := range j.After.Objects {
		was, known := earlier[o.Ref]
		switch {
		case j.Removed.Has(o.Ref) && !j.Unmet.Has(o.Ref):
			continue
		case j.Removed.Has(o.Ref):
			l.Removed = append(l.Removed, o.Ref)
		case j.Suspended.Has(o.Ref):
			o.State, o.Fault = model.WasSuspended, model.Fault{}
			l.Suspended = append(l.Suspended, o)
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
	earlier, next := l.entries(), j.After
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

// acceptDeliberate takes in what the last change removed or suspended. With no clone nothing
// shows whether that was meant, so it fails that change, for good, and no other.
func (l *Ledger) acceptDeliberate() {
	accepted := sets.New(l.Removed...)
	for _, o := range l.Suspended {
		accepted.Insert(o.Ref)
	}
	if len(accepted) == 0 {
		return
	}
	next := *l.Before
	next.Objects = append(slices.DeleteFunc(slices.Clone(next.Objects), func(o model.BaselineObject) bool { return accepted.Has(o.Ref) }), l.Suspended...)
	l.Faults = slices.DeleteFunc(slices.Clone(l.Faults), func(f model.Fault) bool { return accepted.Has(f.Subject) })
	l.Before, l.Removed, l.Suspended, l.Unmet = &next, nil, nil, nil
}

func (l *Ledger) entries() map[model.Ref]model.BaselineObject {
	entries := map[model.Ref]model.BaselineObject{}
	if l.Before != nil {
		for _, o := range l.Before.Objects {
			entries[o.Ref] = o
		}
	}
	return entries
}
