package managed

import (
	"slices"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Applied requires that what Flux applied works.
var Applied = verdict.Rule[*Set]{
	ID: "managed-applied", Check: cause.Workloads,
	Reads: slices.Concat(access.ListApplied, access.ListPodsAndOwners, []access.Rule{
		access.ListAny, access.ListEndpointSlices, access.ListStorageClasses, access.GetNode, access.GetLog, access.ListEvents, access.CreateReview,
	}),
	Judge: func(e *Set, r *verdict.Run) {
		r.Decorate = e.inContext
		a, applied := e.newAssessor(r), e.applied()
		e.searchOldLogs(r, applied)
		starts := sync.OnceValue(e.findStarts)
		for _, o := range applied {
			for _, f := range a.Assess(o) {
				if o.Workload != nil {
					r.Add(e.asWorkload(r, f.TentativeIf(f.Code == cause.CrashLooping && e.crashedTooEarly(o, starts())), o))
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
	// A Job runs once, so an edit to what it reads is not what made it fail.
	case f.Code == cause.JobFailed && e.Before == nil && e.Change != nil && e.IsReached(o.Ref) && !e.commits.edited.Has(o.Ref) && w.RolledAt.Before(e.changeBegan()):
		return f.WithStatus(verdict.Warn).WithEvidence("it started before the change")
	case f.Code == cause.RolloutIncomplete && !rolled && e.Cluster.OnlyScales(o.Workload):
		return r.About(o.Ref).Pass("is available, and scales to %d pods", w.Replicas)
	case f.Status == verdict.Pass && w.Is(model.KindDaemonSet) && w.Replicas == 0:
		return e.checkPlacement(r, f, o)
	case f.Status == verdict.Pass && o.Workload.MeantToRun() && !w.RunsToCompletion():
		if rolled {
			f = e.awaitUptime(r, f, o)
		}
		if f.Status == verdict.Pass {
			f = e.awaitReload(r, f, o)
		}
		if f.Status == verdict.Pass {
			f = e.checkDenials(r, f, o)
		}
		return f
	case f.Code == cause.StabilityUnproven && health.StartedAtLast(o.Workload):
		return e.untilDeadline(r, f)
	// Flux would undo a command that changes the workload.
	case (f.Code == cause.OutOfMemory || f.Code == cause.BadArgument) && !slices.Contains(f.Command, "delete"):
		return f.WithCommand()
	default:
		return f
	}
}

// checkPlacement takes a DaemonSet that matches no node. That is a fault if the change made it leave the nodes that it ran on.
func (e *Set) checkPlacement(r *verdict.Run, f verdict.Finding, o *model.Object) verdict.Finding {
	if !e.rolledSinceBaseline(o) && !e.commits.edited.Has(o.Ref) {
		return f
	}
	nowhere := f.WithCode(cause.Unschedulable, "%s matches no node", o.Ref).WithTitle("it matches no node").
		WithAdvice("Correct its nodeSelector, its affinity or its tolerations. If it is meant to stop, pass --ignore for it.").WithCommand("kubectl", "get", "nodes", "--show-labels")
	switch stopped := e.hasStopped(r, o.Ref, e.changeBegan()); {
	case stopped.Value || o.Workload.Workload.Misscheduled:
		return nowhere.WithEvidence("it had pods until the change").Persistent()
	case stopped.Err.Transient():
		return r.Unread(f, stopped.Err)
	// It may be for a pool of nodes that is at zero.
	case e.isNew(o.Ref) || stopped.Err != nil:
		return nowhere.WithStatus(verdict.Warn)
	default:
		return f
	}
}

// wasRolled reports whether the change may have given a workload new pods.
func (e *Set) wasRolled(o *model.Object) bool {
	if e.Before != nil && e.Before.NotesFaults {
		return e.rolledSinceBaseline(o)
	}
	return e.Cluster.SeemsRolled(o.Workload, e.Want.MinPodUptime)
}

func (e *Set) rolledSinceBaseline(o *model.Object) bool {
	return e.Before != nil && e.Before.NotesFaults && e.before[o.Ref].Version != o.Version()
}

func (e *Set) asOther(f verdict.Finding, o *model.Object) verdict.Finding {
	switch {
	// Many kinds declare a status that nothing writes.
	case f.Code == cause.NoStatus && !model.KindOf(o.Ref).Routes:
		return verdict.Finding{Row: f.Row}.Pass("has no status")
	// Charts ship these for parts that a cluster may lack, such as its control plane's.
	case f.Code == cause.ServiceWithoutEndpoints && o.Generic.Headless && e.before[o.Ref].State != model.WasWorking:
		return f.WithStatus(verdict.Warn)
	case f.Code == cause.ServiceWithoutEndpoints && e.commits.meant.Has(o.Ref):
		return f.WithStatus(verdict.Warn)
	// The change may be what mends it.
	case f.Status == verdict.Fail && o.Is(model.KindCronJob) && e.ranOnlyBefore(o):
		return f.WithStatus(verdict.Warn).WithEvidence("no Job has started since the change")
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

// ranOnlyBefore reports whether all the Jobs of a CronJob are older than the commits.
func (e *Set) ranOnlyBefore(cronJob *model.Object) bool {
	return e.Change != nil && !slices.ContainsFunc(e.Children(cronJob.Ref), func(job *model.Object) bool {
		return job.Workload == nil || !job.Workload.Workload.RolledAt.Before(e.changeBegan())
	})
}
