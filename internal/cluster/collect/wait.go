package collect

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// readQueries answers the queries of the wait command.
func (d *draft) readQueries(ctx context.Context) {
	matches := make([]model.Match, len(d.Want.Wait))
	queries, places := d.resolve(ctx, matches)
	reads, date := readAll(ctx, d.client, queries, func(q waiters.Query, live runtime.Object) ([]item, error) {
		// What matches a selector and is on its way out, as an old pod is, has been replaced.
		if object, ok := live.(metav1.Object); ok && q.Name == "" && object.GetDeletionTimestamp() != nil {
			return nil, nil
		}
		converted, err := d.convert(live, !scheme.Scheme.IsGroupRegistered(q.Resource.Group) && d.kinds.HasStatus(q.Resource))
		return []item{converted}, err
	})
	var workloads []model.Workload
	for i, read := range reads {
		matches[places[i]].Count = model.ReadOf(len(read.Value), read.Err)
		workloads = append(workloads, d.add(read.Value)...)
	}
	// Discovery is read again only while a kind is missing.
	if slices.ContainsFunc(matches, func(m model.Match) bool { return m.Unserved || m.Count.Err != nil }) {
		d.kinds = nil
	}
	d.ServerTime, d.Objects.Matches = date, matches
	d.complete(ctx, workloads)
}

// resolve names each match, and returns what to ask for with the place of its match.
func (d *draft) resolve(ctx context.Context, matches []model.Match) (queries []waiters.Query, places []int) {
	var err *model.Error
	if d.kinds == nil {
		if d.discovery, err = d.client.Discover(ctx); err == nil {
			d.kinds = d.discovery.Kinds(ctx, func(string) bool { return true })
		}
	}
	mappings := map[string]*meta.RESTMapping{}
	for i, query := range d.Want.Wait {
		match := &matches[i]
		match.Subject = model.Ref{Kind: query.Kind, Namespace: query.Namespace, Name: cmp.Or(query.Name, query.Selector, "*")}
		if match.Count.Err = err; err != nil {
			continue
		}
		mapping, resolved := mappings[query.Kind]
		if !resolved {
			mapping = d.kinds.Find(query.Kind)
			mappings[query.Kind] = mapping
		}
		if mapping == nil {
			match.Count.Err = d.kinds.WhyUnknown(query.Kind)
			match.Unserved = match.Count.Err == nil
			continue
		}
		if match.Subject.Group, match.Subject.Kind = mapping.Resource.Group, mapping.GroupVersionKind.Kind; mapping.Scope.Name() == meta.RESTScopeNameRoot {
			match.Subject.Namespace = ""
		}
		if match.Withheld = mapping.Resource.GroupResource() == corev1.Resource("secrets"); !match.Withheld {
			object := waiters.Object{Resource: mapping.Resource, Namespace: match.Subject.Namespace, Name: query.Name}
			queries, places = append(queries, waiters.Query{Object: object, LabelSelector: query.Selector}), append(places, i)
		}
	}
	return queries, places
}
