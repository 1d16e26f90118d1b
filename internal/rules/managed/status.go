package managed

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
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

// ObjectStatus is one object's part in an outcome.
type ObjectStatus struct {
	model.Ref
	Family model.Family
	State  State
	// Before is empty if there is no baseline, or the object is new.
	Before model.BaselineState
	// Cause is the code of the root cause, or nil.
	Cause *verdict.Code
	// saved and fault are what a baseline should say of it.
	saved model.BaselineState
	fault model.Fault
}

// Statuses returns every object and workload, in order.
func (e *Set) Statuses(out *verdict.Outcome) []ObjectStatus {
	all := map[model.Ref]*ObjectStatus{}
	add := func(ref model.Ref, state State, saved model.BaselineState) *ObjectStatus {
		family := cmp.Or(model.KindOf(ref).Family, model.FamilyOthers)
		if o := e.Get(ref); o != nil && o.Workload != nil {
			family = model.FamilyWorkloads
		}
		all[ref] = &ObjectStatus{Ref: ref, Family: family, State: state, Before: e.before[ref].State, saved: saved}
		return all[ref]
	}
	for _, o := range e.All {
		if e.isManaged(o) && e.LeftOut(o.Ref) && !e.IsRoot(o.Ref) {
			add(o.Ref, Ignored, "")
		}
	}
	for i, f := range out.Findings {
		ours := f.Check == cause.Managed || f.Check == cause.Workloads || (f.Check == cause.Sync && e.IsRoot(f.Subject))
		if !ours || (f.Subject.Namespace == "" && e.Get(f.Subject) == nil) || f.Subject.Name == "*" || (f.Code == cause.ObjectContested && f.Status == verdict.Warn) {
			continue
		}
		// Of several findings on an object, the first that is no pass speaks, unless a later one fails the run.
		if first := all[f.Subject]; first != nil && first.State != Working && (f.Status != verdict.Fail || first.State == Failing || out.Roots[i] != i) {
			continue
		}
		root := out.Findings[out.Roots[i]]
		state, saved := e.stateOf(f, root, out.Roots[i] == i)
		s := add(f.Subject, state, saved)
		// An object that is merely busy has no fault to excuse.
		if s.Cause = root.Code; root.Code != nil && saved != model.WasWorking && root.Code != cause.ReconcilePending && root.Code != cause.StatusPending {
			s.fault = model.Fault{Code: root.Code.Name, Subject: root.Subject}
		}
	}
	statuses := make([]ObjectStatus, 0, len(all))
	for _, ref := range slices.SortedFunc(maps.Keys(all), model.Ref.Compare) {
		statuses = append(statuses, *all[ref])
	}
	return statuses
}

func (e *Set) stateOf(f, root verdict.Finding, isRoot bool) (State, model.BaselineState) {
	switch {
	case f.Status == verdict.Skipped && f.Code == nil && strings.HasPrefix(f.Message, health.NotJudged):
		return Ignored, ""
	case f.Status == verdict.Skipped && f.Code == nil:
		return Suspended, model.WasSuspended
	case f.Status == verdict.Pass, f.Check == cause.Sync && f.Code != nil && f.Code.Status == verdict.Warn, f.Status == verdict.Warn && f.Weight == verdict.Required:
		return Working, model.WasWorking
	case f.Code == nil:
		return Waiting, model.WasInProgress
	}
	state, saved := Waiting, model.WasBroken
	if root.InProgress() || root.Code.Status == verdict.Unknown {
		saved = model.WasInProgress
	} else if isRoot {
		state = Failing
	}
	// With Flux itself down its last word has to count, or nothing could fail against this baseline.
	if o := e.Store.Flux(f.Subject); o != nil && o.Ready.Status == model.True && root.Check != cause.Managed && root.Check != cause.Workloads {
		saved = model.WasWorking
	}
	switch {
	case !e.knowsBefore() || f.Weight != verdict.Advisory:
	case e.before[f.Subject].State == model.WasBroken || saved != model.WasInProgress || (root.Status != verdict.Skipped && !e.isYoung(root.Subject)):
		state = BrokenBefore
	case f.Code == cause.StabilityUnproven:
		state = Working
	}
	return state, saved
}

// isYoung reports whether a workload lacks only pods that were made a moment ago.
func (e *Set) isYoung(ref model.Ref) bool {
	o := e.Get(ref)
	return o != nil && o.Workload != nil && len(o.Workload.Current()) > 0 && !slices.ContainsFunc(o.Workload.Processes, func(p model.Process) bool {
		return !p.Pod.Ready && e.ServerTime.Sub(p.Pod.Created) > timing.Recent
	})
}

// Unmet returns the objects that stand in the way of a pass, and those that they
// are compared with: an object's source, and a workload's parent.
func (e *Set) Unmet(findings []verdict.Finding) []model.Ref {
	unmet := sets.New[model.Ref]()
	for _, f := range findings {
		if (f.Check != cause.Managed && f.Check != cause.Workloads) || f.Code == nil || (f.Status != verdict.Fail && f.Status != verdict.Unknown) {
			continue
		}
		if o := e.Store.Flux(f.Subject); o != nil {
			unmet.Insert(o.Ref, o.Source)
		} else {
			unmet.Insert(f.Subject, e.Parent(f.Subject))
		}
		switch {
		case f.Subject.Is(model.KindCronJob):
			unmet.Insert(model.KindJob.Ref(f.Subject.Namespace, ""))
		case f.Code == cause.ObjectContested:
			unmet.Delete(f.Subject)
			for _, owner := range f.DependsOn {
				unmet.Insert(model.Ref(owner))
			}
		}
	}
	// The user may have no permission outside the scope.
	return slices.DeleteFunc(unmet.UnsortedList(), func(ref model.Ref) bool {
		return ref.Kind == "" || ref.Kind == "Namespace" || !e.Scope.Reads(ref.Namespace)
	})
}
