package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// collection is one list: the queries that share a resource, a namespace and a selector.
type collection struct {
	resource            schema.GroupVersionResource
	kind                string
	namespace, selector string
}

type collected struct {
	stamp     kube.Stamp
	err       *evidence.Error
	names     map[string]int
	total     int
	workloads []evidence.Workload
	others    []evidence.Object
}

// readObjects answers the queries of the wait command.
func (d *draft) readObjects(ctx context.Context) {
	queries := d.Want.Wait
	matches := make([]evidence.Match, len(queries))
	members := d.resolve(ctx, matches)
	collections := slices.SortedFunc(maps.Keys(members), func(a, b collection) int { return members[a][0] - members[b][0] })

	// Two queries may find the same object.
	seen := sets.New[evidence.Ref]()
	byNamespace := map[string][]evidence.Workload{}
	for i, read := range waiters.Each(maxAtOnce, collections, func(c collection) collected { return d.collect(ctx, c, members[c]) }) {
		c := collections[i]
		for _, q := range members[c] {
			count := read.total
			if name := queries[q].Name; name != "" {
				count = read.names[name]
			}
			matches[q].Count = evidence.ReadOf(count, read.err)
		}
		if read.err != nil {
			continue
		}
		d.ServerTime = read.stamp.Date
		for _, w := range read.workloads {
			if !seen.Has(w.Ref()) {
				seen.Insert(w.Ref())
				byNamespace[c.namespace] = append(byNamespace[c.namespace], w)
			}
		}
		for _, object := range read.others {
			if !seen.Has(object.Ref) {
				seen.Insert(object.Ref)
				d.Objects.Others = append(d.Objects.Others, object)
			}
		}
	}
	d.Objects.Matches = matches
	// Discovery is read again only while a kind is missing.
	if slices.ContainsFunc(matches, func(m evidence.Match) bool { return m.Unserved || m.Count.Err.Has(evidence.NotFound) }) {
		d.kinds = nil
	}
	d.Objects.Workloads = d.withPods(ctx, byNamespace, d.ServerTime)
}

// resolve names each match, and returns the places of the queries that each list would answer.
func (d *draft) resolve(ctx context.Context, matches []evidence.Match) map[collection][]int {
	var err *evidence.Error
	if d.kinds == nil {
		d.kinds, err = d.client.Kinds(ctx)
	}
	members, mappings := map[collection][]int{}, map[string]*meta.RESTMapping{}
	for i, query := range d.Want.Wait {
		match := &matches[i]
		match.Subject = evidence.Ref{Kind: query.Kind, Namespace: query.Namespace, Name: cmp.Or(query.Name, query.Selector, "*")}
		if match.Count.Err = err; err != nil {
			continue
		}
		mapping, resolved := mappings[query.Kind]
		if !resolved {
			mapping = d.kinds.Find(query.Kind)
			mappings[query.Kind] = mapping
		}
		if match.Unserved = mapping == nil; match.Unserved {
			continue
		}
		if match.Subject.Kind = mapping.GroupVersionKind.Kind; mapping.Scope.Name() == meta.RESTScopeNameRoot {
			match.Subject.Namespace = ""
		}
		if match.Withheld = mapping.Resource.GroupResource() == corev1.Resource("secrets"); !match.Withheld {
			c := collection{mapping.Resource, match.Subject.Kind, match.Subject.Namespace, query.Selector}
			members[c] = append(members[c], i)
		}
	}
	return members
}

func (d *draft) collect(ctx context.Context, c collection, members []int) collected {
	wanted := sets.New[string]()
	for _, q := range members {
		wanted.Insert(d.Want.Wait[q].Name)
	}
	r := kube.Request{Rule: access.Rule{Verb: "list", Group: c.resource.Group, Resource: c.resource.Resource}, Namespace: c.namespace}
	if only := d.Want.Wait[members[0]].Name; c.selector != "" {
		r.Query = labelled(c.selector)
	} else if len(wanted) == 1 && only != "" {
		r.Query = named(only)
	}

	out := collected{names: map[string]int{}}
	take := func(name string, deleting bool) bool {
		// What matches a selector and is on its way out, as an old pod is, has been replaced.
		if !wanted.Has(name) && (!wanted.Has("") || deleting) {
			return false
		}
		out.names[name]++
		out.total++
		return true
	}
	if kind, ownsPods := workloadKinds[c.kind]; ownsPods && kind.rule.GroupResource() == c.resource.GroupResource() {
		out.stamp, out.err = kind.list(ctx, d.client, r, func(w evidence.Workload) {
			if take(w.Name, w.Deleting) {
				out.workloads = append(out.workloads, asApp(w))
			}
		})
		return out
	}
	r.Version = c.resource.Version
	reports := d.kinds.HasStatus(c.resource.GroupResource()) && !scheme.Scheme.IsGroupRegistered(c.resource.Group)
	out.stamp, out.err = kube.List(ctx, d.client, r, func(object *unstructured.Unstructured) {
		if take(object.GetName(), object.GetDeletionTimestamp() != nil) {
			out.others = append(out.others, convert.Object(object, reports))
		}
	})
	return out
}
