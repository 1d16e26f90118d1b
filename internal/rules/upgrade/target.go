package upgrade

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Target requires that the release to upgrade to suits this cluster.
var Target = verdict.Rule[*flux.Install]{
	ID: "upgrade-target", Check: cause.Version,
	Reads: workload.PodReads,
	Judge: examine(exam.checkUpgradeTarget),
}

func (e exam) checkUpgradeTarget() {
	target := e.target
	tag := profile.Tag(target)
	f := e.About(evidence.Ref{Kind: "Release", Name: tag})
	if e.Unreadable(f, e.Kubernetes.Err) {
		return
	}
	if _, known := e.Registry.FindRelease(target); !known && e.Want.Upgrade.Manifests == nil {
		e.Add(f.Has(cause.ExpectationUnverifiable, "%s is not in the catalog, which ends at %s", tag, profile.Tag(e.Registry.Newest().Version)))
	}
	// A floor never drops, so an unknown release needs at least that of the one before.
	if release, ok := e.NearestRelease(target); ok && e.KubernetesVersion() != nil && !release.RunsOn(e.KubernetesVersion()) {
		tooOld := f.Has(cause.KubernetesIncompatible, "Flux %s needs Kubernetes %s, and this is %s", tag, release.Kubernetes, e.Kubernetes.Value)
		tooOld.Advice = "Upgrade Kubernetes first."
		e.Add(tooOld)
	}
	if running, _ := e.Identify(); running != nil && target.LessThan(running) {
		e.Add(f.Has(cause.Downgrade, "Flux %s runs", e.Release()))
	}
	if e.Registry.EndOfLife(target) {
		e.Add(f.Has(cause.EndOfLife, "Flux %s has reached its end of life", profile.Minor(target)))
	}
	e.Add(f.Holds("suits this Kubernetes"))
}
