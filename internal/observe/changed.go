package observe

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// routineRenewal is the longest gap between renewals that is no news.
const routineRenewal = 7 * time.Second

// Changed makes one request, for the evidence that an unmet check most depends
// on, and reports whether it differs from the snapshot's. It only decides when
// to read again: nothing that it reads is judged.
func (o *Observer) Changed(ctx context.Context, last *snapshot.Snapshot, unmet verdict.Row) bool {
	if unmet.Check == cause.Access || !o.Want.WantsFlux() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()

	switch subject := unmet.Subject; unmet.Check {
	case cause.Lease:
		now := o.listLeases(ctx, o.inFlux(access.ListLeases))
		return now.OK && !slices.EqualFunc(now.Value, last.Flux.Leases.Value, func(a, b evidence.Lease) bool {
			return a.Holder == b.Holder && (a.Renewed.Equal(b.Renewed) || b.ReadAt.Sub(b.Stamped).Abs() <= routineRenewal)
		})
	case cause.Probes:
		now, _ := list(ctx, o.client, o.inFlux(access.ListPods), convert.Pod)
		return differs(now, last.Flux.Pods)
	case cause.Services:
		return differs(o.listEndpoints(ctx, o.inFlux(access.ListEndpointSlices)), last.Flux.Endpoints)
	case cause.Managed, cause.Workloads:
		return o.estateObjectChanged(ctx, last, subject)
	case cause.CRDs:
		now, _ := o.readAPIs(ctx)
		return differs(now, last.APIs)
	case cause.Sync:
		before := last.Source
		if subject.Kind == fluxapi.Kustomization {
			before = last.Root
		}
		return differs(o.getSyncObject(ctx, last.APIs, subject), before)
	default:
		now, _ := o.listDeployments(ctx)
		return differs(now, last.Flux.Owners)
	}
}

func (o *Observer) estateObjectChanged(ctx context.Context, last *snapshot.Snapshot, subject evidence.Ref) (changed bool) {
	if kind, ownsPods := workloadKinds[subject.Kind]; ownsPods {
		// One that is Current fails for its pods' sake, which this request cannot see.
		wasCurrent := slices.ContainsFunc(last.Estate.Workloads, func(lists evidence.Workloads) bool {
			return slices.ContainsFunc(lists.Owners.Value, func(w evidence.Workload) bool { return w.Current && w.Ref() == subject })
		})
		_, _ = kind.list(ctx, o.client, listingRequest(kind.rule, subject), func(w evidence.Workload) { changed = w.Current && !wasCurrent })
		return changed
	}
	at := slices.IndexFunc(last.Estate.Objects, func(object snapshot.FluxObject) bool { return object.Ref == subject })
	if at < 0 {
		return false
	}
	now := (&draft{Observer: o, Snapshot: last}).listFluxObjects(ctx, subject)
	return len(now.Value) == 1 && now.Value[0].Ready != last.Estate.Objects[at].Ready
}

func differs[T any](now, before evidence.Read[T]) bool {
	return now.OK && !reflect.DeepEqual(now, before)
}
