package managed

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Applied requires that what Flux applied works.
var Applied = verdict.Rule[*Set]{
	ID: "estate-applied", Check: cause.Workloads,
	Reads: slices.Concat(access.ListApplied, access.ListPodsAndOwners, []access.Rule{
		access.ListAny, access.ListEndpointSlices, access.ListStorageClasses, access.GetNode, access.GetLog, access.ListEvents,
	}),
	Judge: func(e *Set, r *verdict.Run) {
		r.Decorate = e.inContext
		a := e.newAssessor(r)
		for _, o := range e.applied() {
			for _, f := range a.Assess(o) {
				if o.Workload != nil {
					r.Add(e.asWorkload(r, f, o))
				} else {
					r.Add(e.asOther(f, o))
				}
			}
		}
	},
}

// applied returns what is judged of the objects that Flux applied. Only the first few
// crashes have their logs read, so those that can fail the run come first.
func (e *Set) applied() []*model.Object {
	var fresh, old []*model.Object
	for _, o := range e.All {
		switch was, known := e.before[o.Ref]; {
		case o.Flux != nil || !e.isManaged(o) || e.LeftOut(o.Ref) || e.isController(o.Ref):
		case known && was.State != model.WasWorking:
			old = append(old, o)
		default:
			fresh = append(fresh, o)
		}
	}
	return append(fresh, old...)
}

func (e *Set) asWorkload(r *verdict.Run, f verdict.Finding, o *model.Object) verdict.Finding {
	w := o.Workload.Workload
	switch rolled := e.wasRolled(o); {
	case w.RunsToCompletion() && (w.Deleting || w.Paused):
		return r.About(o.Ref).Pass("is suspended or being cleaned up").WithStatus(verdict.Skipped)
	case f.Code == cause.RolloutIncomplete && !rolled && e.Cluster.OnlyScales(o.Workload):
		return r.About(o.Ref).Pass("is available, and scales to %d pods", w.Replicas)
	case f.Status == verdict.Pass && rolled && !w.RunsToCompletion():
		return e.awaitUptime(r, f, o)
	// Flux would undo a command that changes the workload.
	case f.Code == cause.OutOfMemory || f.Code == cause.BadArgument:
		return f.WithCommand()
	default:
		return f
	}
}

// wasRolled reports whether the change may have given a workload new pods.
func (e *Set) wasRolled(o *model.Object) bool {
	if e.Before != nil && e.Before.NotesFaults {
		return e.before[o.Ref].Version != o.Version()
	}
	return e.Cluster.SeemsRolled(o.Workload, e.Want.MinPodUptime)
}

// uptimeDue is when, on the run's clock, the pods of one version of a workload will have been up for long enough.
type uptimeDue struct {
	version string
	at      time.Duration
}

// awaitUptime holds back the pass of a rollout until its pods have lasted. Pods that scaling adds later do not start the wait again.
func (e *Set) awaitUptime(r *verdict.Run, f verdict.Finding, o *model.Object) verdict.Finding {
	all, wanted := verdict.MapMemory[model.Ref, uptimeDue](r), e.Want.MinPodUptime
	due := all[o.Ref]
	if due.version != o.Version() {
		due = uptimeDue{version: o.Version()}
		for _, p := range o.Workload.Current() {
			if uptime := max(e.Cluster.Uptime(p.Pod, p.Container), 0); uptime < wanted {
				due.at = max(due.at, r.Elapsed+wanted-uptime)
			}
		}
		all[o.Ref] = due
	}
	if r.Elapsed >= due.at {
		return f
	}
	f = f.WithCode(cause.StabilityUnproven, "the new pods of %s have been up for %s of %s", o.Ref, health.Roughly(wanted-(due.at-r.Elapsed)), wanted).
		WithTitle("its new pods have yet to last").WithAdvice("Allow a longer --timeout, or pass --stable-for 0.")
	if e.Want.StableFor == 0 && r.Elapsed >= e.Want.Timeout {
		return f.WithStatus(verdict.Warn)
	}
	return f
}

func (e *Set) asOther(f verdict.Finding, o *model.Object) verdict.Finding {
	switch {
	// Many kinds declare a status that nothing writes.
	case f.Code == cause.NoStatus:
		return verdict.Finding{Row: f.Row}.Pass("has no status")
	// Charts ship these for parts that a cluster may lack, such as its control plane's.
	case f.Code == cause.ServiceWithoutEndpoints && o.Generic.Headless && e.before[o.Ref].State != model.WasWorking:
		return f.WithStatus(verdict.Warn)
	case f.Code == cause.ObjectNotReady || f.Code == cause.ObjectFailed:
		for _, child := range e.Children(o.Ref) {
			// An old fault of a workload says nothing of why its owner has stopped working.
			if e.before[child.Ref].Fault.Code == "" || e.before[o.Ref].State != model.WasWorking {
				f = f.DependingOn(verdict.Group(child.Ref))
			}
		}
	}
	return f
}
