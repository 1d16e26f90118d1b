package collect

import (
	"context"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/collect/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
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

// readSelections finds out whether each Service selects anything. Endpoints settle
// that for most. For the rest it takes the templates, as a workload may be at zero.
func (d *draft) readSelections(ctx context.Context, services []*model.GenericObject) {
	served := inNamespacesOf(ctx, d.client, services, discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), func(live runtime.Object) ([]string, error) {
		slice, err := kube.As[discoveryv1.EndpointSlice](live)
		if err != nil || len(slice.Endpoints) == 0 {
			return nil, err
		}
		return []string{slice.Labels[discoveryv1.LabelServiceName]}, nil
	})
	names := map[string]sets.Set[string]{}
	for namespace, read := range served {
		names[namespace] = sets.New(read.Value...)
	}
	empty := slices.DeleteFunc(services, func(s *model.GenericObject) bool {
		s.Selects = model.ReadOf(names[s.Namespace].Has(s.Name), served[s.Namespace].Err)
		return !s.Selects.OK || s.Selects.Value
	})
	for _, kind := range []*model.Kind{model.KindDeployment, model.KindStatefulSet, model.KindDaemonSet, model.KindJob, model.KindCronJob} {
		templates := inNamespacesOf(ctx, d.client, empty, builtIn(kind), func(live runtime.Object) ([]labels.Set, error) {
			return []labels.Set{convert.PodLabels(live)}, nil
		})
		empty = slices.DeleteFunc(empty, func(s *model.GenericObject) bool {
			read, selector := templates[s.Namespace], labels.SelectorFromSet(s.Selector)
			s.Selects = model.ReadOf(slices.ContainsFunc(read.Value, func(template labels.Set) bool { return selector.Matches(template) }), read.Err)
			return !s.Selects.OK || s.Selects.Value
		})
	}
}

// inNamespacesOf lists a resource wherever some objects are. The result is keyed by namespace.
func inNamespacesOf[T any](
	ctx context.Context, client *kube.Client, objects []*model.GenericObject, resource schema.GroupVersionResource, keep func(runtime.Object) ([]T, error),
) map[string]model.Read[[]T] {
	var queries []waiters.Query
	byNamespace := map[string]model.Read[[]T]{}
	for _, o := range objects {
		if _, asked := byNamespace[o.Namespace]; !asked {
			byNamespace[o.Namespace], queries = model.Read[[]T]{}, append(queries, waiters.Query{Object: waiters.Object{Resource: resource, Namespace: o.Namespace}})
		}
	}
	reads, _ := readAll(ctx, client, queries, func(_ waiters.Query, live runtime.Object) ([]T, error) { return keep(live) })
	for i, read := range reads {
		byNamespace[queries[i].Namespace] = read
	}
	return byNamespace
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
