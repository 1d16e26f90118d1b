package workload

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// NodeSkew is how far a pod's node is ahead of the API server. Each renewal of a
// Lease held from that node is dated by both clocks.
func (s *Scene) NodeSkew(pod *evidence.Pod) time.Duration {
	leases := []*evidence.Lease{s.Nodes[pod.Node].Value.Lease}
	for _, t := range s.Controllers {
		if holder := t.Holder(t.Lease()); holder != nil && holder.Pod.Node == pod.Node {
			leases = append(leases, t.Lease())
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

// NodeNow is the time of this reading by the clock of a pod's node.
func (s *Scene) NodeNow(pod *evidence.Pod) time.Time { return s.Now.Add(s.NodeSkew(pod)) }

func (s *Scene) uptime(pod *evidence.Pod, container *evidence.PodContainer) time.Duration {
	if !container.Running() {
		return 0
	}
	return s.NodeNow(pod).Sub(container.RunningSince)
}
