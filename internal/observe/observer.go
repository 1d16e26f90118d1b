// Package observe takes looks at a cluster. It does all of a run's I/O and none
// of its judging, and carries no evidence from one look to the next.
package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// Observer takes one look at a time.
type Observer struct {
	client   *kube.Client
	want     *snapshot.Expectations
	registry *profile.Registry
	// plan is the requests that the rules declare.
	plan access.Plan
	// manifests is nil unless the user gave some.
	manifests *manifest.File
	// kinds is nil until the wait command has read it.
	kinds    *kube.Kinds
	requests snapshot.Requests
	// A request to reconcile that failed is not repeated before askAgainAt.
	askAgainAt, askPause time.Duration
}

// New returns an Observer that reads what the expectations call for.
func New(client *kube.Client, want *snapshot.Expectations, registry *profile.Registry, plan access.Plan, manifests *manifest.File) *Observer {
	return &Observer{client: client, want: want, registry: registry, plan: plan, manifests: manifests}
}

// look is a snapshot being filled in.
type look struct {
	*Observer
	*snapshot.Snapshot
	// maps guards the snapshot's maps. Each other field has one writer.
	maps sync.Mutex
}

// Look reads the lists, and then what the lists call for. A brief look leaves
// out what only a pass needs, to spare the API server during a long wait.
func (o *Observer) Look(ctx context.Context, elapsed time.Duration, brief bool) *snapshot.Snapshot {
	l := &look{Observer: o, Snapshot: &snapshot.Snapshot{Elapsed: elapsed, Brief: brief, Requests: o.requests}}
	o.client.LogIn(ctx)
	if o.want.Wait != nil {
		l.Brief = false // There is nothing to leave out.
		l.readObjects(ctx)
		return l.Snapshot
	}
	var webhooks []webhook
	together(
		func() { l.readKubernetesVersion(ctx) },
		func() { l.readFlux(ctx) },
		unless(brief, func() { l.readNeighbours(ctx) }),
		unless(brief || !o.plan.Has(access.ListValidatingWebhooks), func() { webhooks = l.readWebhooks(ctx) }),
	)
	l.keepWebhooks(webhooks)
	return l.Snapshot
}

func (l *look) readFlux(ctx context.Context) {
	together(
		func() { l.APIs = l.readAPIs(ctx) },
		unless(!l.want.WantsFlux(), func() { l.readFluxWorkloads(ctx) }),
	)
	if !l.want.WantsFlux() {
		return
	}
	controllers := install.Find(l.registry, &l.Flux)
	flux := install.WithRole(controllers, profile.RoleFlux)
	var relisted evidence.Read[[]evidence.Workload]
	together(
		func() { relisted = l.readSync(ctx, flux) },
		unless(len(flux) > 0 || !l.Flux.Owners.OK, func() { l.readElsewhere(ctx) }),
		unless(l.Brief, func() { l.readStoredVersions(ctx) }),
		unless(l.Brief, func() { l.readLiveness(ctx, slices.Concat(flux, install.WithRole(controllers, profile.RoleOperator))) }),
	)
	if relisted.Tried() {
		l.Flux.Owners = relisted
	}
}

// Explain adds to a snapshot the evidence that judging it has called for.
func (o *Observer) Explain(ctx context.Context, s *snapshot.Snapshot, needs []evidence.Need) {
	l := &look{Observer: o, Snapshot: s}
	of := map[evidence.Topic][]evidence.Need{}
	for _, need := range needs {
		of[need.Topic] = append(of[need.Topic], need)
	}
	controllers := slices.DeleteFunc(install.FindAll(o.registry, s), func(c *install.Controller) bool {
		return !slices.Contains(needs, evidence.Need{Topic: evidence.LivenessOf, Object: c.Ref()})
	})
	var webhooks []webhook
	together(
		func() { l.readLiveness(ctx, controllers) },
		func() { l.readLogs(ctx, of[evidence.LogsOf]) },
		func() { l.readEvents(ctx, of[evidence.EventsIn]) },
		func() { l.readPolicies(ctx, of[evidence.PoliciesIn]) },
		unless(of[snapshot.Neighbours] == nil, func() { l.readNeighbours(ctx) }),
		unless(of[snapshot.Webhooks] == nil, func() { webhooks = l.readWebhooks(ctx) }),
	)
	l.keepWebhooks(webhooks)
}
