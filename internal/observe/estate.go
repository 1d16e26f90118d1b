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
// read in a state from before the one that its parent reports. In a brief reading,
// it reads only the unmet objects.
func (d *draft) readEstate(ctx context.Context, unmet []evidence.Ref) {
	if !d.Plan.Has(fluxapi.Kinds[0].List()) {
		return
	}
	if d.Estate.Partial = d.Brief && d.Elapsed < d.wholeDueAt; !d.Estate.Partial {
		d.applied, d.wholeDueAt = sets.New[evidence.Ref](), d.Elapsed+wholeEvery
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
			d.readFluxObjects(ctx, first, unmet)
			d.readFluxObjects(ctx, second, unmet)
			if d.Plan.Has(access.ListJobs) {
				d.readAppliedWorkloads(ctx, unmet)
			}
		},
		unless(d.identified || (d.Baseline == nil && d.Want.Saving == nil), func() { d.identify(ctx) }),
	)
	if slices.ContainsFunc(d.Estate.Listings, func(listing snapshot.Listing) bool { return listing.Err != nil }) {
		d.wholeDueAt = 0
	}
}

// listings returns the lists to make of a kind.
func (d *draft) listings(kind string, unmet []evidence.Ref) []evidence.Ref {
	namespaces := []string{metav1.NamespaceAll}
	if scope := d.Want.Managed; scope != nil && len(scope.Only) > 0 {
		namespaces = scope.Only
	}
	if d.Estate.Partial {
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

func (d *draft) readFluxObjects(ctx context.Context, kinds []fluxapi.Kind, unmet []evidence.Ref) {
	var lists []evidence.Ref
	for _, kind := range kinds {
		if !d.APIs.OK || len(d.APIs.Value[kind.CRD()]) > 0 {
			lists = append(lists, d.listings(kind.Name, unmet)...)
		}
	}
	for i, read := range waiters.Each(maxAtOnce, lists, func(of evidence.Ref) evidence.Read[[]snapshot.FluxObject] { return d.listFluxObjects(ctx, of) }) {
		d.Estate.Listings = append(d.Estate.Listings, snapshot.Listing{Of: lists[i], Err: read.Err})
		d.Estate.Objects = append(d.Estate.Objects, read.Value...)
		for _, object := range read.Value {
			for _, entry := range object.Entries() {
				d.applied.Insert(entry.Ref)
			}
		}
	}
}

func (d *draft) listFluxObjects(ctx context.Context, of evidence.Ref) evidence.Read[[]snapshot.FluxObject] {
	if !d.APIs.OK {
		return evidence.Read[[]snapshot.FluxObject]{Err: d.APIs.Err}
	}
	kind, _ := fluxapi.Named(of.Kind)
	r, watched := listingRequest(kind.List(), of), d.Registry.WatchedFields(kind.Name)
	r.Version = d.APIs.Value[kind.CRD()][0]
	var (
		objects    []snapshot.FluxObject
		unreadable *evidence.Error
	)
	_, err := kube.List(ctx, d.client, r, func(live *unstructured.Unstructured) {
		object, err := convert.Managed(live, watched)
		if objects = append(objects, object); err != nil {
			unreadable = &evidence.Error{Reason: evidence.Failed, Request: r.Rule.In(r.Namespace), Message: err.Error()}
		}
	})
	return evidence.ReadOf(objects, cmp.Or(err, unreadable))
}

func (d *draft) readAppliedWorkloads(ctx context.Context, unmet []evidence.Ref) {
	var lists []evidence.Ref
	for _, kind := range fluxapi.WorkloadKinds {
		lists = append(lists, d.listings(kind.Kind, unmet)...)
	}
	byNamespace := map[string][]evidence.Workload{}
	for i, read := range waiters.Each(maxAtOnce, lists, func(of evidence.Ref) evidence.Read[[]evidence.Workload] {
		var applied []evidence.Workload
		kind := workloadKinds[of.Kind]
		_, err := kind.list(ctx, d.client, listingRequest(kind.rule, of), func(w evidence.Workload) {
			if w.AppliedBy = install.AppliedBy(w.Labels); w.AppliedBy.Name != "" || d.applied.Has(w.Ref()) {
				applied = append(applied, asApp(w))
			}
		})
		return evidence.ReadOf(applied, err)
	}) {
		d.Estate.Listings = append(d.Estate.Listings, snapshot.Listing{Of: lists[i], Err: read.Err})
		byNamespace[lists[i].Namespace] = append(byNamespace[lists[i].Namespace], read.Value...)
	}
	d.Estate.Workloads = d.withPods(ctx, byNamespace, d.ServerTime)
}

func (d *draft) identify(ctx context.Context) {
	id := baseline.Identity{Server: fmt.Sprintf("%x", sha256.Sum256([]byte(d.client.Host())))}
	namespace, _, err := kube.Get[corev1.Namespace](ctx, d.client, kube.Request{Rule: access.GetNamespace, Name: metav1.NamespaceSystem})
	if err.Transient() {
		d.Estate.Identity.Err = err
		return
	}
	if err == nil {
		id.UID = string(namespace.UID)
	}
	d.Estate.Identity, d.identified = evidence.ReadOf(id, nil), true
	if d.Baseline != nil {
		d.Estate.Before, d.mismatch = d.Baseline.Find(id)
	}
}
