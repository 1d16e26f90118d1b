package estate

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// State is how an object stands at the end of a reading.
type State string

// The states. Their values are part of the report.
const (
	Working State = "working"
	// Failing is for a root cause, and Waiting for what is held up or not yet reconciled.
	Failing      State = "failing"
	Waiting      State = "waiting"
	BrokenBefore State = "brokenBefore"
	Suspended    State = "suspended"
	Ignored      State = "ignored"
)

// Standing is one object's part in an outcome.
type Standing struct {
	evidence.Ref
	Family fluxapi.Family
	State  State
	// Before is empty if there is no baseline, or the object is new.
	Before baseline.State
	// Cause is the code of the root cause, or nil.
	Cause *verdict.Code
	// saved is what a baseline should say of it.
	saved baseline.State
}

// Standings returns every object and workload, in order.
func (e *Estate) Standings(out *verdict.Outcome) []Standing {
	all := map[evidence.Ref]*Standing{}
	add := func(ref evidence.Ref, state State, saved baseline.State) *Standing {
		kind, _ := fluxapi.Named(ref.Kind)
		all[ref] = &Standing{Ref: ref, Family: cmp.Or(kind.Family, fluxapi.Workloads), State: state, Before: e.before[ref].State, saved: saved}
		return all[ref]
	}
	for ref := range e.objects {
		if e.LeftOut(ref) {
			add(ref, Ignored, "")
		}
	}
	for ref := range e.found {
		if _, applied := e.parents[ref]; applied && e.LeftOut(ref) {
			add(ref, Ignored, "")
		}
	}
	for i, f := range out.Findings {
		ours := f.Check == cause.Managed || f.Check == cause.Workloads || (f.Check == cause.Sync && e.isRoot(f.Subject))
		if !ours || f.Subject.Namespace == "" || f.Subject.Name == "*" || (all[f.Subject] != nil && all[f.Subject].State != Working) {
			continue
		}
		root := out.Findings[out.Roots[i]]
		state, saved := e.stateOf(f, root, out.Roots[i] == i)
		add(f.Subject, state, saved).Cause = root.Code
	}
	standings := make([]Standing, 0, len(all))
	for _, ref := range slices.SortedFunc(maps.Keys(all), evidence.Ref.Compare) {
		standings = append(standings, *all[ref])
	}
	return standings
}

func (e *Estate) stateOf(f, root verdict.Finding, isRoot bool) (State, baseline.State) {
	switch {
	case f.Status == verdict.Skipped && f.Code == nil:
		return Suspended, baseline.Suspended
	case f.Status == verdict.Pass, f.Check == cause.Sync && f.Code != nil && f.Code.Status == verdict.Warn:
		return Working, baseline.Working
	case f.Code == nil:
		return Waiting, baseline.InProgress
	}
	state, saved := Waiting, baseline.Broken
	if underWay := root.Code.Status == verdict.Unknown || (root.Code.Passing && root.Settles == verdict.Never); underWay {
		saved = baseline.InProgress
	} else if isRoot {
		state = Failing
	}
	// With Flux itself down its last word has to count, or nothing could fail against this baseline.
	if o := e.objects[f.Subject]; o != nil && o.Ready.Status == snapshot.True && root.Check != cause.Managed && root.Check != cause.Workloads {
		saved = baseline.Working
	}
	if e.Before != nil && f.Weight == verdict.Advisory {
		state = BrokenBefore
	}
	return state, saved
}

// Baseline returns what a later run should compare with.
func (e *Estate) Baseline(out *verdict.Outcome) baseline.Cluster {
	cluster := baseline.Cluster{Identity: e.Identity.Value, FluxVersion: e.release, Objects: []baseline.Object{}}
	for _, s := range e.Standings(out) {
		if s.State == Ignored {
			continue
		}
		object := baseline.Object{Ref: s.Ref, State: s.saved, Parent: e.parents[s.Ref]}
		if o := e.objects[s.Ref]; o != nil {
			object.Revision = cmp.Or(o.Attempted, o.Revision)
		}
		cluster.Objects = append(cluster.Objects, object)
	}
	return cluster
}

// Unmet returns the objects that stand in the way of a pass, and those that they
// are compared with: an object's source, and a workload's parent.
func (e *Estate) Unmet(findings []verdict.Finding) []evidence.Ref {
	unmet := sets.New[evidence.Ref]()
	for _, f := range findings {
		if (f.Check != cause.Managed && f.Check != cause.Workloads) || f.Code == nil || (f.Status != verdict.Fail && f.Status != verdict.Unknown) {
			continue
		}
		if o := e.objects[f.Subject]; o != nil {
			unmet.Insert(o.Ref, o.Source)
		} else {
			unmet.Insert(f.Subject, e.parents[f.Subject])
		}
	}
	// The user may have no permission outside the scope.
	return slices.DeleteFunc(unmet.UnsortedList(), func(ref evidence.Ref) bool { return ref.Name == "" || !e.Scope.Reads(ref.Namespace) })
}
