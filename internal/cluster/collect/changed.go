package collect

import (
	"context"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// routineRenewal is the longest gap between renewals that is no news.
const routineRenewal = 7 * time.Second

// Changed makes one request, for the evidence that an unmet check most depends
// on, and reports whether it differs from the snapshot's. It only decides when
// to read again: nothing that it reads is judged.
func (o *Collector) Changed(ctx context.Context, last *model.Snapshot, unmet verdict.Row) bool {
	if unmet.Check == cause.Access || !o.Want.WantsFlux() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()

	switch subject := unmet.Subject; unmet.Check {
	case cause.Lease:
		now := o.listLeases(ctx, o.inFlux(access.ListLeases))
		return now.OK && !slices.EqualFunc(now.Value, last.Flux.Leases.Value, func(a, b model.Lease) bool {
			return a.Holder == b.Holder && (a.Renewed.Equal(b.Renewed) || b.ReadAt.Sub(b.Stamped).Abs() <= routineRenewal)
		})
	case cause.Probes:
		now, _ := list(ctx, o.client, o.inFlux(access.ListPods), convert.Pod)
		return differs(now, last.Flux.Pods)
	case cause.Services:
		return differs(o.listEndpoints(ctx, o.inFlux(access.ListEndpointSlices)), last.Flux.Endpoints)
	case cause.Managed, cause.Workloads:
		return o.managedObjectChanged(ctx, last, subject)
	case cause.CRDs:
		now := &draft{Collector: o, Snapshot: &model.Snapshot{}}
		now.readAPIs(ctx)
		return differs(now.APIs, last.APIs)
	case cause.Sync:
		before := last.Source
		if subject.Is(model.KindKustomization) {
			before = last.Root
		}
		return differs(o.getSyncObject(ctx, last.APIs, subject), before)
	default:
		now, _ := o.listDeployments(ctx)
		return differs(now, last.Flux.Owners)
	}
}

func (o *Collector) managedObjectChanged(ctx context.Context, last *model.Snapshot, subject model.Ref) bool {
	query, served := queryFor(last.APIs.Value, subject)
	if !served {
		return false
	}
	reads, _ := readAll(ctx, o.client, []waiters.Query{query}, func(_ waiters.Query, live runtime.Object) ([]item, error) {
		converted, err := o.convert(live, false)
		return []item{converted}, err
	})
	return slices.ContainsFunc(reads[0].Value, func(now item) bool {
		if now.flux != nil {
			return slices.ContainsFunc(last.Objects.Flux, func(was model.FluxObject) bool { return was.Ref == subject && was.Ready != now.flux.Ready })
		}
		// One that was Current fails for its pods' sake, which this request cannot see.
		return now.workload != nil && now.workload.Current && !slices.ContainsFunc(last.Objects.Workloads, func(lists model.Workloads) bool {
			return slices.ContainsFunc(lists.Owners.Value, func(was model.Workload) bool { return was.Current && was.Ref() == subject })
		})
	})
}

func differs[T any](now, before model.Read[T]) bool {
	return now.OK && !reflect.DeepEqual(now, before)
}
