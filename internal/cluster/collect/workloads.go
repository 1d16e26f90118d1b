package collect

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
)

func (d *draft) readFluxWorkloads(ctx context.Context) {
	w := &d.Flux
	w.Namespace = d.Want.Namespace
	noServices := !d.Plan.Has(access.ListEndpointSlices)
	together(
		func() {
			var stamp kube.Stamp
			w.Owners, stamp = d.listDeployments(ctx)
			d.ServerTime = stamp.Date
		},
		func() {
			w.ReplicaSets, _ = list(ctx, d.client, d.inFlux(access.ListReplicaSets), convert.ReplicaSet)
		},
		func() { w.Pods, _ = list(ctx, d.client, d.inFlux(access.ListPods), convert.Pod) },
		func() { w.Leases = d.listLeases(ctx, d.inFlux(access.ListLeases)) },
		unless(noServices, func() { w.Services, _ = list(ctx, d.client, d.inFlux(access.ListServices), service) }),
		unless(noServices, func() { w.Endpoints = d.listEndpoints(ctx, d.inFlux(access.ListEndpointSlices)) }),
	)
}

func (o *Collector) inFlux(rule access.Rule) kube.Request {
	return kube.Request{Rule: rule, Namespace: o.Want.Namespace}
}

func (o *Collector) listDeployments(ctx context.Context) (model.Read[[]model.Workload], kube.Stamp) {
	return list(ctx, o.client, o.inFlux(access.ListDeployments), func(live *appsv1.Deployment) model.Workload {
		deployment := convert.Deployment(live)
		deployment.ImageWriters = convert.ImageWriters(live.ManagedFields)
		if o.Manifests != nil {
			deployment.Drift = o.Manifests.Drift(live)
		}
		return deployment
	})
}

func (o *Collector) listEndpoints(ctx context.Context, r kube.Request) model.Read[[]model.Endpoint] {
	read, _ := list(ctx, o.client, r, endpoints)
	if read.Err.Has(model.NotFound) {
		// Kubernetes before 1.21, where the fields read here have the same names.
		r.Version = "v1beta1"
		read, _ = list(ctx, o.client, r, endpoints)
	}
	return model.ReadOf(slices.Concat(read.Value...), read.Err)
}

func service(s *corev1.Service) model.Service {
	return model.Service{
		Name:             s.Name,
		Selector:         s.Spec.Selector,
		External:         s.Spec.Type == corev1.ServiceTypeExternalName,
		Portless:         len(s.Spec.Ports) == 0,
		PublishesUnready: s.Spec.PublishNotReadyAddresses,
	}
}

func endpoints(slice *discoveryv1.EndpointSlice) []model.Endpoint {
	var ports []int32
	for _, port := range slice.Ports {
		ports = append(ports, ptr.Deref(port.Port, 0))
	}
	var all []model.Endpoint
	for _, e := range slice.Endpoints {
		all = append(all, model.Endpoint{
			Service: slice.Labels[discoveryv1.LabelServiceName],
			Pod:     ptr.Deref(e.TargetRef, corev1.ObjectReference{}).Name,
			Ready:   ptr.Deref(e.Conditions.Ready, true),
			Ports:   ports,
		})
	}
	return all
}
