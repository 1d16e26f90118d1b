package rules

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/estate"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/objects"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/upgrade"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// The tables hold every rule, with the part of the facts that it judges and when
// it applies. Their order does not matter.

// verifying is for Flux and its add-ons.
var verifying = []row{
	always(reads.Access, func(f *Facts) reads.Input { return f.Install.Reads() }),
	always(flux.Presence, installed),

	always(flux.Components, installed),
	unlessSkipped(flux.Instance, installed),
	unlessSkipped(workload.Readiness, controllers),
	unlessSkipped(workload.Nodes, controllers),
	unlessSkipped(workload.Lease, controllers),
	unlessSkipped(workload.Probes, controllers),
	unlessSkipped(flux.Permissions, installed),
	always(workload.Idle, controllers),
	always(workload.Stability, controllers).only(func(w *want) bool { return w.StableFor > 0 }),

	unlessSkipped(flux.Version, installed),
	unlessSkipped(flux.ExpectedVersion, installed),
	unlessSkipped(flux.Manifests, installed),
	unlessSkipped(flux.InstanceVersion, installed),
	unlessSkipped(flux.CRDs, installed),
	unlessSkipped(flux.Migration, installed).only(func(w *want) bool { return w.Upgrade == nil }),
	unlessSkipped(flux.Services, installed),
	unlessSkipped(workload.Services, controllers),
	unlessSkipped(flux.Webhooks, installed),

	unlessSkipped(flux.Sync, installed),
	unlessSkipped(flux.OtherRoots, installed),
	unlessSkipped(flux.Revision, installed),
	unlessSkipped(flux.HandApplied, installed),
	unlessSkipped(flux.Requests, installed).only(func(w *want) bool { return w.Reconcile }),

	always(estate.Listed, managed).only(manages),
	always(estate.Workloads, managed).only(manages),
	always(estate.Objects, managed).only(manages),
	always(estate.Vanished, managed).only(manages),
	always(estate.Arrivals, managed).only(manages),

	unlessSkipped(upgrade.Target, managed).only(upgradesFlux),
	unlessSkipped(upgrade.Stored, managed).only(upgradesFlux),
	unlessSkipped(upgrade.FluxAPIs, managed).only(upgradesFlux),
	unlessSkipped(upgrade.Changes, managed).only(upgradesFlux),
	unlessSkipped(upgrade.Arguments, managed).only(upgradesFlux),
	unlessSkipped(upgrade.Coverage, managed).only(upgradesFlux),
	always(upgrade.Kubernetes, managed).only(upgradesKubernetes),
	always(upgrade.KubernetesAPIs, managed).only(upgradesKubernetes),
}

// waiting is for the wait command.
var waiting = []row{
	always(reads.Access, func(f *Facts) reads.Input { return f.Objects.Reads() }),
	always(objects.Presence, found),
	always(objects.Status, found),
	always(workload.Apps, func(f *Facts) *workload.Scene { return f.Objects.Scene }),
}

func found(f *Facts) *objects.Set          { return f.Objects }
func installed(f *Facts) *flux.Install     { return f.Install }
func controllers(f *Facts) *workload.Scene { return f.Install.Scene }

func managed(f *Facts) *estate.Estate { return f.Estate }

func manages(w *want) bool            { return w.Managed != nil }
func upgradesFlux(w *want) bool       { return preflight(w) && w.Upgrade.To != "" }
func upgradesKubernetes(w *want) bool { return w.Upgrade.KubernetesTarget() != "" }
func preflight(w *want) bool          { return w.Upgrade != nil }

type want = snapshot.Expectations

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
