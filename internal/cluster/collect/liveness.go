package collect

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
)

// readLiveness calls the controllers' probes and reads their nodes.
func (d *draft) readLiveness(ctx context.Context, controllers []*install.Controller) {
	probes := map[string]func() model.Read[model.Answer]{}
	nodes := map[string]func() model.Read[model.Node]{}
	for _, c := range controllers {
		for _, p := range c.Sampled() {
			if node := p.Pod.Node; node != "" && d.Plan.Has(access.GetNode) {
				nodes[node] = func() model.Read[model.Node] { return d.readNode(ctx, node) }
			}
			for _, probe := range c.ProbesToCall(p) {
				if p.Container.Running() && probe.Port != 0 && d.Plan.Has(access.GetProxy) {
					probes[model.ProbeKey(p.Pod, p.Container.Name, probe.Kind)] = func() model.Read[model.Answer] {
						return d.client.Probe(ctx, p.Pod, probe)
					}
				}
			}
		}
	}
	together(
		func() { fill(d, &d.Answers, probes) },
		func() { fill(d, &d.Nodes, nodes) },
	)
}

func (d *draft) readNodes(ctx context.Context, needs []model.Need) {
	nodes := map[string]func() model.Read[model.Node]{}
	for _, need := range needs {
		nodes[need.Object.Name] = func() model.Read[model.Node] { return d.readNode(ctx, need.Object.Name) }
	}
	fill(d, &d.Nodes, nodes)
}

// readNode reads the Lease too, which shows a dead kubelet well before the condition does.
func (d *draft) readNode(ctx context.Context, name string) model.Read[model.Node] {
	var (
		node              model.Node
		object            *corev1.Node
		nodeErr, leaseErr *model.Error
	)
	together(
		func() {
			object, _, nodeErr = kube.Get[corev1.Node](ctx, d.client, kube.Request{Rule: access.GetNode, Name: name})
		},
		func() {
			r := kube.Request{Rule: access.GetLease, Namespace: corev1.NamespaceNodeLease, Name: name}
			node.Lease, leaseErr = getLease(ctx, d.client, r, convert.Lease)
		},
	)
	switch {
	case nodeErr.Has(model.NotFound):
		return model.ReadOf(model.Node{Problem: "it no longer exists"}, nil)
	case nodeErr == nil:
		for _, c := range object.Status.Conditions {
			if c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue {
				node.Problem = "Ready is " + string(c.Status) + ": " + cmp.Or(c.Message, c.Reason)
				return model.ReadOf(node, nil)
			}
		}
	}
	// Either half is worth having to a caller who is denied the other.
	if nodeErr.Has(model.Forbidden) && (node.Lease != nil || leaseErr.Transient()) {
		nodeErr = nil
	}
	return model.ReadOf(node, cmp.Or(nodeErr, leaseErr))
}
