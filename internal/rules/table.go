package rules

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/changes"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/controller"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/objects"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/release"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/rootsync"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/upgrade"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// The tables hold every rule, with the part of the facts that it judges and when
// it applies. Their order does not matter.

// verifying is for Flux and its add-ons.
var verifying = slices.Concat(onChange, []row{
	always(reads.Access, func(f *Facts) reads.Input { return f.Install.Reads() }),
	always(flux.Presence, installed),

	always(flux.Components, installed),
	unlessSkipped(flux.Instance, installed),
	unlessSkipped(controller.Readiness, controllers),
	unlessSkipped(controller.Nodes, controllers),
	unlessSkipped(controller.Lease, controllers),
	unlessSkipped(controller.Probes, controllers),
	unlessSkipped(flux.Permissions, installed),
	always(controller.Idle, controllers),
	always(controller.Stability, controllers).only(func(w *want) bool { return w.StableFor > 0 }),

	unlessSkipped(release.Version, installed),
	unlessSkipped(release.ExpectedVersion, installed),
	unlessSkipped(release.Manifests, installed),
	unlessSkipped(release.InstanceVersion, installed),
	unlessSkipped(flux.CRDs, installed),
	unlessSkipped(flux.Migration, installed).only(func(w *want) bool { return w.Upgrade == nil }),
	unlessSkipped(flux.Services, installed),
	unlessSkipped(controller.Services, controllers),
	unlessSkipped(flux.Webhooks, installed),

	unlessSkipped(rootsync.Sync, installed),
	unlessSkipped(rootsync.OtherRoots, installed),
	unlessSkipped(rootsync.Revision, installed),
	unlessSkipped(rootsync.HandApplied, installed),
	unlessSkipped(rootsync.Requests, installed).only(func(w *want) bool { return w.Reconcile }),

	always(managed.Listed, whatFluxManages).only(readsManaged),
	always(managed.Applied, whatFluxManages).only(manages),
	always(managed.Missing, whatFluxManages).only(manages),
	always(managed.Contested, whatFluxManages).only(manages),
	always(managed.Delivery, whatFluxManages).only(func(w *want) bool { return manages(w) && (w.Revision != "" || w.HasBaseline) }),
	always(managed.Revision, whatFluxManages).only(func(w *want) bool { return w.Tenant && w.Revision != "" }),
	always(managed.Timeliness, whatFluxManages).only(func(w *want) bool { return w.Revision != "" && w.HasBaseline && !w.BaselineIsEarlier }),
	always(managed.Reconcile, whatFluxManages).only(func(w *want) bool { return w.ReconcileAll }),
	always(managed.Objects, whatFluxManages).only(manages),
	always(managed.Vanished, whatFluxManages).only(manages),
	always(managed.Dropped, whatFluxManages).only(func(w *want) bool { return manages(w) && w.Change != nil }),
	always(managed.Settings, whatFluxManages).only(func(w *want) bool { return manages(w) && w.Change != nil }),
	always(managed.Removals, whatFluxManages).only(func(w *want) bool { return manages(w) && w.Change != nil && !predicts(w) }),
	always(managed.Arrivals, whatFluxManages).only(manages),
	always(managed.Providers, whatFluxManages).only(manages),

	unlessSkipped(upgrade.Target, whatFluxManages).only(upgradesFlux),
	unlessSkipped(upgrade.Stored, whatFluxManages).only(upgradesFlux),
	unlessSkipped(upgrade.FluxAPIs, whatFluxManages).only(upgradesFlux),
	unlessSkipped(upgrade.Changes, whatFluxManages).only(upgradesFlux),
	unlessSkipped(upgrade.Arguments, whatFluxManages).only(upgradesFlux),
	unlessSkipped(upgrade.Coverage, whatFluxManages).only(upgradesFlux),
	always(upgrade.SuspendedSources, whatFluxManages).only(upgradesFlux),
	always(upgrade.Kubernetes, whatFluxManages).only(upgradesKubernetes),
	always(upgrade.KubernetesAPIs, whatFluxManages).only(upgradesKubernetes),
})

// onChange is for any run that reads the change from a clone.
var onChange = []row{
	always(changes.Merged, changed).only(func(w *want) bool { return w.Change != nil && !predicts(w) }),
	always(changes.Predicted, changed).only(func(w *want) bool { return predicts(w) && w.Change.DryRun == expect.DryRunClient }),
	always(changes.Tried, changed).only(func(w *want) bool { return predicts(w) && w.Change.DryRun != expect.DryRunClient }),
}

// predicting is for the preflight of a change alone. The change itself may be an upgrade of Flux.
var predicting = slices.Concat(onChange, []row{
	always(reads.Access, func(f *Facts) reads.Input { return f.Install.Reads() }),
	always(flux.Presence, installed),

	always(managed.Listed, whatFluxManages).only(upgradesFlux),
	always(upgrade.Target, whatFluxManages).only(upgradesFlux),
	always(upgrade.Stored, whatFluxManages).only(upgradesFlux),
	always(upgrade.FluxAPIs, whatFluxManages).only(upgradesFlux),
	always(upgrade.Changes, whatFluxManages).only(upgradesFlux),
	always(upgrade.Arguments, whatFluxManages).only(upgradesFlux),
	always(upgrade.SuspendedSources, whatFluxManages).only(upgradesFlux),
})

// waiting is for the wait command.
var waiting = []row{
	always(reads.Access, func(f *Facts) reads.Input { return f.Objects.Reads() }),
	always(objects.Presence, found),
	always(objects.Health, found),
}

func found(f *Facts) *objects.Set          { return f.Objects }
func installed(f *Facts) *flux.Install     { return f.Install }
func controllers(f *Facts) *controller.Set { return f.Install.Set }

func changed(f *Facts) *model.Change        { return f.Change }
func whatFluxManages(f *Facts) *managed.Set { return f.Managed }

func manages(w *want) bool            { return w.Managed != nil }
func upgradesFlux(w *want) bool       { return preflight(w) && w.Upgrade.To != "" }
func upgradesKubernetes(w *want) bool { return w.Upgrade.KubernetesTarget() != "" }
func readsManaged(w *want) bool       { return manages(w) || preflight(w) }
func predicts(w *want) bool           { return w.Change.Predicts() }
func preflight(w *want) bool          { return w.Upgrade != nil }

type want = expect.Expectations

type row struct {
	verdict.Rule[*Facts]
	applies func(*want) bool
}

func always[In any](rule verdict.Rule[In], part func(*Facts) In) row {
	return row{verdict.Adapt(rule, part), func(*want) bool { return true }}
}

func unlessSkipped[In any](rule verdict.Rule[In], part func(*Facts) In) row {
	return always(rule, part).only(func(w *want) bool { return !w.Skips(rule.Check) })
}

func (r row) only(condition func(*want) bool) row {
	return row{r.Rule, func(w *want) bool { return r.applies(w) && condition(w) }}
}
