package health

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// findCycles returns the objects that say they are waiting, and wait for each other.
func findCycles(store *model.Store) sets.Set[model.Ref] {
	return Cycles(store.FluxObjects, func(ref model.Ref) *model.FluxObject {
		if o := store.Flux(ref); o != nil && o.Ready.Current && o.Ready.Reason == model.ReasonDependencyNotReady {
			return o
		}
		return nil
	})
}

// Cycles returns the members of the strongly connected components of dependsOn (Tarjan).
// It goes only through the objects that find returns.
func Cycles(objects []*model.FluxObject, find func(model.Ref) *model.FluxObject) sets.Set[model.Ref] {
	const finished = math.MaxInt
	var (
		members = sets.New[model.Ref]()
		low     = map[model.Ref]int{}
		stack   []model.Ref
		visit   func(model.Ref) int
	)
	visit = func(ref model.Ref) int {
		o := find(ref)
		if o == nil || o.Suspended {
			return finished
		}
		if reached, visited := low[ref]; visited {
			return reached
		}
		depth := len(stack)
		low[ref], stack = depth, append(stack, ref)
		for _, dependency := range o.DependsOn {
			low[ref] = min(low[ref], visit(dependency))
		}
		if low[ref] < depth {
			return low[ref]
		}
		if len(stack) > depth+1 || slices.Contains(o.DependsOn, ref) {
			members.Insert(stack[depth:]...)
		}
		for _, member := range stack[depth:] {
			low[member] = finished
		}
		stack = stack[:depth]
		return finished
	}
	for _, o := range objects {
		visit(o.Ref)
	}
	return members
}
