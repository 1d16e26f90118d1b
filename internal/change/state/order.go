package state

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// WaitsFor reports whether one applier is sure not to apply the change before another has.
func (s *Step) WaitsFor(waiter, other model.Ref) bool {
	seen := sets.New(waiter)
	for next := []model.Ref{waiter}; len(next) > 0; next = next[1:] {
		for _, ref := range s.predecessors(next[0]) {
			if ref == other {
				return true
			} else if !seen.Has(ref) {
				seen.Insert(ref)
				next = append(next, ref)
			}
		}
	}
	return false
}

func (s *Step) predecessors(ref model.Ref) (all []model.Ref) {
	a := s.To.Appliers[ref]
	if r := s.To.Removed[ref]; a == nil && r != nil {
		// An applier applies before it prunes.
		return []model.Ref{r.By}
	} else if a == nil {
		return nil
	}
	isNew := s.From.Appliers[ref] == nil
	for _, input := range slices.Concat([]model.Ref{ref, a.Upstream()}, a.Values) {
		if c := s.changes[input]; c != nil && c.By != ref && (a.Release != nil || (isNew && input == ref)) {
			all = append(all, c.By)
		}
	}
	for _, dependency := range a.DependsOn {
		// Only a dependency with the same source must be at the same revision.
		if o := s.To.Flux[dependency]; o != nil && (s.From.Flux[dependency] == nil || o.Source == a.Source) {
			all = append(all, dependency)
		}
	}
	return all
}

// ArrivesBefore reports whether one object that the step creates or updates can be there when another is applied.
func (s *Step) ArrivesBefore(first, second *Object) bool {
	if first.By == second.By {
		a := s.To.Appliers[first.By]
		return a.Stage(first) < a.Stage(second)
	}
	return !s.WaitsFor(first.By, second.By)
}
