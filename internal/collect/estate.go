package collect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// ErrAnotherCluster is set once the cluster has turned out not to be the baseline's.
func (o *Collector) ErrAnotherCluster() error { return o.mismatch }

// readEstate goes from Kustomizations to what they apply, so that no object is
// read in a state from before the one that its parent reports. In a brief reading,
// it reads only the unmet objects.
func (d *draft) readEstate(ctx context.Context, unmet []model.Ref) {
	if !d.Plan.Has(access.List(model.KindKustomization)) {
		return
	}
	if d.Objects.Partial = d.Brief && d.Elapsed < d.wholeDueAt; !d.Objects.Partial {
		d.applied, d.wholeDueAt = sets.New[model.Ref](), d.Elapsed+timing.Retry
	}
	together(
		func() {
			var workloads []model.Workload
			for _, tier := range []func(*model.Kind) bool{
				func(k *model.Kind) bool { return k == model.KindKustomization },
				func(k *model.Kind) bool { return k != model.KindKustomization && k.IsFlux() },
				func(k *model.Kind) bool { return !k.IsFlux() && d.Plan.Has(access.List(k)) && d.Want.Managed != nil },
			} {
				workloads = append(workloads, d.readListed(ctx, d.listings(model.KindsWhere(tier), unmet))...)
			}
			d.addWithPods(ctx, workloads)
		},
		unless(d.identified || (d.Baseline == nil && d.Want.Saving == nil), func() { d.identify(ctx) }),
	)
	if slices.ContainsFunc(d.Objects.Listings, func(listing model.Listing) bool { return listing.Err != nil }) {
		d.wholeDueAt = 0
	}
}

// listings says what to ask for of some kinds.
func (d *draft) listings(kinds []*model.Kind, unmet []model.Ref) (all []model.Ref) {
	if d.Objects.Partial {
		return slices.DeleteFunc(slices.Clone(unmet), func(ref model.Ref) bool { return !slices.ContainsFunc(kinds, ref.Is) })
	}
	namespaces := []string{metav1.NamespaceAll}
	if scope := d.Want.Managed; scope != nil && len(scope.Only) > 0 {
		namespaces = scope.Only
	}
	for _, kind := range kinds {
		for _, namespace := range namespaces {
			all = append(all, kind.Ref(namespace, ""))
		}
	}
	return all
}

// readListed keeps Flux's objects and what they applied. It returns the workloads.
func (d *draft) readListed(ctx context.Context, listings []model.Ref) (workloads []model.Workload) {
	var queries []waiters.Query
	listings = slices.DeleteFunc(listings, func(of model.Ref) bool {
		query, served := queryFor(d.APIs.Value, of)
		if served {
			queries = append(queries, query)
		} else if d.APIs.Err != nil {
			d.Objects.Listings = append(d.Objects.Listings, model.Listing{Of: of, Err: d.APIs.Err})
		}
		return !served
	})
	reads, _ := readAll(ctx, d.client, queries, func(_ waiters.Query, live runtime.Object) ([]item, error) {
		converted, err := d.convert(live, false)
		if w := converted.workload; w != nil && w.AppliedBy.Name == "" && !d.applied.Has(w.Ref()) {
			return nil, err
		}
		return []item{converted}, err
	})
	for i, read := range reads {
		d.Objects.Listings = append(d.Objects.Listings, model.Listing{Of: listings[i], Err: read.Err})
		workloads = append(workloads, d.add(read.Value)...)
	}
	for _, object := range d.Objects.Flux {
		for _, entry := range object.Entries() {
			d.applied.Insert(entry.Ref)
		}
	}
	return workloads
}

// queryFor asks for objects of a kind of the table, at its preferred version.
func queryFor(apis model.APIs, of model.Ref) (query waiters.Query, served bool) {
	kind := model.KindOf(of)
	query.Object = waiters.Object{Resource: builtIn(kind), Namespace: of.Namespace, Name: of.Name}
	if versions := apis[kind.GroupResource().String()]; len(versions) > 0 {
		query.Resource.Version = versions[0]
		return query, true
	}
	return query, kind.Name != "" && !kind.IsFlux()
}

func (d *draft) identify(ctx context.Context) {
	id := model.ClusterID{Server: fmt.Sprintf("%x", sha256.Sum256([]byte(d.client.Host())))}
	namespace, _, err := kube.Get[corev1.Namespace](ctx, d.client, kube.Request{Rule: access.GetNamespace, Name: metav1.NamespaceSystem})
	if err.Transient() {
		d.Objects.Identity.Err = err
		return
	}
	if err == nil {
		id.UID = string(namespace.UID)
	}
	d.Objects.Identity, d.identified = model.ReadOf(id, nil), true
	if d.Baseline != nil {
		d.Objects.Before, d.mismatch = d.Baseline.Find(id)
	}
}
