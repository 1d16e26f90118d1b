package collect

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"sync/atomic"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// source is where waiters.Read gets objects of any kind from.
type source struct {
	client *kube.Client
	// date is the API server's clock at the last reply.
	date atomic.Pointer[time.Time]
}

// builtIn returns a kind that client-go has a type for.
func builtIn(kind *model.Kind) schema.GroupVersionResource {
	return kind.GroupResource().WithVersion("v1")
}

// typed are the resources that are decoded into client-go's types, from protobuf.
var typed = func() sets.Set[schema.GroupVersionResource] {
	all := sets.New(discoveryv1.SchemeGroupVersion.WithResource("endpointslices"))
	for _, kind := range model.KindsWhere(func(k *model.Kind) bool { return scheme.Scheme.IsGroupRegistered(k.Group) }) {
		all.Insert(builtIn(kind))
	}
	return all
}()

// isCustom reports whether an object is of a kind that is neither built in nor Flux's.
func isCustom(ref model.Ref) bool {
	return !scheme.Scheme.IsGroupRegistered(ref.Group) && ref.Group != "apiextensions.k8s.io" && !model.KindOf(ref).IsFlux()
}

func request(verb string, object waiters.Object) kube.Request {
	r := kube.Request{Rule: access.OfAnyKind(verb, object.Resource.GroupResource()), Version: object.Resource.Version, Namespace: object.Namespace, Name: object.Name}
	if typed.Has(object.Resource) {
		r.Version = ""
	}
	return r
}

func (s *source) List(ctx context.Context, q waiters.Query, each func(runtime.Object) error) error {
	r := request("list", q.Object)
	r.Query = url.Values{"labelSelector": {q.LabelSelector}, "fieldSelector": {q.FieldSelector}}
	maps.DeleteFunc(r.Query, func(_ string, values []string) bool { return values[0] == "" })
	return s.finish(s.client.ListObjects(ctx, r, each))
}

func (s *source) Get(ctx context.Context, object waiters.Object) (runtime.Object, error) {
	live, stamp, err := s.client.GetObject(ctx, request("get", object))
	if err.Has(model.Undeclared) {
		err.Reason = model.Forbidden // So that the error of the list stands.
	}
	return live, s.finish(stamp, err)
}

func (s *source) finish(stamp kube.Stamp, err *model.Error) error {
	if err != nil {
		return err
	}
	s.date.Store(&stamp.Date)
	return nil
}

// readAll answers queries, and returns the API server's clock too.
func readAll[T any](
	ctx context.Context, client *kube.Client, queries []waiters.Query, keep func(waiters.Query, runtime.Object) ([]T, error),
) (reads []model.Read[[]T], date time.Time) {
	s := &source{client: client}
	for i, answer := range waiters.Read(ctx, s, queries, keep) {
		failure, isOurs := errors.AsType[*model.Error](answer.Err)
		if answer.Err != nil && !isOurs {
			failure = &model.Error{Reason: model.Failed, Request: request("get", queries[i].Object).Rule.In(queries[i].Namespace), Message: answer.Err.Error()}
		}
		reads = append(reads, model.ReadOf(answer.Items, failure))
	}
	return reads, ptr.Deref(s.date.Load(), time.Time{})
}

// item is a converted object. One of its fields is set.
type item struct {
	flux     *model.FluxObject
	workload *model.Workload
	generic  *model.GenericObject
}

// convert takes an object of any kind. hasStatus is as for convert.GenericObject.
func (o *Collector) convert(live runtime.Object, hasStatus bool) (item, error) {
	if w := convert.Workload(live); w != nil {
		// Drop what only the rules on controllers read.
		if w.AppliedBy, w.Labels, w.PodLabels, w.Containers = install.AppliedBy(w.Labels), nil, nil, nil; w.Current {
			w.StatusMessage = ""
		}
		return item{workload: w}, nil
	}
	kind := live.GetObjectKind().GroupVersionKind()
	if content, ok := live.(*unstructured.Unstructured); ok && model.KindOf(model.Ref{Group: kind.Group, Kind: kind.Kind}).IsFlux() {
		flux, err := convert.FluxObject(content, o.Registry.WatchedFields(kind.Kind))
		return item{flux: flux}, err
	}
	generic, err := convert.GenericObject(live, hasStatus)
	return item{generic: generic}, err
}

// add puts items in the snapshot, and returns the workloads, which have yet to be given their pods.
func (d *draft) add(items []item) (workloads []model.Workload) {
	for _, item := range items {
		switch {
		case item.flux != nil:
			d.Objects.Flux = append(d.Objects.Flux, *item.flux)
		case item.generic != nil:
			d.Objects.Others = append(d.Objects.Others, *item.generic)
		default:
			workloads = append(workloads, *item.workload)
		}
	}
	return workloads
}
