// Package managed holds the rules on what Flux manages: its objects, their graph,
// the workloads that they applied, and how they stand against a baseline.
package managed

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Set is what follows from the readings so far, before any rule has run. Rules only read it.
type Set struct {
	*flux.Install
	// Store has ignored objects too, as others may wait for them.
	*model.Store
	Scope *expect.Scope
	// Identity is that of the cluster, and Before its baseline or nil.
	Identity model.Read[model.ClusterID]
	Before   *model.Baseline

	// Change is nil unless a clone shows what the change is.
	Change *model.Change

	before  map[model.Ref]model.BaselineObject
	commits commits
	ignored *expect.Patterns
	// valuesWritten is keyed by ConfigMap.
	valuesWritten map[model.Ref]model.Read[time.Time]
	// users maps a source to the objects that apply or build from it.
	users map[model.Ref][]model.Ref
	// changing holds what Flux has yet to deliver a change to.
	changing sets.Set[model.Ref]
	// denials is what the readings so far have shown of the requests that each workload is refused.
	denials map[model.Ref]denialRecord
	// release is the Flux that runs.
	release string
}

// New works out what Flux manages. last is that of the reading before, or nil.
func New(last *Set, in *flux.Install) *Set {
	read := &in.Objects
	last = cmp.Or(last, &Set{})
	e := &Set{
		Install: in, release: in.Release(), Scope: cmp.Or(in.Want.Managed, &expect.Scope{}),
		Identity: last.Identity, Before: last.Before, before: last.before, Change: cmp.Or(in.Change, last.Change),
		ignored: last.ignored, valuesWritten: map[model.Ref]model.Read[time.Time]{},
	}
	if e.ignored == nil {
		e.ignored = expect.NewPatterns(e.Scope.Ignore)
	}
	maps.Copy(e.valuesWritten, last.valuesWritten)
	for _, values := range read.Values {
		e.valuesWritten[values.Of] = values.At
	}
	// What is in scope may follow the root's source, which is read in any case.
	withRoot := *read
	if source := in.Source.Value; source != nil && !e.Scope.Reads(source.Namespace) {
		withRoot.Flux = append(slices.Clip(read.Flux), *source)
	}
	e.Store = model.NewStore(last.Store, &withRoot, e.Scope.Reads)
	if read.Identity.Tried() {
		e.Identity = read.Identity
	}
	if read.Before != nil {
		e.Before, e.before = read.Before, map[model.Ref]model.BaselineObject{}
		for _, object := range read.Before.Objects {
			e.before[object.Ref] = object
		}
	}
	e.users = map[model.Ref][]model.Ref{}
	for _, o := range e.FluxObjects {
		for _, source := range append(slices.Clip(o.Sources), o.Source) {
			if source.Name != "" && !o.Is(model.KindImageUpdateAutomation) {
				e.users[source] = append(e.users[source], o.Ref)
			}
		}
	}
	e.commits = e.indexCommits()
	e.changing = e.aboutToChange()
	e.denials = e.recordDenials(last.denials)
	return e
}

func (e *Set) newAssessor(r *verdict.Run) *health.Assessor {
	a := health.NewAssessor(e.Cluster, r)
	a.Store, a.Ignored = e.Store, func(ref model.Ref) bool { return e.LeftOut(ref) && !e.IsRoot(ref) }
	a.UpToDate = func(ref model.Ref) bool { return !r.AwaitsChange() && !e.changing.Has(ref) }
	a.SeesProviders = len(e.Scope.Only) == 0 && len(e.Gaps) == 0
	return a
}

// isManaged reports whether an object is one of Flux's, was applied by one, or runs the pods of a custom
// resource that was. A Job that something else made is no part of that, as it may fail by design.
func (e *Set) isManaged(o *model.Object) bool {
	parent := e.Parent(o.Ref)
	return o.Flux != nil || model.KindOf(parent).IsFlux() || (parent.Name != "" && !o.Is(model.KindJob))
}

// LeftOut reports whether the user left an object out. What is not Flux's goes with its parent, as does a generated chart.
func (e *Set) LeftOut(ref model.Ref) bool {
	if !e.Scope.Reads(ref.Namespace) || e.ignored.Match(ref) {
		return true
	}
	parent := e.Parent(ref)
	if parent.Name == "" || (model.KindOf(ref).IsFlux() && e.GeneratedFor(ref) == nil) {
		return false
	}
	// An operator's workload is one step further down.
	return e.ignored.Match(parent) || (!model.KindOf(parent).IsFlux() && e.ignored.Match(e.Parent(parent)))
}

// isController reports whether an object is already required to meet the stricter rules on controllers.
func (e *Set) isController(ref model.Ref) bool {
	isInstance := e.Instance.Value != nil && ref.String() == e.Instance.Value.String()
	return isInstance || slices.ContainsFunc(e.Set.Targets, func(t *health.Target) bool { return t.Weight == verdict.Required && t.Ref() == ref })
}
