package collect

import (
	"cmp"
	"context"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// complete reads what the assessors need beside the objects themselves.
func (d *draft) complete(ctx context.Context, workloads []model.Workload) {
	// Each goroutine gets objects of its own to write to.
	services := d.others(func(o *model.GenericObject) bool { return len(o.Selector) > 0 })
	claims := d.others(func(o *model.GenericObject) bool { return o.StorageClass != "" && o.Progress == model.InProgress })
	routes := d.others(func(o *model.GenericObject) bool { return len(o.Routing.Links) > 0 })
	together(
		func() { d.readLinks(ctx, routes) },
		func() { d.addWithPods(ctx, workloads) },
		func() { d.readSelections(ctx, services) },
		unless(len(claims) == 0, func() { d.readBindingModes(ctx, claims) }),
	)
}

// others returns the objects that pass a test, for a read to fill in.
func (d *draft) others(test func(*model.GenericObject) bool) (found []*model.GenericObject) {
	for i := range d.Objects.Others {
		if o := &d.Objects.Others[i]; test(o) {
			found = append(found, o)
		}
	}
	return found
}

// readBindingModes finds out which of the claims that are not bound only await their first pod.
func (d *draft) readBindingModes(ctx context.Context, claims []*model.GenericObject) {
	late := map[string]bool{}
	_, err := kube.List(ctx, d.client, kube.Request{Rule: access.ListStorageClasses}, func(class *storagev1.StorageClass) {
		late[class.Name] = ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	})
	for _, claim := range claims {
		bindsLate, exists := late[claim.StorageClass]
		claim.AwaitsConsumer, claim.LacksClass = model.ReadOf(bindsLate, err), !exists && err == nil
	}
}

// readLinks looks up the Services and Gateways that routes name. Anyone may have made those.
func (d *draft) readLinks(ctx context.Context, routes []*model.GenericObject) {
	var queries []waiters.Query
	places := map[model.Ref]int{}
	for _, route := range routes {
		for _, link := range route.Routing.Links {
			if _, asked := places[link.To]; !asked {
				object := waiters.Object{Resource: model.KindOf(link.To).GroupResource().WithVersion("v1"), Namespace: link.To.Namespace, Name: link.To.Name}
				places[link.To], queries = len(queries), append(queries, waiters.Query{Object: object})
			}
		}
	}
	reads, _ := readAll(ctx, d.client, queries, func(_ waiters.Query, live runtime.Object) ([]*model.LinkTarget, error) {
		return []*model.LinkTarget{convert.LinkTarget(live)}, nil
	})
	for _, route := range routes {
		for i, link := range route.Routing.Links {
			read := reads[places[link.To]]
			route.Routing.Links[i].Target = model.ReadOf(cmp.Or(read.Value...), read.Err)
		}
	}
}
