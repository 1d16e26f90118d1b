package state

import (
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"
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

// Awaited returns the Kustomizations that another applies, and whose readiness it then waits for.
// It leaves out those for which an expression says what ready is.
func (s *State) Awaited(ref model.Ref) (all []model.Ref) {
	a := s.Appliers[ref]
	if a == nil || a.Remote {
		return nil
	}
	k, _ := a.Typed.(*kustomizev1.Kustomization)
	if k == nil || !k.Spec.Wait || slices.ContainsFunc(k.Spec.HealthCheckExprs, func(check kustomize.CustomHealthCheck) bool { return check.Kind == kustomizev1.KustomizationKind }) {
		return nil
	}
	for _, o := range a.Objects {
		if child := s.Flux[o.Ref]; child != nil && o.Ref != ref {
			typed, _ := child.Typed.(*kustomizev1.Kustomization)
			if typed != nil && !slices.ContainsFunc(typed.Spec.DependsOn, func(d kustomizev1.DependencyReference) bool { return d.ReadyExpr != "" }) {
				all = append(all, o.Ref)
			}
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
