package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// The accessors here ask for their evidence if the look lacks it. Call them only
// to explain a failure: healthy pods have warning events and error lines too.

func (j *judge) logs(pod *evidence.Pod, container string) evidence.Logs {
	key := evidence.ContainerKey(pod, container)
	return wanted(j, j.s.Logs, key, &j.out.Needs.Logs)
}

// events returns a pod's warnings, oldest first.
func (j *judge) events(pod *evidence.Pod) []evidence.Event {
	events := slices.DeleteFunc(slices.Clone(wanted(j, j.s.Events, pod.Namespace, &j.out.Needs.Events)),
		func(e evidence.Event) bool { return e.PodUID != pod.UID })
	slices.SortFunc(events, func(a, b evidence.Event) int {
		return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Message, b.Message))
	})
	return events
}

// probeEvents returns the kubelet's reports of one container's failed probes, oldest first.
func (j *judge) probeEvents(pod *evidence.Pod, container string) []evidence.Event {
	return slices.DeleteFunc(j.events(pod), func(e evidence.Event) bool {
		return e.Reason != "Unhealthy" || (e.Container != "" && e.Container != container)
	})
}

func isOfProbe(e evidence.Event, kind evidence.ProbeKind) bool {
	return strings.HasPrefix(e.Message, string(kind)+" probe")
}

// policies returns the NetworkPolicies that select a pod, by name.
func (j *judge) policies(pod *evidence.Pod) []evidence.Policy {
	policies := slices.DeleteFunc(slices.Clone(wanted(j, j.s.Policies, pod.Namespace, &j.out.Needs.Policies)), func(p evidence.Policy) bool {
		selector, err := labels.Parse(p.PodSelector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	slices.SortFunc(policies, func(a, b evidence.Policy) int { return cmp.Compare(a.Name, b.Name) })
	return policies
}

func wanted[T any](j *judge, reads map[string]evidence.Read[T], key string, needs *[]string) T {
	read := reads[key]
	if !read.Tried() && !slices.Contains(*needs, key) {
		*needs = append(*needs, key)
	}
	j.omit(read.Err)
	return read.Value
}

// nodeSkew is how far a pod's node is ahead of the API server. Each renewal of a
// Lease held from that node is dated by both clocks.
func (j *judge) nodeSkew(pod *evidence.Pod) time.Duration {
	leases := []*evidence.Lease{j.s.Nodes[pod.Node].Value.Lease}
	for _, c := range j.controllers {
		if holder := c.Holder(c.Lease()); holder != nil && holder.Pod.Node == pod.Node {
			leases = append(leases, c.Lease())
		}
	}
	for _, lease := range leases {
		if lease != nil && !lease.Stamped.IsZero() && !lease.Renewed.IsZero() {
			// Stamps are whole seconds, so less than two is no evidence of skew.
			return lease.Renewed.Sub(lease.Stamped).Truncate(2 * time.Second)
		}
	}
	return 0
}

// nodeNow is the time of this look by the clock of a pod's node.
func (j *judge) nodeNow(pod *evidence.Pod) time.Time { return j.s.ServerTime.Add(j.nodeSkew(pod)) }

func (j *judge) uptime(pod *evidence.Pod, container *evidence.PodContainer) time.Duration {
	if !container.Running() {
		return 0
	}
	return j.nodeNow(pod).Sub(container.RunningSince)
}
