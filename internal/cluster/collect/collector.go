// Package collect reads a cluster. It does all of a run's I/O and none of its
// judging, and carries no evidence from one reading to the next.
package collect

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Config says what to read.
type Config struct {
	Want     *expect.Expectations
	Registry *profile.Registry
	// Plan is the requests that the rules declare.
	Plan access.Plan
	// Manifests, Repo and Baseline are nil unless the user gave them.
	Manifests *manifest.File
	Repo      History
	Baseline  *baseline.File
}

// Collector takes one reading at a time.
type Collector struct {
	Config
	client *kube.Client

	// kinds is nil until the wait command has read it.
	kinds *kube.Kinds
	// wholeDueAt is when all that Flux manages is next read, and applied holds what its
	// inventories list. They decide what is read, and are never judged.
	wholeDueAt time.Duration
	identified bool
	applied    sets.Set[model.Ref]
	mismatch   error
	// stampsLag is set once the API server is known not to date each renewal of a Lease.
	stampsLag bool

	// contains holds the clone's answers, which do not change.
	contains map[string]bool

	requests model.Requests
	// askedAt is when each object other than the root's two was last asked to reconcile.
	askedAt map[model.Ref]time.Duration
	// A request to reconcile that failed is not repeated before askAgainAt.
	askAgainAt, askPause time.Duration
}

// New returns an Collector that reads what the config calls for.
func New(client *kube.Client, config Config) *Collector {
	return &Collector{Config: config, client: client, contains: map[string]bool{}, askedAt: map[model.Ref]time.Duration{}}
}

// draft is a snapshot being filled in.
type draft struct {
	*Collector
	*model.Snapshot
	// discovery is nil unless this reading has read it.
	discovery *kube.Discovery
	// maps guards the snapshot's maps. Each other field has one writer.
	maps sync.Mutex
}

// Read takes the lists, and then what the lists call for. A brief reading leaves
// out what only a pass needs, to spare the API server during a long wait:
// of what Flux manages, it reads only the unmet objects.
func (o *Collector) Read(ctx context.Context, reading waiters.Reading, unmet []model.Ref) *model.Snapshot {
	brief := reading.Brief
	d := &draft{Collector: o, Snapshot: &model.Snapshot{Elapsed: reading.Elapsed, Brief: brief, Requests: o.requests}}
	o.client.LogIn(ctx)
	if o.Want.Wait != nil {
		d.Brief = false // There is nothing to leave out.
		d.readQueries(ctx)
		return d.Snapshot
	}
	var webhooks []webhook
	together(
		func() { d.readKubernetesVersion(ctx) },
		func() { d.readFlux(ctx, unmet) },
		unless(brief, func() { d.readAddons(ctx) }),
		unless(brief || !o.Plan.Has(access.ListClusterRoleBindings), func() { d.readGrants(ctx) }),
		unless(brief || !o.Plan.Has(access.ListValidatingWebhooks), func() { webhooks = d.readWebhooks(ctx) }),
	)
	d.keepWebhooks(ctx, webhooks)
	d.restampLeases()
	return d.Snapshot
}

func (d *draft) readFlux(ctx context.Context, unmet []model.Ref) {
	together(
		func() { d.readAPIs(ctx) },
		unless(!d.Want.WantsFlux(), func() { d.readFluxWorkloads(ctx) }),
	)
	if !d.Want.WantsFlux() {
		return
	}
	controllers := install.Find(d.Registry, &d.Flux)
	flux := install.WithRole(controllers, profile.RoleFlux)
	var relisted model.Read[[]model.Workload]
	together(
		func() {
			// The root comes first, as it may have just applied the rest.
			relisted = d.readSync(ctx, flux)
			d.readManaged(ctx, unmet)
			d.askClone(ctx)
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
func (o *Collector) Explain(ctx context.Context, s *model.Snapshot, needs []model.Need) {
	d := &draft{Collector: o, Snapshot: s}
	of := map[model.Topic][]model.Need{}
	for _, need := range needs {
		of[need.Topic] = append(of[need.Topic], need)
	}
	// The add-ons come first, as the other reads look their pods up.
	if of[model.AddonWorkloads] != nil {
		d.readAddons(ctx)
	}
	controllers := slices.DeleteFunc(install.FindAll(o.Registry, s), func(c *install.Controller) bool {
		return !slices.Contains(needs, model.Need{Topic: model.LivenessOf, Object: c.Ref()})
	})
	var webhooks []webhook
	together(
		func() { d.readLiveness(ctx, controllers) },
		func() { d.readLogs(ctx, of[model.LogsOf]) },
		func() { d.readStarts(ctx, of[model.StartsOf]) },
		func() { d.readDenials(ctx, of[model.DenialsOf]) },
		func() { d.readEdits(ctx, of[model.EditOf]) },
		func() { d.readEvents(ctx, of[model.EventsIn]) },
		func() { d.readStops(ctx, of[model.StopsIn]) },
		func() { d.readJobEnds(ctx, of[model.JobEndsIn]) },
		func() { d.readCreateFailures(ctx, of[model.CreateFailuresIn]) },
		func() { d.readNodes(ctx, of[model.NodeOf]) },
		func() { d.readPolicies(ctx, of[model.PoliciesIn]) },
		func() { d.readReviews(ctx, of[model.Review]) },
		unless(of[model.Grants] == nil, func() { d.readGrants(ctx) }),
		unless(of[model.Webhooks] == nil, func() { webhooks = d.readWebhooks(ctx) }),
	)
	d.keepWebhooks(ctx, webhooks)
	d.restampLeases()
}
