package upgrade

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const onlyPossible = "its spec in the cluster uses this feature; whether that will break it was not checked"

// Changes warns of the changes of behaviour that touch objects in this cluster.
var Changes = verdict.Rule[*managed.Set]{
	ID: "upgrade-changes", Check: cause.Version,
	Reads: access.ListFlux,
	Judge: check(checker.checkChanges),
}

func (e checker) checkChanges() {
	if e.running != nil && profile.MinorOf(e.target).GreaterThan(e.Registry.Newest().Version) && e.target.Minor() != e.running.Minor() {
		e.Add(e.About(release(e.target)).WithCode(cause.NotChecked, "what Flux %s does differently is not known", profile.Minor(e.target)).
			WithAdvice("Read its release notes, or update this plugin."))
	}
	for _, change := range e.Registry.Changes(e.running, e.target) {
		kind := model.KindOf(model.Ref{Kind: change.Kind}.WithDefaultGroup())
		decided := func(c *install.Controller) bool { return slices.Contains(c.Gates(), change.UnlessGate) }
		if slices.ContainsFunc(install.Named(e.controllersAfter(), kind.Controller), decided) {
			continue
		}
		for _, o := range e.active() {
			if change.Touches(o.Kind, o.Fields) && (change.UnlessGate != install.GateStrictSubstitutions || !e.wasBuilt(o.Ref)) {
				f := e.About(o.Ref).WithCode(cause.BehaviourChanged, "%s", change.Summary).WithEvidence(onlyPossible, change.Source).WithAdvice(change.Advice)
				f.Origin = e.Origin(o.Ref)
				e.Add(f)
			}
		}
	}
}

// wasBuilt reports whether a build from a clone has shown what a Kustomization's variables come to.
func (e checker) wasBuilt(kustomization model.Ref) bool {
	return e.Set.Change != nil && slices.Contains(e.Set.Change.Built, kustomization)
}
