package collect

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// ownerKinds are the kinds that a controller can run as.
var ownerKinds = []*model.Kind{model.KindDeployment, model.KindStatefulSet, model.KindDaemonSet}

func (o *Collector) listOwners(ctx context.Context, kind *model.Kind, namespace string, query url.Values) model.Read[[]model.Workload] {
	var found []model.Workload
	_, err := o.client.ListObjects(ctx, kube.Request{Rule: access.List(kind), Namespace: namespace, Query: query}, func(live runtime.Object) error {
		if w := convert.Workload(live); w != nil {
			found = append(found, *w)
		}
		return nil
	})
	return model.ReadOf(found, err)
}

// findAnywhere returns the controllers among the cluster's workloads of a kind that match a query.
func (o *Collector) findAnywhere(ctx context.Context, kind *model.Kind, query url.Values) ([]*install.Controller, *model.Error) {
	owners := o.listOwners(ctx, kind, metav1.NamespaceAll, query)
	return install.Find(o.Registry, &model.Workloads{Owners: owners}), owners.Err
}

// readAddons reads the add-ons, and an operator outside Flux's namespace.
func (d *draft) readAddons(ctx context.Context) {
	if len(d.Want.Addons) == 0 && d.Want.Upgrade.KubernetesTarget() == "" && !d.Addons.Tried() {
		var cancel context.CancelFunc
		ctx, cancel = d.client.WithRequestTimeout(ctx)
		defer cancel()
	}
	var (
		asked, known       []*install.Controller
		askedErr, knownErr *model.Error
	)
	together(
		func() { asked, askedErr = d.findAsked(ctx) },
		func() { known, knownErr = d.findKnown(ctx) },
		unless(len(d.Want.Addons) == 0 || !d.Plan.Has(access.ListAPIServices), func() { d.readAPIServices(ctx) }),
	)
	// A caller who names each add-on's namespace need not be allowed to search the others.
	if len(d.Want.Addons) > 0 && len(d.Want.AddonsByName()) == len(d.Want.Addons) && knownErr.Has(model.Forbidden) {
		knownErr = nil
	}
	known = slices.DeleteFunc(known, func(c *install.Controller) bool {
		same := func(other *install.Controller) bool { return other.Ref() == c.Ref() }
		return slices.ContainsFunc(asked, same) && !slices.Contains(d.Want.Addons, c.Profile.Name)
	})
	read := waiters.Each(maxAtOnce, append(asked, known...), func(c *install.Controller) model.Workloads { return d.readAddon(ctx, c) })
	d.Addons = model.ReadOf(read, cmp.Or(askedErr, knownErr))
}

// findKnown searches by label. Asked again in one reading, or for a Kubernetes upgrade, it goes by every workload's image.
func (d *draft) findKnown(ctx context.Context) ([]*install.Controller, *model.Error) {
	var names []string
	for _, p := range d.Registry.All() {
		if p.Role != profile.RoleFlux {
			names = append(append(names, p.Name), p.Labels...)
		}
	}
	kinds, query := ownerKinds[:1], labelled(install.LabelName+" in ("+strings.Join(names, ",")+")")
	if d.AddonsByImage = d.Addons.Tried() || d.Want.Upgrade.KubernetesTarget() != ""; d.AddonsByImage {
		kinds, query = ownerKinds, nil
	}
	var found []*install.Controller
	for _, kind := range kinds {
		more, err := d.findAnywhere(ctx, kind, query)
		// Most add-ons are Deployments, and the other kinds may be closed to the caller.
		if err != nil && (kind == model.KindDeployment || err.Transient()) {
			return nil, err
		}
		found = append(found, more...)
	}
	return slices.DeleteFunc(found, func(c *install.Controller) bool {
		return c.Profile.Role == profile.RoleFlux || (c.Profile.Role == profile.RoleOperator && c.Workload.Namespace == d.Want.Namespace)
	}), nil
}

func (d *draft) findAsked(ctx context.Context) (found []*install.Controller, failure *model.Error) {
	for _, addon := range d.Want.AddonsByName() {
		namespace, name, _ := strings.Cut(addon, "/")
		var err *model.Error
		for _, kind := range ownerKinds {
			owners := d.listOwners(ctx, kind, namespace, named(name))
			if err = cmp.Or(err, owners.Err); len(owners.Value) > 0 {
				found, err = append(found, install.Find(d.Registry, &model.Workloads{AskedAs: addon, Owners: owners})...), nil
				break
			}
		}
		failure = cmp.Or(failure, err)
	}
	return found, failure
}

func (d *draft) readAddon(ctx context.Context, c *install.Controller) model.Workloads {
	namespace := c.Workload.Namespace
	w := model.Workloads{AskedAs: c.Workloads.AskedAs, Namespace: namespace, Owners: model.ReadOf([]model.Workload{*c.Workload}, nil)}
	own := func(rule access.Rule) kube.Request {
		return kube.Request{Rule: rule, Namespace: namespace, Query: labelled(c.Workload.Selector)}
	}
	together(
		func() { w.ReplicaSets, _ = list(ctx, d.client, own(access.ListReplicaSets), convert.ReplicaSet) },
		func() { w.Pods, _ = list(ctx, d.client, own(access.ListPods), convert.Pod) },
		unless(c.Election.Lock.Name == "", func() { w.Leases = d.readLock(ctx, c.Election.Lock) }),
		func() { d.readServicesOf(ctx, c, &w) },
	)
	// These point into w, so each read must end before the next looks at it.
	withPods := install.Find(d.Registry, &w)
	if c.Election.Lock.Name == "" {
		w.Leases = d.findHeld(ctx, withPods[0])
	}
	if !d.Brief {
		d.readLiveness(ctx, withPods)
	}
	return w
}

func (d *draft) readServicesOf(ctx context.Context, c *install.Controller, w *model.Workloads) {
	w.Services, _ = list(ctx, d.client, kube.Request{Rule: access.ListServices, Namespace: w.Namespace}, service)
	w.Services.Value = slices.DeleteFunc(w.Services.Value, func(s model.Service) bool { return !c.MeantFor(s) })
	var names []string
	for _, s := range w.Services.Value {
		names = append(names, s.Name)
	}
	if len(names) > 0 && slices.Contains(d.Want.Addons, c.Profile.Name) && d.Plan.Has(access.ListEndpointSlices) {
		ours := labelled(discoveryv1.LabelServiceName + " in (" + strings.Join(names, ",") + ")")
		w.Endpoints = d.listEndpoints(ctx, kube.Request{Rule: access.ListEndpointSlices, Namespace: w.Namespace, Query: ours})
	}
}
