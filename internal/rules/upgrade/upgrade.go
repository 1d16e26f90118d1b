// Package upgrade holds the rules of a preflight: today's objects against tomorrow's facts.
package upgrade

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/estate"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// exam is a rule's view: the estate, the versions before and after, and where its findings go.
type exam struct {
	*estate.Estate
	*verdict.Run
	// running is nil if the Flux that runs is not known. target is the one after the change.
	running, target *semver.Version
	// kubernetes is the one after the change, or nil if it could not be read.
	kubernetes *semver.Version
}

func examine(judge func(exam)) func(*estate.Estate, *verdict.Run) {
	return func(all *estate.Estate, r *verdict.Run) {
		e, upgrade := exam{Estate: all, Run: r}, all.Want.Upgrade
		e.running, _ = all.Identify()
		e.target = cmp.Or(profile.ParseVersion(upgrade.To), e.running)
		e.kubernetes = cmp.Or(profile.ParseKubernetes(upgrade.Kubernetes), all.KubernetesVersion())
		if len(all.Core) > 0 && (e.target != nil || upgrade.To == "") {
			judge(e)
		}
	}
}

func release(version *semver.Version) evidence.Ref {
	return evidence.Ref{Kind: "Release", Name: profile.Tag(version)}
}

// active returns the objects that a controller acts on.
func (e exam) active() []*snapshot.FluxObject {
	return slices.DeleteFunc(slices.Clone(e.Estate.Objects), func(o *snapshot.FluxObject) bool { return o.Suspended || o.Static || o.Deleting })
}
