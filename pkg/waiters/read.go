package waiters

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
)

const (
	// Past fewNamespaces, one list of the whole cluster takes the place of one for each.
	fewNamespaces = 8
	// A round may send requestBurst requests at once, and then requestsPerSecond.
	requestBurst, requestsPerSecond = 100, 50
	maxRequestsInFlight             = 32
)

// Query names objects of one resource. Without a namespace it covers all of them,
// and without a name every object that the selectors match.
type Query struct {
	Object
	LabelSelector, FieldSelector string
}

// Source reads straight from the API server. Its errors are those of k8s.io/apimachinery/pkg/api/errors.
type Source interface {
	// List calls each on every object that a query with no name matches.
	List(ctx context.Context, query Query, each func(runtime.Object) error) error
	Get(ctx context.Context, object Object) (runtime.Object, error)
}

// Answer is what one query found. With an error, it has no items.
type Answer[T any] struct {
	Items []T
	Err   error
}

// Read answers queries in one round, in their order, and keeps only what keep returns
// for each object. It takes one list for a resource or for each of a few namespaces.
// Where that is forbidden it asks for less: a namespace, and then each object by name.
func Read[T any](ctx context.Context, source Source, queries []Query, keep func(Query, runtime.Object) ([]T, error)) []Answer[T] {
	r := &round[T]{source: source, queries: queries, keep: keep, answers: make([]Answer[T], len(queries)), pace: rate.NewLimiter(requestsPerSecond, requestBurst)}
	all := make([]int, len(queries))
	for i := range all {
		all[i] = i
	}
	r.split(all, func(q Query) Query { q.Namespace, q.Name = "", ""; return q }, func(collection Query, members []int) {
		r.readCollection(ctx, collection, members)
	})
	return r.answers
}

// round refers to queries by their places. Each has one writer of its answer.
type round[T any] struct {
	source  Source
	queries []Query
	keep    func(Query, runtime.Object) ([]T, error)
	answers []Answer[T]
	pace    *rate.Limiter
}

// split reads, side by side, the queries that have the same key.
func (r *round[T]) split(members []int, key func(Query) Query, read func(Query, []int)) {
	groups := map[Query][]int{}
	for _, i := range members {
		groups[key(r.queries[i])] = append(groups[key(r.queries[i])], i)
	}
	Each(maxRequestsInFlight, slices.Collect(maps.Keys(groups)), func(q Query) struct{} { read(q, groups[q]); return struct{}{} })
}

func (r *round[T]) readCollection(ctx context.Context, collection Query, members []int) {
	namespaces := sets.New[string]()
	for _, i := range members {
		namespaces.Insert(r.queries[i].Namespace)
	}
	if len(namespaces) > fewNamespaces && !apierrors.IsForbidden(r.list(ctx, collection, members)) {
		return
	}
	r.split(members, func(q Query) Query { q.Name = ""; return q }, func(namespace Query, members []int) {
		if name := r.queries[members[0]].Name; len(members) == 1 && name != "" && namespace.FieldSelector == "" {
			namespace.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
		}
		if err := r.list(ctx, namespace, members); apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
			r.split(members, func(q Query) Query { return q }, func(q Query, members []int) { r.get(ctx, q, members) })
		}
	})
}

func (r *round[T]) list(ctx context.Context, list Query, members []int) error {
	wanted := map[Object][]int{}
	for _, i := range members {
		key := Object{Namespace: r.queries[i].Namespace, Name: r.queries[i].Name}
		wanted[key], r.answers[i] = append(wanted[key], i), Answer[T]{}
	}
	sleep(ctx, clock.RealClock{}, r.pace.Reserve().Delay())
	err := r.source.List(ctx, list, func(live runtime.Object) error {
		object, err := meta.Accessor(live)
		if err != nil {
			return err
		}
		namespace, name := object.GetNamespace(), object.GetName()
		for _, key := range slices.Compact([]Object{{Namespace: namespace, Name: name}, {Name: name}}) {
			err = cmp.Or(err, r.add(wanted[key], live), r.add(wanted[Object{Namespace: key.Namespace}], live))
		}
		return err
	})
	for _, i := range members {
		if err != nil {
			r.answers[i] = Answer[T]{Err: err}
		}
	}
	return err
}

// get leaves the list's error standing unless it can say more.
func (r *round[T]) get(ctx context.Context, q Query, members []int) {
	if q.Name == "" {
		return
	}
	sleep(ctx, clock.RealClock{}, r.pace.Reserve().Delay())
	live, err := r.source.Get(ctx, q.Object)
	for _, i := range members {
		switch {
		case apierrors.IsNotFound(err):
			r.answers[i].Err = nil
		case err == nil:
			r.answers[i].Err = r.add([]int{i}, live)
		case !apierrors.IsForbidden(err):
			r.answers[i].Err = err
		}
	}
}

func (r *round[T]) add(members []int, live runtime.Object) error {
	for _, i := range members {
		kept, err := r.keep(r.queries[i], live)
		if err != nil {
			return err
		}
		r.answers[i].Items = append(r.answers[i].Items, kept...)
	}
	return nil
}
