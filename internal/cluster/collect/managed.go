package collect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// ErrAnotherCluster is set once the cluster has turned out not to be the baseline's.
func (o *Collector) ErrAnotherCluster() error { return o.mismatch }

// readManaged goes from what applies to what is applied, so that no object is read in a
// state from before the one that its parent reports. In a brief reading, it reads only
// the unmet objects.
func (d *draft) readManaged(ctx context.Context, unmet []model.Ref) {
	if !d.Plan.Has(access.List(model.KindKustomization)) {
		return
	}
	if d.Objects.Partial = d.Brief && d.Elapsed < d.wholeDueAt; !d.Objects.Partial {
		d.applied, d.wholeDueAt = sets.New[model.Ref](), d.Elapsed+timing.Retry
	}
	choose := func(all []model.Ref, test func(model.Ref) bool) []model.Ref {
		if d.Objects.Partial {
			all = unmet
		}
		return slices.DeleteFunc(slices.Clone(all), func(of model.Ref) bool { return !test(of) })
	}
	comesFirst := func(of model.Ref) bool {
		return of.Is(model.KindKustomization) || of.Is(model.KindResourceSet) || of.Is(model.KindArtifactGenerator)
	}
	isFlux, flux := func(of model.Ref) bool { return model.KindOf(of).IsFlux() }, d.inScope(model.KindsWhere((*model.Kind).IsFlux))
	together(
		func() {
			d.readListed(ctx, choose(flux, comesFirst))
			d.readListed(ctx, choose(flux, func(of model.Ref) bool { return isFlux(of) && !comesFirst(of) }))
			if d.Plan.Has(access.List(model.KindJob)) {
				together(
					func() {
						d.complete(ctx, d.readListed(ctx, choose(d.appliedListings(), func(of model.Ref) bool { return !isFlux(of) })))
					},
					unless(!d.Plan.Has(access.GetValues), func() { d.readValues(ctx) }),
				)
			}
		},
		unless(d.identified || (d.Baseline == nil && d.Want.Saving == nil), func() { d.identify(ctx) }),
	)
	if slices.ContainsFunc(d.Objects.Listings, func(listing model.Listing) bool { return listing.Err != nil && !listing.IsDenied() }) {
		d.wholeDueAt = 0
	}
}

// inScope returns the lists that cover some kinds.
func (d *draft) inScope(kinds []*model.Kind) (all []model.Ref) {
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

// appliedListings returns the lists of the workloads, and of the other kinds that the inventories hold.
func (d *draft) appliedListings() []model.Ref {
	scope := cmp.Or(d.Want.Managed, &expect.Scope{})
	all := sets.New(d.inScope(model.KindsWhere(func(k *model.Kind) bool { return k.Family == model.FamilyWorkloads }))...)
	for of := range d.applied {
		switch kind := model.KindOf(of); {
		case !scope.Reads(of.Namespace) || kind.Required || (kind.Name == "" && !isCustom(of)):
			continue
		case kind.Name != "" && kind.Family == "":
		case len(scope.Only) > 0:
			of.Name = ""
		default:
			of.Namespace, of.Name = "", ""
		}
		all.Insert(of)
	}
	return slices.SortedFunc(maps.Keys(all), model.Ref.Compare)
}

// readListed keeps Flux's objects and what they applied. It returns the workloads.
func (d *draft) readListed(ctx context.Context, wanted []model.Ref) (workloads []model.Workload) {
	var queries []waiters.Query
	var listings []model.Listing
	custom := d.customKinds(ctx, wanted)
	for _, of := range wanted {
		query, listed := queryFor(d.APIs.Value, of)
		listing := model.Listing{Of: of, Err: d.APIs.Err}
		if isCustom(of) && custom != nil {
			if mapping := custom.Mapping(schema.GroupKind{Group: of.Group, Kind: of.Kind}); mapping != nil {
				query.Resource, listing.Resource = mapping.Resource, mapping.Resource.GroupResource().String()
				listed = custom.HasStatus(mapping.Resource) || model.KindOf(of).Name != ""
			}
			listing.Err = custom.Failed[of.Group]
		}
		if listed {
			queries, listings = append(queries, query), append(listings, listing)
		} else if listing.Err != nil {
			d.Objects.Listings = append(d.Objects.Listings, listing)
		}
	}
	reads, _ := readAll(ctx, d.client, queries, func(_ waiters.Query, live runtime.Object) ([]item, error) {
		converted, err := d.convert(live, true)
		if err != nil || !d.isManaged(converted) {
			return nil, err
		}
		return []item{converted}, nil
	})
	for i, read := range reads {
		listings[i].Err = read.Err
		workloads = append(workloads, d.add(read.Value)...)
		for _, item := range read.Value {
			if item.flux != nil && !item.flux.Remote {
				for _, entry := range item.flux.Entries() {
					d.applied.Insert(entry.Ref)
				}
			}
		}
	}
	d.Objects.Listings = append(d.Objects.Listings, listings...)
	return workloads
}

// customKinds is nil if no list needs it, or discovery has failed.
func (d *draft) customKinds(ctx context.Context, listings []model.Ref) *kube.Kinds {
	groups := sets.New[string]()
	for _, of := range listings {
		if isCustom(of) {
			groups.Insert(of.Group)
		}
	}
	if len(groups) == 0 || d.discovery == nil {
		return nil
	}
	return d.discovery.Kinds(ctx, groups.Has)
}

// isManaged errs on the side of keeping an object. The store decides whose it is.
func (d *draft) isManaged(i item) bool {
	if w := i.workload; w != nil {
		return w.AppliedBy.Name != "" || w.Hook || d.applied.Has(w.Ref()) || d.applied.HasAny(w.Owner.InEitherScope()...)
	}
	return i.flux != nil || d.applied.Has(i.generic.Ref)
}

// queryFor asks for objects at their kind's preferred version. served is false unless that is known from the table.
func queryFor(apis model.APIs, of model.Ref) (query waiters.Query, served bool) {
	kind := model.KindOf(of)
	query.Object = waiters.Object{Resource: builtIn(kind), Namespace: of.Namespace, Name: of.Name}
	if versions := apis[kind.GroupResource().String()]; len(versions) > 0 {
		query.Resource.Version = versions[0]
		return query, true
	}
	return query, kind.Name != "" && typed.Has(query.Resource)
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
		if d.Objects.Before, d.mismatch = d.Baseline.Find(id); d.Want.InFleet {
			d.mismatch = nil // The others still get their verdicts.
		}
	}
}
