package install

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

const maxHostname = 63

var podSuffix = regexp.MustCompile(`^-[a-z0-9]{1,10}-[a-z0-9]{5}$`)

// Lease returns the controller's Lease, or nil. Others in the namespace are
// leftovers of earlier versions and shards.
func (c *Controller) Lease() *evidence.Lease {
	lock := c.Lock()
	var found *evidence.Lease
	for i := range c.Workloads.Leases.Value {
		lease := &c.Workloads.Leases.Value[i]
		if lease.Namespace != lock.Namespace {
			continue
		}
		if lock.NameIsPrefix && strings.HasPrefix(lease.Name, lock.Name) && c.Holder(lease) != nil {
			if found == nil || lease.Renewed.After(found.Renewed) {
				found = lease
			}
		} else if !lock.NameIsPrefix && lease.Name == lock.Name {
			return lease
		}
	}
	return found
}

// Holder returns the process whose pod the Lease names, or nil. The name may
// have been left by an earlier process in that pod.
func (c *Controller) Holder(lease *evidence.Lease) *Process {
	if lease == nil || lease.Holder == "" {
		return nil
	}
	var found *Process
	for i := range c.Processes {
		p := &c.Processes[i]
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
func (p *Process) Took(lease *evidence.Lease) bool {
	started := p.Container.RunningSince
	// The runtime notes the start a little late, so a quick acquireTime can precede
	// it. A later renewal settles the matter, as the earlier process is dead.
	return p.Container.Running() && (!lease.Acquired.Before(started) || lease.Renewed.Sub(started) > time.Second)
}

// HolderHost is the holder's identity without the process's random suffix.
func HolderHost(lease *evidence.Lease) string {
	if cut := strings.LastIndexByte(lease.Holder, '_'); cut >= 0 {
		return lease.Holder[:cut]
	}
	return lease.Holder
}

// OnceOwned reports whether a host name has the form of this Deployment's pods.
func (c *Controller) OnceOwned(host string) bool {
	suffix, ok := strings.CutPrefix(host, c.Deployment.Name)
	return ok && podSuffix.MatchString(suffix)
}

func signsAs(pod *evidence.Pod, host string) bool {
	short, _, _ := strings.Cut(host, ".")
	switch {
	case pod.HostNetwork:
		node, _, _ := strings.Cut(pod.Node, ".")
		return strings.EqualFold(short, node) || host == pod.Name
	case pod.Hostname != "":
		return short == pod.Hostname
	default:
		return host == pod.Name || short == strings.TrimRight(pod.Name[:min(len(pod.Name), maxHostname)], "-.")
	}
}

// ProbesToCall returns the probes that a process should answer. A standby keeps
// its artifact port closed.
func (c *Controller) ProbesToCall(p Process) []evidence.Probe {
	probes := slices.Clone(p.Container.Probes)
	if !c.HasStandbys() || p.Container.Ready {
		return probes
	}
	if lease := c.Lease(); lease != nil {
		if holder := c.Holder(lease); holder != nil && holder.Pod == p.Pod && holder.Took(lease) {
			return probes
		}
	}
	return slices.DeleteFunc(probes, func(probe evidence.Probe) bool { return probe.Port == c.ArtifactPort() })
}
