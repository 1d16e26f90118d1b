package controller

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// A kubelet renews its node's Lease four times in each lease duration.
const nodeRenewalsPerDuration = 4

// Nodes requires that the nodes of each target's pods are alive.
var Nodes = verdict.Rule[*Set]{
	ID: "nodes", Check: cause.Readiness,
	Reads: append([]access.Rule{access.GetNode, access.GetLease}, access.ListPodsAndOwners...),
	Judge: func(s *Set, r *verdict.Run) { s.eachRunnable(newLeaseChecker(s, r).checkNodes) },
}

func (e leaseChecker) checkNodes(t *health.Target) {
	names := sets.New[string]()
	for _, p := range t.Sampled() {
		names.Insert(p.Pod.Node)
	}
	for name := range names.Delete("") {
		f, read := e.about(t), e.Nodes[name]
		node, dead := read.Value, f.WithCommand("kubectl", "describe", "node", name)
		switch {
		case !read.Tried():
			e.postpone(t)
		case read.Err.Transient():
			e.Unreadable(f, read.Err)
		case !read.OK:
			e.Omit(read.Err)
		case node.Problem != "":
			e.Add(dead.WithCode(cause.NodeNotReady, "node %s: %s", name, node.Problem))
		case node.Lease != nil:
			switch beat, silence := e.heartbeat(node.Lease, node.Lease.Duration/nodeRenewalsPerDuration); beat {
			case stale:
				e.Add(dead.WithCode(cause.NodeNotReady, "the kubelet of %s has not renewed its Lease for %s", name, silence))
			case unconfirmed:
				e.Add(f.WithCode(cause.LeaseUnconfirmed, "waiting for the kubelet of %s to renew its Lease", name))
			case fresh:
			}
		}
	}
}
