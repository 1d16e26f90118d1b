// Package observe reads a cluster. It does all of a run's I/O and none
// of its judging, and carries no evidence from one reading to the next.
package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/gitrepo"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Config says what to read.
type Config struct {
	Want     *snapshot.Expectations
	Registry *profile.Registry
	// Plan is the requests that the rules declare.
	Plan access.Plan
	// Manifests, Repo and Baseline are nil unless the user gave them.
	Manifests *manifest.File
	Repo      *gitrepo.Clone
	Baseline  *baseline.File
}

// Observer takes one reading at a time.
type Observer struct {
	Config
	client *kube.Client

	// kinds is nil until the wait command has read it.
	kinds *kube.Kinds
	// wholeDueAt is when the whole estate is next read, and applied holds what its
	// inventories list. They decide what is read, and are never judged.
	wholeDueAt time.Duration
	identified bool
	applied    sets.Set[evidence.Ref]
	mismatch   error
	// stampsLag is set once the API server is known not to date each renewal of a Lease.
	stampsLag bool

	requests snapshot.Requests
	// A request to reconcile that failed is not repeated before askAgainAt.
	askAgainAt, askPause time.Duration
}

// New returns an Observer that reads what the config calls for.
func New(client *kube.Client, config Config) *Observer {
	return &Observer{Config: config, client: client}
}

// draft is a snapshot being filled in.
type draft struct {
	*Observer
	*snapshot.Snapshot
	// maps guards the snapshot's maps. Each other field has one writer.
	maps sync.Mutex
}

// Read takes the lists, and then what the lists call for. A brief reading leaves
// out what only a pass needs, to spare the API server during a long wait:
// of what Flux manages, it reads only the unmet objects.
func (o *Observer) Read(ctx context.Context, reading waiters.Reading, unmet []evidence.Ref) *snapshot.Snapshot {
	brief := reading.Brief
	d := &draft{Observer: o, Snapshot: &snapshot.Snapshot{Elapsed: reading.Elapsed, Brief: brief, Requests: o.requests}}
	o.client.LogIn(ctx)
	if o.Want.Wait != nil {
		d.Brief = false // There is nothing to leave out.
		d.readObjects(ctx)
		return d.Snapshot
	}
	var webhooks []webhook
	together(
		func() { d.readKubernetesVersion(ctx) },
		func() { d.readFlux(ctx, unmet) },
		unless(brief, func() { d.readNeighbours(ctx) }),
		unless(brief || !o.Plan.Has(access.ListClusterRoleBindings), func() { d.readGrants(ctx) }),
		unless(brief || !o.Plan.Has(access.ListValidatingWebhooks), func() { webhooks = d.readWebhooks(ctx) }),
	)
	d.keepWebhooks(webhooks)
	d.restampLeases()
	return d.Snapshot
}

func (d *draft) readFlux(ctx context.Context, unmet []evidence.Ref) {
	together(
		func() { d.APIs, d.Terminating = d.readAPIs(ctx) },
		unless(!d.Want.WantsFlux(), func() { d.readFluxWorkloads(ctx) }),
	)
	if !d.Want.WantsFlux() {
		return
	}
	controllers := install.Find(d.Registry, &d.Flux)
	flux := install.WithRole(controllers, profile.RoleFlux)
	var relisted evidence.Read[[]evidence.Workload]
	together(
		func() {
			// The root comes first, as it may have just applied the rest.
			relisted = d.readSync(ctx, flux)
			d.readEstate(ctx, unmet)
		},
		unless(len(flux) > 0 || !d.Flux.Owners.OK, func() { d.readElsewhere(ctx) }),
		unless(d.Brief, func() { d.readStoredVersions(ctx) }),
		unless(d.Brief, func() { d.readLiveness(ctx, slices.Concat(flux, install.WithRole(controllers, profile.RoleOperator))) }),
	)
	if relisted.Tried() {
		d.Flux.Owners = relisted
	}
}

// Explain adds to a snapshot the evidence that judging it has called for.
func (o *Observer) Explain(ctx context.Context, s *snapshot.Snapshot, needs []evidence.Need) {
	d := &draft{Observer: o, Snapshot: s}
	of := map[evidence.Topic][]evidence.Need{}
	for _, need := range needs {
		of[need.Topic] = append(of[need.Topic], need)
	}
	controllers := slices.DeleteFunc(install.FindAll(o.Registry, s), func(c *install.Controller) bool {
		return !slices.Contains(needs, evidence.Need{Topic: evidence.LivenessOf, Object: c.Ref()})
	})
	var webhooks []webhook
	together(
		func() { d.readLiveness(ctx, controllers) },
		func() { d.readLogs(ctx, of[evidence.LogsOf]) },
		func() { d.readEvents(ctx, of[evidence.EventsIn]) },
		func() { d.readPolicies(ctx, of[evidence.PoliciesIn]) },
		func() { d.readReviews(ctx, of[snapshot.Review]) },
		unless(of[snapshot.Grants] == nil, func() { d.readGrants(ctx) }),
		unless(of[snapshot.Neighbours] == nil, func() { d.readNeighbours(ctx) }),
		unless(of[snapshot.Webhooks] == nil, func() { webhooks = d.readWebhooks(ctx) }),
	)
	d.keepWebhooks(webhooks)
	d.restampLeases()
}
