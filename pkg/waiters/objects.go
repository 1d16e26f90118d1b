package waiters

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// objectReader is a Waiter's Reader.
type objectReader struct {
	Waiter
	objects []Object
	last    []Result
}

func (r *objectReader) Changed(context.Context) bool { return false }

func (r *objectReader) Read(ctx context.Context, _ Reading) Next {
	results := r.readAll(ctx)
	done := len(describeUnready(results)) == 0
	// A round that the deadline cut short says less than the one before it.
	if done || r.last == nil || ctx.Err() == nil {
		r.last = results
		if r.Progress != nil {
			r.Progress(results)
		}
	}
	return Next{Done: done}
}

func (r *objectReader) readAll(ctx context.Context) []Result {
	byCollection := map[Object][]Object{}
	for _, object := range r.objects {
		collection := Object{Resource: object.Resource, Namespace: object.Namespace}
		byCollection[collection] = append(byCollection[collection], object)
	}
	listed := map[Object]Result{}
	for _, results := range Each(maxRequestsInFlight, slices.Collect(maps.Values(byCollection)), func(objects []Object) map[Object]Result {
		return r.list(ctx, objects)
	}) {
		maps.Copy(listed, results)
	}
	return Each(maxRequestsInFlight, r.objects, func(object Object) Result {
		if result, ok := listed[object]; ok {
			return result
		}
		return r.get(ctx, object)
	})
}

// list reads objects of one resource and namespace. It returns nil if they are better read by name.
func (r *objectReader) list(ctx context.Context, objects []Object) map[Object]Result {
	if len(objects) == 1 {
		return nil
	}
	results := map[Object]Result{}
	for _, object := range objects {
		results[object] = resultOf(object, nil, apierrors.NewNotFound(object.Resource.GroupResource(), object.Name))
	}
	err := List(ctx, func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := r.bounded(ctx)
		defer cancel()
		return r.client(objects[0]).List(ctx, options)
	}, func(item runtime.Object) error {
		if live, ok := item.(*unstructured.Unstructured); ok {
			object := Object{Resource: objects[0].Resource, Namespace: live.GetNamespace(), Name: live.GetName()}
			if _, wanted := results[object]; wanted {
				results[object] = resultOf(object, live, nil)
			}
		}
		return nil
	})
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return nil
	}
	for _, object := range objects {
		if err != nil {
			results[object] = resultOf(object, nil, err)
		}
	}
	return results
}

func (r *objectReader) get(ctx context.Context, object Object) Result {
	ctx, cancel := r.bounded(ctx)
	defer cancel()
	live, err := r.client(object).Get(ctx, object.Name, metav1.GetOptions{})
	return resultOf(object, live, err)
}

func (r *objectReader) client(object Object) dynamic.ResourceInterface {
	return r.Client.Resource(object.Resource).Namespace(object.Namespace)
}

func (r *objectReader) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(r.RequestTimeout, defaultRequestTimeout))
}

func resultOf(object Object, live *unstructured.Unstructured, err error) Result {
	var computed *status.Result
	if err == nil {
		computed, err = Compute(live)
	}
	switch {
	case apierrors.IsNotFound(err):
		return Result{Object: object, Status: status.NotFoundStatus, Message: err.Error()}
	case err != nil:
		return Result{Object: object, Status: status.UnknownStatus, Message: err.Error()}
	default:
		return Result{Object: object, Status: computed.Status, Message: computed.Message}
	}
}
