package collect

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// maxAtOnce bounds the reads of one kind that are under way together.
const maxAtOnce = 16

// together runs a handful of tasks at once.
func together(tasks ...func()) {
	waiters.Each(maxAtOnce, tasks, func(task func()) struct{} {
		task()
		return struct{}{}
	})
}

func unless(skip bool, task func()) func() {
	if skip {
		return func() {}
	}
	return task
}

// fill makes reads side by side, into one of the snapshot's maps.
func fill[T any](d *draft, into *map[string]model.Read[T], reads map[string]func() model.Read[T]) {
	keys := slices.Collect(maps.Keys(reads))
	for i, read := range waiters.Each(maxAtOnce, keys, func(key string) model.Read[T] { return reads[key]() }) {
		store(d, into, keys[i], read)
	}
}

func store[T any](d *draft, into *map[string]model.Read[T], key string, read model.Read[T]) {
	d.maps.Lock()
	defer d.maps.Unlock()
	if *into == nil {
		*into = map[string]model.Read[T]{}
	}
	(*into)[key] = read
}

// list reads a list and converts each item to its snapshot form.
func list[In, Out any](ctx context.Context, client *kube.Client, r kube.Request, convert func(*In) Out) (model.Read[[]Out], kube.Stamp) {
	var converted []Out
	stamp, err := kube.List(ctx, client, r, func(item *In) { converted = append(converted, convert(item)) })
	return model.ReadOf(converted, err), stamp
}

func labelled(selector string) url.Values { return url.Values{"labelSelector": {selector}} }

func withFields(selector string) url.Values { return url.Values{"fieldSelector": {selector}} }

func named(name string) url.Values {
	return withFields(fields.OneTermEqualSelector("metadata.name", name).String())
}
