// Package estate holds the rules on what Flux manages: its objects, their graph,
// the workloads that they applied, and how they stand against a baseline.
package estate

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Estate is what follows from the readings so far, before any rule has run. Rules only read it.
type Estate struct {
	*flux.Install
	// Store has ignored objects too, as others may wait for them.
	*model.Store
	Scope *expect.Scope
	// Identity is that of the cluster, and Before its baseline or nil.
	Identity model.Read[model.ClusterID]
	Before   *model.Baseline

	before map[model.Ref]model.BaselineObject
	// release is the Flux that runs.
	release string
}

// New works out the estate. last is that of the reading before, or nil.
func New(last *Estate, in *flux.Install) *Estate {
	read := &in.Objects
	last = cmp.Or(last, &Estate{})
	e := &Estate{
		Install: in, release: in.Release(), Scope: cmp.Or(in.Want.Managed, &expect.Scope{}),
		Identity: last.Identity, Before: last.Before, before: last.before,
	}
	e.Store = model.NewStore(last.Store, read, e.Scope.Reads)
	if read.Identity.Tried() {
		e.Identity = read.Identity
	}
	if read.Before != nil {
		e.Before, e.before = read.Before, map[model.Ref]model.BaselineObject{}
		for _, object := range read.Before.Objects {
			e.before[object.Ref] = object
		}
	}
	return e
}

func (e *Estate) newAssessor(r *verdict.Run) *health.Assessor {
	a := health.NewAssessor(e.Cluster, r)
	a.Store, a.Ignored = e.Store, e.LeftOut
	return a
}

// isManaged reports whether an object is one of Flux's, or was applied by one.
func (e *Estate) isManaged(o *model.Object) bool { return o.Flux != nil || e.Parent(o.Ref).Name != "" }

// LeftOut reports whether the user left an object out. What is not Flux's goes with its parent, as does a generated chart.
func (e *Estate) LeftOut(ref model.Ref) bool {
	if !e.Scope.Reads(ref.Namespace) || e.Scope.Ignores(ref) {
		return true
	}
	parent := e.Parent(ref)
	return parent.Name != "" && (!model.KindOf(ref).IsFlux() || e.GeneratedFor(ref) != nil) && e.Scope.Ignores(parent)
}

// isController reports whether a workload is already required to meet the stricter rules on controllers.
func (e *Estate) isController(ref model.Ref) bool {
	return slices.ContainsFunc(e.Set.Targets, func(t *health.Target) bool { return t.Weight == verdict.Required && t.Ref() == ref })
}
