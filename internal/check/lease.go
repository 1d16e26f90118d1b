package check

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
)

func (j *judge) checkLease(c *install.Controller) {
	f := j.about(cause.Lease, c)
	if j.unreadable(f, podErrors(c)...) {
		return
	}
	// Without a steady process to lead, the fault is whatever stops the process.
	steady := slices.ContainsFunc(c.Current(), func(p install.Process) bool { return p.Container.Running() && !j.crashing(p.Pod, p.Container) })
	f = f.asSymptom(!steady)
	if !c.Elects() {
		j.add(judgeUnelected(f, c))
	} else if !j.unreadable(f, c.Workloads.Leases.Err) {
		j.add(j.judgeLease(f, c))
	}
}

func (j *judge) judgeLease(f Finding, c *install.Controller) Finding {
	lock, lease, d := c.Lock(), c.Lease(), c.Deployment
	f = f.kubectl(d.Namespace, "logs", "-l", d.Selector, "-c", c.Spec.Name, "--tail=20")
	if lease == nil {
		return f.has(cause.NoLeader, "the lock %s does not exist", lock.Name)
	}
	if lease.Holder == "" {
		return f.has(cause.NoLeader, "%s has no holder", lease.Name)
	}

	holder, host := c.Holder(lease), install.HolderHost(lease)
	guessed := holder == nil
	if guessed {
		holder = guessHolder(c, lease)
	}
	switch {
	case holder == nil && c.OnceOwned(host):
		return f.has(cause.NoLeader, "%s names %s, a pod that is gone", lease.Name, host)
	case holder == nil:
		kind := "lease"
		if lock.IsConfigMap {
			kind = "configmap"
		}
		return f.has(cause.LeaseHolderForeign, "%s is held by %s, for %s at a time", lease.Name, lease.Holder, lease.Duration).
			kubectl(lease.Namespace, "delete", kind, lease.Name)
	case !holder.Took(lease):
		return f.has(cause.NoLeader, "%s names a process in %s that has ended", lease.Name, holder.Pod.Name)
	case !holder.Current && holder.Pod.Deleting:
		return f.has(cause.LeaseHolderOutdated, "%s is terminating and still holds %s", holder.Pod.Name, lease.Name).run(logsCommand(holder.Pod, holder.Container, false)...)
	case !holder.Current:
		f = f.has(cause.LeaseHolderOutdated, "%s, of an earlier ReplicaSet, still holds %s", holder.Pod.Name, lease.Name)
		if c.HasStandbys() {
			f = f.withEvidence("the new pod is not Ready until it leads, and a rolling update keeps the old one until then").
				kubectl(d.Namespace, "patch", "deployment/"+d.Name, "-p", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
		}
		return f
	}

	switch beat, silence := j.heartbeat(lease, lock.RetryPeriod); {
	case beat == stale:
		return f.has(cause.LeaseStale, "%s has not renewed %s for %s; it should every %s", holder.Pod.Name, lease.Name, silence, lock.RetryPeriod).
			run(logsCommand(holder.Pod, holder.Container, false)...)
	case beat == unconfirmed:
		return f.has(cause.LeaseUnconfirmed, "waiting for %s to renew %s", holder.Pod.Name, lease.Name).run()
	case guessed:
		return f.has(cause.LeaseHolderUnverified, "%s is held by %s, and the pod is on %s", lease.Name, host, holder.Pod.Node).run()
	case len(c.Current()) > 1:
		return f.holds("%s leads; a standby that logs \"attempting to acquire\" is healthy", holder.Pod.Name)
	default:
		return f.holds("%s leads, and renews %s", holder.Pod.Name, lease.Name)
	}
}

// guessHolder serves pods on the host network, whose machine may go by another
// name than its node. It takes the last one to have started before the Lease was taken.
func guessHolder(c *install.Controller, lease *evidence.Lease) *install.Process {
	var guess *install.Process
	for i := range c.Processes {
		p := &c.Processes[i]
		if p.Pod.HostNetwork && p.Container.Running() && !lease.Acquired.Before(p.Container.RunningSince) &&
			(guess == nil || p.Container.RunningSince.After(guess.Container.RunningSince)) {
			guess = p
		}
	}
	return guess
}

// judgeUnelected covers a controller with election off, where every process acts.
func judgeUnelected(f Finding, c *install.Controller) Finding {
	d, running := c.Deployment, runningProcesses(c)
	old := slices.IndexFunc(running, func(p install.Process) bool { return !p.Current })
	switch {
	case old >= 0:
		return f.has(cause.LeaseHolderOutdated, "election is off, and the old pod %s still runs", running[old].Pod.Name).
			kubectl(d.Namespace, "get", "pods", "-l", d.Selector)
	case len(running) > 1:
		return f.has(cause.SeveralLeaders, "election is off, and %d pods of %s run", len(running), d.Name).asTentative(d.Replicas == 1).
			kubectl(d.Namespace, "scale", "deployment/"+d.Name, "--replicas=1")
	case len(running) == 0:
		return f.has(cause.NoLeader, "no process of %s runs", c.Name())
	default:
		return f.holds("election is off, and only %s runs", running[0].Pod.Name)
	}
}

func runningProcesses(c *install.Controller) []install.Process {
	return slices.DeleteFunc(slices.Clone(c.Processes), func(p install.Process) bool { return !p.Container.Running() })
}

// leaderOf returns the process that acts for a controller, of whatever ReplicaSet, or nil.
func leaderOf(c *install.Controller) *install.Process {
	if !c.Elects() || !c.Workloads.Leases.OK {
		if running := runningProcesses(c); len(running) == 1 {
			return &running[0]
		}
		return nil
	}
	lease := c.Lease()
	if lease == nil || lease.Holder == "" {
		return nil
	}
	holder := c.Holder(lease)
	if holder == nil {
		return guessHolder(c, lease)
	}
	if !holder.Took(lease) {
		return nil
	}
	return holder
}
