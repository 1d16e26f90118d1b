package waiters

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// objectReader is a Waiter's Reader and Source.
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

func (r *objectReader) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(r.RequestTimeout, defaultRequestTimeout))
}

func (r *objectReader) readAll(ctx context.Context) []Result {
	queries, results := make([]Query, len(r.objects)), make([]Result, len(r.objects))
	for i, object := range r.objects {
		queries[i].Object = object
	}
	for i, answer := range Read(ctx, r, queries, func(q Query, live runtime.Object) ([]Result, error) {
		computed, err := Compute(live)
		if err != nil {
			computed = &status.Result{Status: status.UnknownStatus, Message: err.Error()}
		}
		return []Result{{Object: q.Object, Status: computed.Status, Message: computed.Message}}, nil
	}) {
		switch object := r.objects[i]; {
		case answer.Err != nil && !apierrors.IsNotFound(answer.Err):
			results[i] = Result{Object: object, Status: status.UnknownStatus, Message: answer.Err.Error()}
		// Without its name or its namespace, a query can match other objects.
		case len(answer.Items) != 1 || object.Name == "":
			results[i] = Result{Object: object, Status: status.NotFoundStatus, Message: apierrors.NewNotFound(object.Resource.GroupResource(), object.Name).Error()}
		default:
			results[i] = answer.Items[0]
		}
	}
	return results
}

func (r *objectReader) List(ctx context.Context, q Query, each func(runtime.Object) error) error {
	return List(ctx, func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := r.bounded(ctx)
		defer cancel()
		options.LabelSelector, options.FieldSelector = q.LabelSelector, q.FieldSelector
		return r.Client.Resource(q.Resource).Namespace(q.Namespace).List(ctx, options)
	}, each)
}

func (r *objectReader) Get(ctx context.Context, object Object) (runtime.Object, error) {
	ctx, cancel := r.bounded(ctx)
	defer cancel()
	return r.Client.Resource(object.Resource).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
}
