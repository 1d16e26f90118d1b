package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// longLease will not expire within any reasonable wait.
const longLease = 15 * time.Minute

// Lease requires that exactly one process acts for each target.
var Lease = verdict.Rule[*Set]{
	ID: "lease", Check: cause.Lease,
	Reads: append([]access.Rule{access.ListLeases, access.GetLease, access.GetConfigMapLock}, access.ListPodsAndOwners...),
	Judge: func(s *Set, r *verdict.Run) { s.eachRunnable(newLeaseChecker(s, r).checkLease) },
}

func (e leaseChecker) checkLease(t *health.Target) {
	f := e.about(t)
	if e.Unreadable(f, t.PodErrors()...) {
		return
	}
	// Without a steady process to lead, the fault is whatever stops the process.
	steady := slices.ContainsFunc(t.Current(), func(p model.Process) bool { return p.Container.Running() && !e.Crashing(p.Pod, p.Container) })
	f = f.SymptomIf(!steady)
	switch election := t.Election; {
	case !election.On && !election.Parallel:
		e.Add(judgeUnelected(f, t))
	case !election.On && t.Workloads.Leases.Err.Has(model.Forbidden):
		e.Omit(t.Workloads.Leases.Err)
		e.Add(f.Pass("its arguments ask for no election"))
	case e.Unreadable(f, t.Workloads.Leases.Err):
	// It may elect by default, or by a setting that is no argument.
	case !election.On && t.Lease() == nil:
		e.Add(f.Pass("its arguments ask for no election, and it holds no Lease"))
	default:
		e.Add(e.judgeLease(f, t))
	}
}

func (e leaseChecker) judgeLease(f verdict.Finding, t *health.Target) verdict.Finding {
	lock, lease, d := t.Election.Lock, t.Lease(), t.Workload
	f = f.WithKubectl(d.Namespace, "logs", "-l", d.Selector, "-c", t.Spec.Name, "--tail=20")
	if lease == nil && lock.Name == "" {
		return f.WithCode(cause.NoLeader, "%s asks for an election, and none of its pods holds a Lease", t.Name)
	}
	if lease == nil {
		return f.WithCode(cause.NoLeader, "the lock %s does not exist", lock.Name)
	}
	if lease.Holder == "" {
		return f.WithCode(cause.NoLeader, "%s has no holder", lease.Name)
	}

	holder, host := t.Holder(lease), model.HolderHost(lease)
	guessed := holder == nil
	if guessed {
		holder = t.GuessHolder(lease)
	}
	switch {
	case holder == nil && t.OnceOwned(host):
		return f.WithCode(cause.NoLeader, "%s names %s, a pod that is gone", lease.Name, host)
	case holder == nil:
		kind := "lease"
		if lock.IsConfigMap {
			kind = "configmap"
		}
		return f.WithCode(cause.LeaseHolderForeign, "%s is held by %s, for %s at a time", lease.Name, lease.Holder, lease.Duration).
			PersistentIf(lease.Duration > longLease).
			WithKubectl(lease.Namespace, "delete", kind, lease.Name)
	case !holder.Took(lease):
		return f.WithCode(cause.NoLeader, "%s names a process in %s that has ended", lease.Name, holder.Pod.Name)
	case !holder.Current && holder.Pod.Deleting:
		return f.WithCode(cause.LeaseHolderOutdated, "%s is terminating and still holds %s", holder.Pod.Name, lease.Name).WithCommand(health.LogsCommand(holder.Pod, holder.Container, false)...)
	case !holder.Current:
		f = f.WithCode(cause.LeaseHolderOutdated, "%s, of an earlier template, still holds %s", holder.Pod.Name, lease.Name)
		if t.HasStandbys() {
			deadlocked := slices.ContainsFunc(t.Current(), func(p model.Process) bool { return e.Uptime(p.Pod, p.Container) >= timing.Startup })
			f = f.WithEvidence("the new pod is not Ready until it leads, and a rolling update keeps the old one until then").FinalIf(deadlocked)
			f = t.Change(f, "patch", t.Resource(), "-p", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
		}
		return f
	}

	// client-go gives up a Lease that it has not renewed within about two thirds of its duration.
	period := cmp.Or(lock.RetryPeriod, lease.Duration*2/3)
	switch beat, silence := e.heartbeat(lease, period); {
	case beat == stale:
		return f.WithCode(cause.LeaseStale, "%s has not renewed %s for %s; it should every %s", holder.Pod.Name, lease.Name, silence, period).
			WithCommand(health.LogsCommand(holder.Pod, holder.Container, false)...)
	case beat == unconfirmed:
		return f.WithCode(cause.LeaseUnconfirmed, "waiting for %s to renew %s", holder.Pod.Name, lease.Name).WithCommand()
	case guessed:
		return f.WithCode(cause.LeaseHolderUnverified, "%s is held by %s, and the pod is on %s", lease.Name, host, holder.Pod.Node).WithCommand()
	case len(t.Current()) > 1:
		return f.Pass("%s leads; a standby that logs \"attempting to acquire\" is healthy", holder.Pod.Name)
	default:
		return f.Pass("%s leads, and renews %s", holder.Pod.Name, lease.Name)
	}
}

// judgeUnelected covers a controller with election off, where every process acts.
func judgeUnelected(f verdict.Finding, t *health.Target) verdict.Finding {
	d, running := t.Workload, t.Running()
	old := slices.IndexFunc(running, func(p model.Process) bool { return !p.Current })
	switch {
	case old >= 0:
		return f.WithCode(cause.LeaseHolderOutdated, "election is off, and the old pod %s still runs", running[old].Pod.Name).
			WithKubectl(d.Namespace, "get", "pods", "-l", d.Selector)
	case len(running) > 1:
		f = f.WithCode(cause.SeveralLeaders, "election is off, and %d pods of %s run", len(running), d.Name).TentativeIf(d.Replicas == 1)
		return t.Change(f, "scale", t.Resource(), "--replicas=1")
	case len(running) == 0:
		return f.WithCode(cause.NoLeader, "no process of %s runs", t.Name)
	default:
		return f.Pass("election is off, and only %s runs", running[0].Pod.Name)
	}
}
