package estate

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
)

// cycles returns the objects that wait for each other, as the strongly connected
// components of dependsOn among those that say they are waiting (Tarjan).
func (e *Estate) cycles() sets.Set[evidence.Ref] {
	const finished = math.MaxInt
	var (
		members = sets.New[evidence.Ref]()
		low     = map[evidence.Ref]int{}
		stack   []evidence.Ref
		visit   func(evidence.Ref) int
	)
	visit = func(ref evidence.Ref) int {
		o := e.objects[ref]
		if o == nil || o.Suspended || !o.Ready.Current || o.Ready.Reason != fluxapi.ReasonDependencyNotReady {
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
	for _, o := range e.Objects {
		visit(o.Ref)
	}
	return members
}
