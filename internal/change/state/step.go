package state

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// Step is what a change has Flux do.
type Step struct {
	// From is the state that the cluster is in, and To the one that it comes to with the change.
	// Base is the one that it would come to without. That differs from From where an applier is stuck or behind.
	From, Base, To *State
	// Touched are the appliers to which the change makes a difference. Reached adds those that it may let catch up.
	Touched, Reached sets.Set[model.Ref]
	// Changes, Removed and Left are those of the appliers that are reached. Left are no longer applied, and stay.
	Changes []*Change
	Removed map[model.Ref]*Removal
	Left    []*Object

	changes      map[model.Ref]*Change
	changedFiles once.Map[[2]*source.Tree, []string]
}

// Change is an object that is created or updated.
type Change struct {
	*Object
	// Before is nil for a new object, and has no manifest if only an inventory shows that it exists.
	Before *Object
	// MovedFrom applied the object before, and no longer does.
	MovedFrom model.Ref
}

// IsOfMetadata reports whether an object that was there differs in nothing else, as most do when their chart has a new version.
func (c *Change) IsOfMetadata() bool {
	return c.Before != nil && c.Before.Manifest != nil &&
		!slices.ContainsFunc(Differences(c.Before.Object, c.Object.Object), func(d field.Difference) bool { return d.Path[0].Key != "metadata" })
}

// NewStep compares two states that Next has built from one. base may also be that one itself.
func NewStep(base, to *State) *Step { return newStep(to.from, base, to) }

func newStep(from, base, to *State) *Step {
	s := &Step{From: from, Base: base, To: to, Touched: sets.New[model.Ref](), Removed: map[model.Ref]*Removal{}, changes: map[model.Ref]*Change{}}
	for ref, a := range to.Appliers {
		if s.touches(a) {
			s.Touched.Insert(ref)
		}
	}
	for ref := range s.Base.Appliers {
		if to.Appliers[ref] == nil {
			s.Touched.Insert(ref)
		}
	}
	s.Reached = s.Touched.Clone()
	for grew := len(s.Touched) > 0; grew; {
		grew = false
		for ref, a := range to.Appliers {
			if !s.Reached.Has(ref) && s.mayCatchUp(a) {
				s.Reached.Insert(ref)
				grew = true
			}
		}
	}
	for _, a := range Sorted(to.Appliers) {
		if s.Reached.Has(a.Ref) {
			s.add(a, s.changesOf(a))
		}
	}
	// Of two owners, the one that gives an object up deletes it.
	for _, versions := range Sorted(from.Owners) {
		if o := to.Objects[versions[0].Ref]; o != nil && o.Manifest != nil && s.changes[o.Ref] == nil {
			if former := s.formerOwner(o); former != nil && s.Reached.Has(former.By) {
				s.add(to.Appliers[o.By], []*Change{{Object: o, Before: former, MovedFrom: former.By}})
			}
		}
	}
	s.addRemovals()
	return s
}

func (s *Step) add(a *Applier, changes []*Change) {
	s.Changes = append(s.Changes, changes...)
	for _, c := range changes {
		if !a.Remote && (!c.Hook || s.To.Objects[c.Ref].Hook) {
			s.changes[c.Ref] = c
		}
	}
}

func (s *Step) addRemovals() {
	for ref, r := range s.To.Removed {
		first := r
		if len(r.With) > 0 {
			first = s.To.Removed[r.With[len(r.With)-1]]
		}
		if s.Reached.Has(first.By) {
			s.Removed[ref] = r
		}
	}
	for _, before := range Sorted(s.From.Appliers) {
		now := s.To.Appliers[before.Ref]
		if !s.Reached.Has(before.Ref) || (now != nil && !now.applied) {
			continue
		}
		kept := sets.New[model.Ref]()
		if now != nil {
			kept = refsOf(now.Objects)
		}
		for _, o := range before.Objects {
			if !kept.Has(o.Ref) && o.Manifest != nil && !o.Hook && o.IsNamed() && (before.Remote || (s.To.Objects[o.Ref] == nil && s.Removed[o.Ref] == nil)) {
				s.Left = append(s.Left, o)
			}
		}
	}
}

func refsOf(objects []*Object) sets.Set[model.Ref] {
	refs := make(sets.Set[model.Ref], len(objects))
	for _, o := range objects {
		refs.Insert(o.Ref)
	}
	return refs
}

// Change returns how an object of this cluster is created or updated, or nil.
func (s *Step) Change(ref model.Ref) *Change { return s.changes[ref] }

// WithoutChange returns the step that Flux would take without the change.
func (s *Step) WithoutChange() *Step {
	step := newStep(s.From, s.From, s.Base)
	// What is stuck or behind is tried again all the same.
	for ref, a := range s.Base.Appliers {
		if !step.Reached.Has(ref) {
			step.Reached.Insert(ref)
			step.add(a, step.changesOf(a))
		}
	}
	step.Left = nil
	step.addRemovals()
	return step
}

// Altered returns the objects of this cluster that the step creates, updates or deletes.
func (s *Step) Altered() []model.Ref {
	return slices.SortedFunc(maps.Keys(sets.KeySet(s.changes).Union(sets.KeySet(s.Removed))), model.Ref.Compare)
}

// Alters reports whether the step creates, updates or deletes an object.
func (s *Step) Alters(ref model.Ref) bool { return s.changes[ref] != nil || s.Removed[ref] != nil }

func (s *Step) changesOf(a *Applier) (changes []*Change) {
	if !a.applied {
		return nil
	}
	// A hook may have the name of an object that outlasts it.
	type key struct {
		ref  model.Ref
		hook bool
	}
	own := map[key]*Object{}
	if before := s.From.Appliers[a.Ref]; before != nil {
		for _, o := range before.Objects {
			own[key{o.Ref, o.Hook}] = o
		}
	}
	for _, o := range a.Objects {
		c := &Change{Object: o, Before: own[key{o.Ref, o.Hook}]}
		if former := s.formerOwner(o); former != nil && !a.Remote {
			c.MovedFrom, c.Before = former.By, cmp.Or(c.Before, former)
		}
		if c.Before == nil || c.MovedFrom.Name != "" || s.To.Removed[o.Ref] != nil || Differ(c.Before.Object, o.Object) {
			changes = append(changes, c)
		}
	}
	return changes
}

// formerOwner returns the version of an object that another applier had, and has given up.
func (s *Step) formerOwner(o *Object) *Object {
	for _, former := range s.From.versionsOf(o.Ref) {
		if !slices.ContainsFunc(s.To.versionsOf(o.Ref), func(now *Object) bool { return now.By == former.By }) {
			return former
		}
	}
	return nil
}

func (s *State) versionsOf(ref model.Ref) []*Object {
	if s.Owners[ref] == nil && s.Objects[ref] != nil {
		return []*Object{s.Objects[ref]}
	}
	return s.Owners[ref]
}

// Differ reports whether two builds of an object differ in more than chance. One with no manifest may.
func Differ(before, after *build.Object) bool {
	return before != after && (before.Manifest == nil || after.Manifest == nil || len(Differences(before, after)) > 0)
}

// Differences returns those of two manifests that are not random.
func Differences(before, after *build.Object) []field.Difference {
	random := slices.Concat(before.Random, after.Random)
	return slices.DeleteFunc(field.Compare(before.Manifest.Object, after.Manifest.Object), func(d field.Difference) bool {
		return d.From != nil && d.To != nil && slices.ContainsFunc(random, d.Path.Within)
	})
}
