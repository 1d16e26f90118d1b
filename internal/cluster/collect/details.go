package collect

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// complete reads what the assessors need beside the objects themselves.
func (d *draft) complete(ctx context.Context, workloads []model.Workload) {
	// Each goroutine gets objects of its own to write to.
	services := d.others(func(o *model.GenericObject) bool { return len(o.Selector) > 0 })
	claims := d.others(func(o *model.GenericObject) bool { return o.StorageClass != "" && o.Progress == model.InProgress })
	together(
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
	late := sets.New[string]()
	_, err := kube.List(ctx, d.client, kube.Request{Rule: access.ListStorageClasses}, func(class *storagev1.StorageClass) {
		if ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer {
			late.Insert(class.Name)
		}
	})
	for _, claim := range claims {
		claim.AwaitsConsumer = model.ReadOf(late.Has(claim.StorageClass), err)
	}
}
