package observe

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// findAnywhere returns the controllers among the cluster's Deployments that match a query.
func (o *Observer) findAnywhere(ctx context.Context, query url.Values) ([]*install.Controller, *evidence.Error) {
	deployments, _ := list(ctx, o.client, kube.Request{Rule: access.ListDeployments, Query: query}, convert.Deployment)
	return install.Find(o.registry, &evidence.Workloads{Owners: deployments}), deployments.Err
}

// readElsewhere looks for Flux in other namespaces, for a user who named the wrong one.
func (l *look) readElsewhere(ctx context.Context) {
	ctx, cancel := l.client.Briefly(ctx)
	defer cancel()
	found, err := l.findAnywhere(ctx, labelled(install.LabelPartOf+"=flux"))
	if err == nil && len(found) == 0 {
		found, err = l.findAnywhere(ctx, named(profile.SourceController))
	}
	var namespaces []string
	for _, c := range install.WithRole(found, profile.RoleFlux) {
		if c.Workload.Namespace != l.want.Namespace {
			namespaces = append(namespaces, c.Workload.Namespace)
		}
	}
	slices.Sort(namespaces)
	l.Elsewhere = evidence.ReadOf(slices.Compact(namespaces), err)
}

// readNeighbours reads the add-ons, and an operator outside Flux's namespace.
// Asked again in one look, it searches all Deployments.
func (l *look) readNeighbours(ctx context.Context) {
	if len(l.want.Addons) == 0 && !l.Neighbours.Tried() {
		var cancel context.CancelFunc
		ctx, cancel = l.client.Briefly(ctx)
		defer cancel()
	}
	query := labelled(install.LabelName + " in (" + strings.Join(append(l.registry.Names(profile.RoleAddon), profile.Operator), ",") + ")")
	if l.NeighboursByImage = l.Neighbours.Tried(); l.NeighboursByImage {
		query = nil
	}
	found, err := l.findAnywhere(ctx, query)
	found = slices.DeleteFunc(found, func(c *install.Controller) bool {
		return c.Profile.Role == profile.RoleFlux || (c.Profile.Role == profile.RoleOperator && c.Workload.Namespace == l.want.Namespace)
	})
	l.Neighbours = evidence.ReadOf(waiters.Each(maxAtOnce, found, func(c *install.Controller) evidence.Workloads { return l.readNeighbour(ctx, c) }), err)
}

func (l *look) readNeighbour(ctx context.Context, c *install.Controller) evidence.Workloads {
	namespace := c.Workload.Namespace
	w := evidence.Workloads{Namespace: namespace, Owners: evidence.ReadOf([]evidence.Workload{*c.Workload}, nil)}
	own := func(rule access.Rule) kube.Request {
		return kube.Request{Rule: rule, Namespace: namespace, Query: labelled(c.Workload.Selector)}
	}
	together(
		func() { w.ReplicaSets, _ = list(ctx, l.client, own(access.ListReplicaSets), convert.ReplicaSet) },
		func() { w.Pods, _ = list(ctx, l.client, own(access.ListPods), convert.Pod) },
		func() { w.Leases = l.readLock(ctx, c.Election.Lock) },
		func() {
			w.Services, _ = list(ctx, l.client, kube.Request{Rule: access.ListServices, Namespace: namespace}, service)
			w.Services.Value = slices.DeleteFunc(w.Services.Value, func(s evidence.Service) bool { return !c.SelectedBy(s) })
		},
	)
	if !l.Brief {
		l.readLiveness(ctx, install.Find(l.registry, &w))
	}
	return w
}

func (l *look) readLock(ctx context.Context, lock pods.Lock) evidence.Read[[]evidence.Lease] {
	r := kube.Request{Rule: access.GetLease, Namespace: lock.Namespace, Name: lock.Name}
	var (
		lease *evidence.Lease
		err   *evidence.Error
	)
	if lock.IsConfigMap {
		r.Rule = access.GetConfigMapLock
		lease, err = getLease(ctx, l.client, r, convert.ConfigMapLock)
	} else {
		lease, err = getLease(ctx, l.client, r, convert.Lease)
	}
	if lease == nil {
		return evidence.ReadOf[[]evidence.Lease](nil, err)
	}
	return evidence.ReadOf([]evidence.Lease{*lease}, nil)
}

// getLease returns nil, and no error, if there is no such lock.
func getLease[T any](ctx context.Context, client *kube.Client, r kube.Request, convert func(*T) evidence.Lease) (*evidence.Lease, *evidence.Error) {
	object, stamp, err := kube.Get[T](ctx, client, r)
	if err.Has(evidence.NotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lease := convert(object)
	lease.ReadAt, lease.ReadTook = stamp.Date, stamp.Took
	return &lease, nil
}
