package collect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
)

func (o *Collector) listLeases(ctx context.Context, r kube.Request) model.Read[[]model.Lease] {
	leases, stamp := list(ctx, o.client, r, convert.Lease)
	for i := range leases.Value {
		leases.Value[i].ReadAt, leases.Value[i].ReadTook = stamp.Date, stamp.Took
	}
	return leases
}

// findHeld returns the Leases that a controller's pods have signed. One that asks
// for an election may keep its Lease in any namespace.
func (d *draft) findHeld(ctx context.Context, c *install.Controller) model.Read[[]model.Lease] {
	search := func(r kube.Request) model.Read[[]model.Lease] {
		leases := d.listLeases(ctx, r)
		leases.Value = slices.DeleteFunc(leases.Value, func(lease model.Lease) bool { return !c.Signed(&lease) })
		return leases
	}
	near := search(kube.Request{Rule: access.ListLeases, Namespace: c.Election.Lock.Namespace})
	if !near.OK || len(near.Value) > 0 || !c.Election.On {
		return near
	}
	return search(kube.Request{Rule: access.ListLeases, Query: withFields("metadata.namespace!=" + corev1.NamespaceNodeLease)})
}

func (d *draft) readLock(ctx context.Context, lock model.Lock) model.Read[[]model.Lease] {
	r := kube.Request{Rule: access.GetLease, Namespace: lock.Namespace, Name: lock.Name}
	var (
		lease *model.Lease
		err   *model.Error
	)
	if lock.IsConfigMap {
		r.Rule = access.GetConfigMapLock
		lease, err = getLease(ctx, d.client, r, convert.ConfigMapLock)
	} else {
		lease, err = getLease(ctx, d.client, r, convert.Lease)
	}
	if lease == nil {
		return model.ReadOf[[]model.Lease](nil, err)
	}
	return model.ReadOf([]model.Lease{*lease}, nil)
}

// getLease returns nil, and no error, if there is no such lock.
func getLease[T any](ctx context.Context, client *kube.Client, r kube.Request, toLease func(*T) model.Lease) (*model.Lease, *model.Error) {
	object, stamp, err := kube.Get[T](ctx, client, r)
	if err.Has(model.NotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lease := toLease(object)
	lease.ReadAt, lease.ReadTook = stamp.Date, stamp.Took
	return &lease, nil
}
