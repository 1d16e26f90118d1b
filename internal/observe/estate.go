package observe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// wholeEvery is how long a wait on some objects may leave the others unread.
const wholeEvery = 30 * time.Second

// ErrAnotherCluster is set once the cluster has turned out not to be the baseline's.
func (o *Observer) ErrAnotherCluster() error { return o.mismatch }

// readEstate goes from Kustomizations to what they apply, so that no object is
// read in a state from before the one that its parent reports. In a brief look,
// it reads only the unmet objects.
func (l *look) readEstate(ctx context.Context, unmet []evidence.Ref) {
	if !l.Plan.Has(fluxapi.Kinds[0].List()) {
		return
	}
	if l.Estate.Partial = l.Brief && l.Elapsed < l.wholeDueAt; !l.Estate.Partial {
		l.applied, l.wholeDueAt = sets.New[evidence.Ref](), l.Elapsed+wholeEvery
	}
	var first, second []fluxapi.Kind
	for _, kind := range fluxapi.Kinds {
		if kind.Name == fluxapi.Kustomization {
			first = append(first, kind)
		} else {
			second = append(second, kind)
		}
	}
	together(
		func() {
			l.readFluxObjects(ctx, first, unmet)
			l.readFluxObjects(ctx, second, unmet)
			if l.Plan.Has(access.ListJobs) {
				l.readAppliedWorkloads(ctx, unmet)
			}
		},
		unless(l.identified || (l.Baseline == nil && l.Want.Saving == nil), func() { l.identify(ctx) }),
	)
	if slices.ContainsFunc(l.Estate.Listings, func(listing snapshot.Listing) bool { return listing.Err != nil }) {
		l.wholeDueAt = 0
	}
}

// listings returns the lists to make of a kind.
func (l *look) listings(kind string, unmet []evidence.Ref) []evidence.Ref {
	namespaces := []string{metav1.NamespaceAll}
	if scope := l.Want.Managed; scope != nil && len(scope.Only) > 0 {
		namespaces = scope.Only
	}
	if l.Estate.Partial {
		unmet = slices.DeleteFunc(slices.Clone(unmet), func(ref evidence.Ref) bool { return ref.Kind != kind })
		if len(unmet) <= 1 {
			return unmet
		}
		within := sets.New[string]()
		for _, ref := range unmet {
			within.Insert(ref.Namespace)
		}
		if len(within) == 1 {
			namespaces = within.UnsortedList()
		}
	}
	var all []evidence.Ref
	for _, namespace := range namespaces {
		all = append(all, evidence.Ref{Kind: kind, Namespace: namespace})
	}
	return all
}

func listingRequest(rule access.Rule, of evidence.Ref) kube.Request {
	r := kube.Request{Rule: rule, Namespace: of.Namespace}
	if of.Name != "" {
		r.Query = named(of.Name)
	}
	return r
}

func (l *look) readFluxObjects(ctx context.Context, kinds []fluxapi.Kind, unmet []evidence.Ref) {
	var lists []evidence.Ref
	for _, kind := range kinds {
		if !l.APIs.OK || len(l.APIs.Value[kind.CRD()]) > 0 {
			lists = append(lists, l.listings(kind.Name, unmet)...)
		}
	}
	for i, read := range waiters.Each(maxAtOnce, lists, func(of evidence.Ref) evidence.Read[[]snapshot.FluxObject] { return l.listFluxObjects(ctx, of) }) {
		l.Estate.Listings = append(l.Estate.Listings, snapshot.Listing{Of: lists[i], Err: read.Err})
		l.Estate.Objects = append(l.Estate.Objects, read.Value...)
		for _, object := range read.Value {
			for _, entry := range object.Entries() {
				l.applied.Insert(entry.Ref)
			}
		}
	}
}

func (l *look) listFluxObjects(ctx context.Context, of evidence.Ref) evidence.Read[[]snapshot.FluxObject] {
	if !l.APIs.OK {
		return evidence.Read[[]snapshot.FluxObject]{Err: l.APIs.Err}
	}
	kind, _ := fluxapi.Named(of.Kind)
	r, watched := listingRequest(kind.List(), of), l.Registry.WatchedFields(kind.Name)
	r.Version = l.APIs.Value[kind.CRD()][0]
	var (
		objects    []snapshot.FluxObject
		unreadable *evidence.Error
	)
	_, err := kube.List(ctx, l.client, r, func(live *unstructured.Unstructured) {
		object, err := convert.Managed(live, watched)
		if objects = append(objects, object); err != nil {
			unreadable = &evidence.Error{Reason: evidence.Failed, Request: r.Rule.In(r.Namespace), Message: err.Error()}
		}
	})
	return evidence.ReadOf(objects, cmp.Or(err, unreadable))
}

func (l *look) readAppliedWorkloads(ctx context.Context, unmet []evidence.Ref) {
	var lists []evidence.Ref
	for _, kind := range fluxapi.WorkloadKinds {
		lists = append(lists, l.listings(kind.Kind, unmet)...)
	}
	byNamespace := map[string][]evidence.Workload{}
	for i, read := range waiters.Each(maxAtOnce, lists, func(of evidence.Ref) evidence.Read[[]evidence.Workload] {
		var applied []evidence.Workload
		kind := workloadKinds[of.Kind]
		_, err := kind.list(ctx, l.client, listingRequest(kind.rule, of), func(w evidence.Workload) {
			if w.AppliedBy = install.AppliedBy(w.Labels); w.AppliedBy.Name != "" || l.applied.Has(w.Ref()) {
				applied = append(applied, asApp(w))
			}
		})
		return evidence.ReadOf(applied, err)
	}) {
		l.Estate.Listings = append(l.Estate.Listings, snapshot.Listing{Of: lists[i], Err: read.Err})
		byNamespace[lists[i].Namespace] = append(byNamespace[lists[i].Namespace], read.Value...)
	}
	l.Estate.Workloads = l.withPods(ctx, byNamespace, l.ServerTime)
}

func (l *look) identify(ctx context.Context) {
	id := baseline.Identity{Server: fmt.Sprintf("%x", sha256.Sum256([]byte(l.client.Host())))}
	namespace, _, err := kube.Get[corev1.Namespace](ctx, l.client, kube.Request{Rule: access.GetNamespace, Name: metav1.NamespaceSystem})
	if err.Transient() {
		l.Estate.Identity.Err = err
		return
	}
	if err == nil {
		id.UID = string(namespace.UID)
	}
	l.Estate.Identity, l.identified = evidence.ReadOf(id, nil), true
	if l.Baseline != nil {
		l.Estate.Before, l.mismatch = l.Baseline.Find(id)
	}
}
