package collect

import (
	"context"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// endpoint is a pod behind a Service. Kubernetes also lists a pod that has none of the Service's named ports.
type endpoint struct {
	service              string
	hasPort, terminating bool
}

func endpointsOf(live runtime.Object) ([]endpoint, error) {
	slice, err := kube.As[discoveryv1.EndpointSlice](live)
	if err != nil {
		return nil, err
	}
	distinct := sets.New[endpoint]()
	for _, e := range slice.Endpoints {
		distinct.Insert(endpoint{slice.Labels[discoveryv1.LabelServiceName], len(slice.Ports) > 0, ptr.Deref(e.Conditions.Terminating, false)})
	}
	return distinct.UnsortedList(), nil
}

// readSelections finds out whether each Service leads anywhere. Endpoints settle that for
// most. For the rest it takes the templates, as a workload may be at zero or in a rollout.
func (d *draft) readSelections(ctx context.Context, services []*model.GenericObject) {
	served := inNamespacesOf(ctx, d.client, services, discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), endpointsOf)
	endpoints := map[model.Ref][]endpoint{}
	for namespace, read := range served {
		for _, e := range read.Value {
			ref := model.KindService.Ref(namespace, e.service)
			endpoints[ref] = append(endpoints[ref], e)
		}
	}
	empty := slices.DeleteFunc(services, func(s *model.GenericObject) bool {
		s.LacksPorts = len(s.TargetPorts) > 0 && lackPorts(endpoints[s.Ref])
		s.Selects = model.ReadOf(len(endpoints[s.Ref]) > 0 && !s.LacksPorts, served[s.Namespace].Err)
		return !s.Selects.OK || s.Selects.Value
	})
	for _, kind := range []*model.Kind{model.KindDeployment, model.KindStatefulSet, model.KindDaemonSet, model.KindJob, model.KindCronJob} {
		templates := inNamespacesOf(ctx, d.client, empty, builtIn(kind), func(live runtime.Object) ([]convert.Backend, error) {
			return []convert.Backend{convert.BackendOf(live)}, nil
		})
		empty = slices.DeleteFunc(empty, func(s *model.GenericObject) bool {
			read, selector, targets := templates[s.Namespace], labels.SelectorFromSet(s.Selector), sets.New(s.TargetPorts...)
			s.Selects = model.ReadOf(slices.ContainsFunc(read.Value, func(b convert.Backend) bool {
				// Only pods show that a port is missing, as admission may add a container that has it.
				return selector.Matches(b.Labels) && (!s.LacksPorts || targets.HasAny(b.PortNames...))
			}), read.Err)
			return !s.Selects.OK || s.Selects.Value
		})
	}
}

// lackPorts reports whether some pods are there to stay, and none of those has a port.
func lackPorts(endpoints []endpoint) bool {
	return slices.ContainsFunc(endpoints, func(e endpoint) bool { return !e.terminating }) &&
		!slices.ContainsFunc(endpoints, func(e endpoint) bool { return !e.terminating && e.hasPort })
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
