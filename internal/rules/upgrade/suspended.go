package upgrade

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// SuspendedSources warns of the artifacts that the restart of source-controller would lose for good.
var SuspendedSources = verdict.Rule[*managed.Set]{
	ID: "upgrade-suspended-sources", Check: cause.Version,
	Reads: slices.Concat(access.ListFlux, access.ListPodsAndOwners),
	Judge: check(func(e checker) {
		for _, user := range e.active() {
			source := e.Store.Flux(user.Source)
			if source == nil || !source.Suspended || source.Revision == "" {
				continue
			}
			if leader := e.Cluster.Reconcilers.Of(source).Leader; leader != nil && leader.Container.ScratchStorage {
				e.Add(e.About(source.Ref).WithCode(cause.ArtifactUnreachable, "%s needs %s, which is suspended", user.Ref, source.Ref).WithStatus(verdict.Warn).
					WithTitle("its artifact would be lost when source-controller restarts").
					WithAdvice("Resume it first. To stay on one commit, set spec.ref.commit instead."))
			}
		}
	}),
}
