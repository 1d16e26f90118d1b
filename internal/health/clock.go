package health

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// NodeSkew is how far a pod's node is ahead of the API server. Each renewal of a
// Lease held from that node is dated by both clocks.
func (s *Cluster) NodeSkew(pod *model.Pod) time.Duration { return s.SkewOf(pod.Node) }

// SkewOf is NodeSkew for a node by name.
func (s *Cluster) SkewOf(node string) time.Duration {
	leases := []*model.Lease{s.Nodes[node].Value.Lease}
	for _, t := range s.Leaders {
		if holder := t.Holder(t.Lease()); holder != nil && holder.Pod.Node == node {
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
func (s *Cluster) NodeNow(pod *model.Pod) time.Time { return s.Now.Add(s.NodeSkew(pod)) }

// Uptime is how long a container has run, or zero.
func (s *Cluster) Uptime(pod *model.Pod, container *model.PodContainer) time.Duration {
	if !container.Running() {
		return 0
	}
	return s.NodeNow(pod).Sub(container.RunningSince)
}

// Roughly rounds a duration for a message.
func Roughly(d time.Duration) time.Duration { return max(d, 0).Round(time.Second) }
