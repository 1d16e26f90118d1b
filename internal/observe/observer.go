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
	"github.com/fluxverify/kubectl-fluxverify/internal/parallel"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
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
	requests  snapshot.Requests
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
	var webhooks []webhook
	parallel.Do(
		func() { l.readKubernetesVersion(ctx) },
		func() { l.readFlux(ctx) },
		unless(brief, func() { l.readNeighbours(ctx) }),
		unless(brief || !o.plan.Has(access.ListValidatingWebhooks), func() { webhooks = l.readWebhooks(ctx) }),
	)
	l.keepWebhooks(webhooks)
	text.CleanFields(l.Snapshot)
	return l.Snapshot
}

func (l *look) readFlux(ctx context.Context) {
	parallel.Do(
		func() { l.APIs = l.readAPIs(ctx) },
		unless(!l.want.WantsFlux(), func() { l.readFluxWorkloads(ctx) }),
	)
	if !l.want.WantsFlux() {
		return
	}
	controllers := install.Find(l.registry, &l.Flux)
	flux := install.WithRole(controllers, profile.RoleFlux)
	var relisted evidence.Read[[]evidence.Workload]
	parallel.Do(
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
func (o *Observer) Explain(ctx context.Context, s *snapshot.Snapshot, all []evidence.Need) {
	var needs struct {
		Controllers            []evidence.Ref
		Logs, Events, Policies []string
		Neighbours, Webhooks   bool
	}
	for _, need := range all {
		switch need.Topic {
		case evidence.LivenessOf:
			needs.Controllers = append(needs.Controllers, need.Object)
		case evidence.LogsOf:
			needs.Logs = append(needs.Logs, need.Object.Namespace+"/"+need.Object.Name+"/"+need.Container)
		case evidence.EventsIn:
			needs.Events = append(needs.Events, need.Object.Namespace)
		case evidence.PoliciesIn:
			needs.Policies = append(needs.Policies, need.Object.Namespace)
		case snapshot.Neighbours:
			needs.Neighbours = true
		case snapshot.Webhooks:
			needs.Webhooks = true
		}
	}
	l := &look{Observer: o, Snapshot: s}
	controllers := install.FindAll(l.registry, s)
	var webhooks []webhook
	parallel.Do(
		func() { l.readLiveness(ctx, withSubjects(controllers, needs.Controllers)) },
		func() { l.readLogs(ctx, controllers, needs.Logs) },
		func() { l.readEvents(ctx, needs.Events) },
		func() { l.readPolicies(ctx, needs.Policies) },
		unless(!needs.Neighbours, func() { l.readNeighbours(ctx) }),
		unless(!needs.Webhooks, func() { webhooks = l.readWebhooks(ctx) }),
	)
	l.keepWebhooks(webhooks)
	text.CleanFields(s)
}

func unless(skip bool, task func()) func() {
	if skip {
		return func() {}
	}
	return task
}

// fill reads all keys at once into one of the snapshot's maps.
func fill[T any](l *look, into *map[string]evidence.Read[T], reads map[string]func() evidence.Read[T]) {
	var tasks []func()
	for key, read := range reads {
		tasks = append(tasks, func() {
			result := read()
			l.maps.Lock()
			defer l.maps.Unlock()
			if *into == nil {
				*into = map[string]evidence.Read[T]{}
			}
			(*into)[key] = result
		})
	}
	parallel.Do(tasks...)
}

// list reads a list and converts each item to its snapshot form.
func list[In, Out any](ctx context.Context, client *kube.Client, r kube.Request, convert func(*In) Out) (evidence.Read[[]Out], time.Time) {
	items, serverTime, err := kube.List[In](ctx, client, r)
	var converted []Out
	for i := range items {
		converted = append(converted, convert(&items[i]))
	}
	return evidence.ReadOf(converted, err), serverTime
}
