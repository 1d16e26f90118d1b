package model

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxHostname = 63

// podSuffix is what a Deployment, a DaemonSet or a StatefulSet adds to its own name.
var podSuffix = regexp.MustCompile(`^-(?:[a-z0-9]{1,10}-[a-z0-9]{5}|[b-df-hj-np-tv-z0-9]{5}|\d+)(?:-external-[a-z-]+)?$`)

// Lock is where a controller holds its election.
type Lock struct {
	// Name is empty if the Lease is known only by who holds it.
	Namespace, Name string
	// NameIsPrefix is set when the rest of the name hangs on a variable from a
	// ConfigMap or a Secret.
	NameIsPrefix bool
	IsConfigMap  bool
	// RetryPeriod is zero if it is not known.
	RetryPeriod time.Duration
}

// Election is how an owner's replicas choose the one that acts.
type Election struct {
	On   bool
	Lock Lock
	// Parallel is set if, with election off, any number of replicas may act.
	Parallel bool
	// LeaderPort, if set, is a port that only the leader opens, and that readiness depends on.
	LeaderPort int32
}

// HasStandbys reports whether replicas that do not lead stay unready by design.
func (o *Owner) HasStandbys() bool { return o.Election.On && o.Election.LeaderPort != 0 }

// Lease returns the controller's Lease, or nil. Others in the namespace are
// leftovers of earlier versions and shards.
func (o *Owner) Lease() *Lease {
	lock := o.Election.Lock
	if lock.Name == "" {
		return o.heldLease()
	}
	var found *Lease
	for i := range o.Workloads.Leases.Value {
		lease := &o.Workloads.Leases.Value[i]
		if lease.Namespace != lock.Namespace {
			continue
		}
		if lock.NameIsPrefix && strings.HasPrefix(lease.Name, lock.Name) && o.Holder(lease) != nil {
			if found == nil || lease.Renewed.After(found.Renewed) {
				found = lease
			}
		} else if !lock.NameIsPrefix && lease.Name == lock.Name {
			return lease
		}
	}
	return found
}

// heldLease returns the freshest Lease that names one of the pods, or one that was.
func (o *Owner) heldLease() (found *Lease) {
	for i := range o.Workloads.Leases.Value {
		lease := &o.Workloads.Leases.Value[i]
		// With no sign of an election, a Lease that has run out is a leftover.
		abandoned := !o.Election.On && lease.ReadAt.Sub(lease.Renewed) > lease.Duration
		if o.Signed(lease) && !abandoned && (found == nil || lease.Renewed.After(found.Renewed)) {
			found = lease
		}
	}
	return found
}

// Signed reports whether a Lease names one of the workload's pods, present or past.
func (o *Owner) Signed(lease *Lease) bool {
	return o.Holder(lease) != nil || o.OnceOwned(HolderHost(lease))
}

// Holder returns the process whose pod the Lease names, or nil. The name may
// have been left by an earlier process in that pod.
func (o *Owner) Holder(lease *Lease) *Process {
	if lease == nil || lease.Holder == "" {
		return nil
	}
	var found *Process
	for i := range o.Processes {
		p := &o.Processes[i]
		if !signsAs(p.Pod, HolderHost(lease)) {
			continue
		}
		// Pods can share a host name. The holder is the last to have started
		// before the Lease was taken.
		if found == nil || (p.Took(lease) && (!found.Took(lease) || p.Container.RunningSince.After(found.Container.RunningSince))) {
			found = p
		}
	}
	return found
}

// Took reports whether the container's present process can be the Lease's holder.
// Both times are from the node's clock.
func (p *Process) Took(lease *Lease) bool {
	started := p.Container.RunningSince
	// The runtime notes the start a little late, so a quick acquireTime can precede
	// it. A later renewal settles the matter, as the earlier process is dead.
	return p.Container.Running() && (!lease.Acquired.Before(started) || lease.Renewed.Sub(started) > time.Second)
}

// HolderHost is the holder's identity without the process's random suffix.
func HolderHost(lease *Lease) string {
	if cut := strings.LastIndexByte(lease.Holder, '_'); cut >= 0 {
		return lease.Holder[:cut]
	}
	return lease.Holder
}

// OnceOwned reports whether a host name has the form of this workload's pods.
func (o *Owner) OnceOwned(host string) bool {
	suffix, ok := strings.CutPrefix(host, o.Workload.Name)
	return ok && podSuffix.MatchString(suffix)
}

func signsAs(pod *Pod, host string) bool {
	short, _, _ := strings.Cut(host, ".")
	switch {
	case pod.HostNetwork:
		node, _, _ := strings.Cut(pod.Node, ".")
		return strings.EqualFold(short, node) || host == pod.Name
	case pod.Hostname != "":
		return short == pod.Hostname
	default:
		// cert-manager adds words of its own.
		return host == pod.Name || strings.HasPrefix(host, pod.Name+"-external-") || short == strings.TrimRight(pod.Name[:min(len(pod.Name), maxHostname)], "-.")
	}
}

// ProbesToCall returns the probes that a process should answer. A standby keeps
// the leader's port closed.
func (o *Owner) ProbesToCall(p Process) []Probe {
	probes := slices.Clone(p.Container.Probes)
	if !o.HasStandbys() || p.Container.Ready {
		return probes
	}
	if lease := o.Lease(); lease != nil {
		if holder := o.Holder(lease); holder != nil && holder.Pod == p.Pod && holder.Took(lease) {
			return probes
		}
	}
	return slices.DeleteFunc(probes, func(probe Probe) bool { return probe.Port == o.Election.LeaderPort })
}

// GuessHolder serves pods on the host network, whose machine may go by another
// name than its node. It takes the last one to have started before the Lease was taken.
func (o *Owner) GuessHolder(lease *Lease) *Process {
	var guess *Process
	for i := range o.Processes {
		p := &o.Processes[i]
		if p.Pod.HostNetwork && p.Container.Running() && !lease.Acquired.Before(p.Container.RunningSince) &&
			(guess == nil || p.Container.RunningSince.After(guess.Container.RunningSince)) {
			guess = p
		}
	}
	return guess
}

// Leader returns the process that acts for a controller, of whatever ReplicaSet, or nil.
func (o *Owner) Leader() *Process {
	if !o.Election.On || !o.Workloads.Leases.OK {
		if running := o.Running(); len(running) == 1 {
			return &running[0]
		}
		return nil
	}
	lease := o.Lease()
	if lease == nil || lease.Holder == "" {
		return nil
	}
	holder := o.Holder(lease)
	if holder == nil {
		return o.GuessHolder(lease)
	}
	if !holder.Took(lease) {
		return nil
	}
	return holder
}

// AtWork reports whether some process of a controller leads and is Ready, be it an old one.
func (o *Owner) AtWork() bool {
	leader := o.Leader()
	return leader != nil && leader.Pod.Ready && o.MeantToRun()
}
