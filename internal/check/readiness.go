package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
)

// A kubelet renews its node's Lease four times in each lease duration.
const nodeRenewalsPerDuration = 4

var imagePullReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
	"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed",
}

func (j *judge) checkReadiness(c *install.Controller) {
	f, d := j.about(cause.Readiness, c), c.Deployment
	if j.unreadable(f, podErrors(c)...) {
		if !d.Current && (!c.HasStandbys() || d.Replicas == 1) {
			j.add(j.rolloutIncomplete(c, d.StatusMessage))
		}
		return
	}

	nodesAlive := j.checkNodes(c)
	diagnosed := false
	// Until the Deployment is observed, its pods may be those that the new spec replaces.
	if d.Observed {
		for _, fault := range j.podFaults(c) {
			j.add(fault)
			diagnosed = true
		}
	}
	if diagnosed {
		return
	}
	if why := whyIncomplete(c); why != "" {
		j.add(j.rolloutIncomplete(c, why))
		return
	}
	for _, p := range c.Current() {
		if container := p.Container; container.Restarts > 0 {
			j.add(f.has(cause.Restarted, "%s has a restart count of %d, and has been up for %s",
				p.Pod.Name, container.Restarts, roughly(j.uptime(p.Pod, container))).run(logsCommand(p.Pod, container, true)...))
		}
	}
	if nodesAlive {
		j.add(f.holds("%d of %d pods are up to date and running", len(c.Current()), d.Replicas))
	}
}

// whyIncomplete is empty once a rollout is done.
func whyIncomplete(c *install.Controller) string {
	d, current := c.Deployment, c.Current()
	ready := 0
	for _, p := range current {
		ready += boolToInt(p.Pod.Ready && p.Container.Running())
	}
	old := slices.IndexFunc(c.Processes, func(p install.Process) bool { return !p.Current && !p.Pod.Deleting })
	switch {
	case !d.Observed:
		return "the new spec has not been acted on yet"
	case d.Paused && d.Updated < d.Replicas:
		return "the rollout is paused"
	case len(current) < int(d.Replicas):
		return fmt.Sprintf("%d of %d new pods exist", len(current), d.Replicas)
	case c.HasStandbys() && (ready == 0 || slices.ContainsFunc(current, func(p install.Process) bool { return !canStandBy(p) })),
		!c.HasStandbys() && ready < int(d.Replicas):
		return fmt.Sprintf("%d of %d new pods are Ready", ready, d.Replicas)
	case old >= 0:
		return "the old pod " + c.Processes[old].Pod.Name + " has not been replaced"
	// kstatus never calls a Deployment with a standby Current, and in time calls it Failed.
	case !d.Current && (!c.HasStandbys() || d.Replicas == 1):
		return d.StatusMessage
	default:
		return ""
	}
}

// canStandBy reports whether only the election could be keeping a pod unready.
func canStandBy(p install.Process) bool {
	return p.Container.Running() && !slices.ContainsFunc(p.Pod.Containers, func(c evidence.PodContainer) bool {
		return c.Name != p.Container.Name && !c.Init && !c.Ready
	})
}

func (j *judge) rolloutIncomplete(c *install.Controller, why string) Finding {
	d := c.Deployment
	f := j.about(cause.Readiness, c).has(cause.RolloutIncomplete, "%s: %s", d.Name, why).kubectl(d.Namespace, "describe", "pods", "-l", d.Selector)
	if d.Paused {
		f.Advice = "Resume the rollout."
		f = f.kubectl(d.Namespace, "rollout", "resume", "deployment/"+d.Name)
	}
	for _, p := range c.Current() {
		if p.Container.Running() {
			continue
		}
		for _, container := range p.Pod.Containers {
			if container.WaitingMessage != "" {
				f = f.withEvidence(fmt.Sprintf("%s: %s: %s", p.Pod.Name, container.WaitingReason, container.WaitingMessage))
			}
		}
		if events := j.events(p.Pod); len(events) > 0 {
			last := events[len(events)-1]
			f = f.withEvidence(fmt.Sprintf("%s: %s: %s", p.Pod.Name, last.Reason, last.Message))
			if outOfMemory.MatchString(last.Message) {
				return j.outOfMemory(c, p.Pod, p.Container)
			}
		}
	}
	return f
}

// podFaults names what keeps the current ReplicaSet's pods from running.
func (j *judge) podFaults(c *install.Controller) []Finding {
	f, d := j.about(cause.Readiness, c), c.Deployment
	var faults []Finding
	refusal := d.CreateFailure
	if c.ReplicaSet != nil {
		refusal = cmp.Or(c.ReplicaSet.CreateFailure, refusal)
	}
	if refusal != "" && len(c.Current()) < int(d.Replicas) {
		faults = append(faults, f.has(cause.PodCreationRefused, "%s", refusal).kubectl(d.Namespace, "describe", "replicasets", "-l", d.Selector))
	}
	for _, p := range c.Current() {
		describe := f.kubectl(d.Namespace, "describe", "pod", p.Pod.Name)
		if p.Pod.Unschedulable != "" {
			faults = append(faults, describe.has(cause.Unschedulable, "%s: %s", p.Pod.Name, p.Pod.Unschedulable))
		}
		for i := range p.Pod.Containers {
			container := &p.Pod.Containers[i]
			switch {
			case c.SharesPod && container != p.Container && j.isController(d, container.Name):
			case slices.Contains(imagePullReasons, container.WaitingReason):
				faults = append(faults, describe.has(cause.ImagePullFailed, "%s cannot pull %s", p.Pod.Name, container.Image).
					withEvidence(cmp.Or(container.WaitingMessage, container.WaitingReason)))
			case j.crashing(p.Pod, container):
				faults = append(faults, j.diagnoseCrash(c, p.Pod, container))
			}
		}
	}
	return faults
}

func (j *judge) isController(d *evidence.Deployment, container string) bool {
	return slices.ContainsFunc(j.controllers, func(c *install.Controller) bool { return c.Deployment == d && c.Spec.Name == container })
}

// checkNodes reports whether nothing stands against the nodes of a controller's pods.
func (j *judge) checkNodes(c *install.Controller) bool {
	f, before := j.about(cause.Readiness, c), len(j.out.Findings)
	var names []string
	for _, p := range c.Current() {
		if p.Pod.Node != "" {
			names = append(names, p.Pod.Node)
		}
	}
	for _, name := range sortedSet(names) {
		read := j.s.Nodes[name]
		node, dead := read.Value, f.run("kubectl", "describe", "node", name)
		switch {
		case !read.Tried():
			j.postpone(f)
		case read.Err.Transient():
			j.unreadable(f, read.Err)
		case !read.OK:
			j.omit(read.Err)
		case node.Problem != "":
			j.add(dead.has(cause.NodeNotReady, "node %s: %s", name, node.Problem))
		case node.Lease != nil:
			switch beat, silence := j.heartbeat(node.Lease, node.Lease.Duration/nodeRenewalsPerDuration); beat {
			case stale:
				j.add(dead.has(cause.NodeNotReady, "the kubelet of %s has not renewed its Lease for %s", name, silence))
			case unconfirmed:
				j.add(f.has(cause.LeaseUnconfirmed, "waiting for the kubelet of %s to renew its Lease", name))
			case fresh:
			}
		}
	}
	return len(j.out.Findings) == before
}
