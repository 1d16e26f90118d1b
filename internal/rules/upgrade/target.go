package upgrade

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Target requires that the release to upgrade to suits this cluster.
var Target = verdict.Rule[*managed.Set]{
	ID: "upgrade-target", Check: cause.Version,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkTarget),
}

func (e checker) checkTarget() {
	f, tag := e.About(release(e.target)), profile.Tag(e.target)
	if e.Unreadable(f, e.Kubernetes.Err) {
		return
	}
	if _, known := e.Registry.FindRelease(e.target); !known && !e.Want.Upgrade.Manifests.NamesImages() {
		e.Add(f.WithCode(cause.ExpectationUnverifiable, "%s is not in the catalog, which ends at %s", tag, profile.Tag(e.Registry.Newest().Version)))
	}
	if e.running != nil && e.target.LessThan(e.running) {
		back := f.WithCode(cause.Downgrade, "Flux %s runs", e.Release())
		if e.Method == install.Operator && e.target.LessThan(profile.MinorOf(e.running)) {
			back = back.WithStatus(verdict.Fail).Final().WithEvidence("the Flux Operator refuses to go back to an earlier minor").
				WithAdvice("Stay within " + profile.Minor(e.running) + ", or move forward to a release with the fix.")
		}
		e.Add(back)
	}
	if e.Registry.EndOfLife(e.target) {
		e.Add(f.WithCode(cause.EndOfLife, "Flux %s has reached its end of life", profile.Minor(e.target)))
	}
	// With a Kubernetes upgrade too, that rule judges the pair.
	if e.kubernetes != nil && e.Want.Upgrade.Kubernetes == "" {
		e.Add(e.judgeSupport(f, e.Kubernetes.Value))
	}
}

// judgeSupport says whether the Flux and the Kubernetes after the change go together.
func (e checker) judgeSupport(f verdict.Finding, kubernetes string) verdict.Finding {
	minor := profile.Minor(e.target)
	// A floor never drops, so an unknown release needs at least that of the one before.
	if nearest, ok := e.NearestRelease(e.target); ok && !nearest.RunsOn(e.kubernetes) {
		return f.WithCode(cause.KubernetesIncompatible, "Flux %s needs Kubernetes %s, which %s is not", minor, nearest.Kubernetes, kubernetes).
			WithAdvice("Upgrade Kubernetes first.")
	}
	switch support, known := e.Registry.KubernetesSupport(e.target); {
	case !known:
		return f.WithCode(cause.NotChecked, "which Kubernetes versions Flux %s supports is not known", minor)
	case e.kubernetes.LessThan(support.Min):
		return f.WithCode(cause.KubernetesUnsupported, "Flux %s supports Kubernetes from %s on, and not %s", minor, support.Min, kubernetes).
			WithAdvice("Upgrade Kubernetes first.")
	case e.Want.Upgrade.Kubernetes != "" && profile.MinorOf(e.kubernetes).GreaterThan(support.Tested):
		return f.WithCode(cause.KubernetesUnsupported, "Flux %s was tested on Kubernetes up to %s, and not on %s", minor, profile.Minor(support.Tested), kubernetes).
			WithAdvice("Upgrade Flux first.")
	default:
		return f.Pass("Flux %s supports Kubernetes %s", minor, kubernetes)
	}
}
