// Package upgrade holds the rules of a preflight: today's objects against tomorrow's facts.
package upgrade

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// checker is a rule's view: what Flux manages, the versions before and after, and where its findings go.
type checker struct {
	*managed.Set
	*verdict.Run
	// running is nil if the Flux that runs is not known. target is the one after the change.
	running, target *semver.Version
	// kubernetes is the one after the change, or nil if it could not be read.
	kubernetes *semver.Version
}

func check(judge func(checker)) func(*managed.Set, *verdict.Run) {
	return func(all *managed.Set, r *verdict.Run) {
		e, upgrade := checker{Set: all, Run: r}, all.Want.Upgrade
		e.running, _ = all.Identify()
		e.target = cmp.Or(profile.ParseVersion(upgrade.To), e.running)
		e.kubernetes = cmp.Or(profile.ParseKubernetes(upgrade.Kubernetes), all.KubernetesVersion())
		r.Decorate = settleWarning
		if len(all.Core) > 0 && (e.target != nil || upgrade.To == "") {
			judge(e)
		}
	}
}

// settleWarning spares a strict run the wait: time does not change what a target will do.
func settleWarning(f verdict.Finding) verdict.Finding {
	return f.FinalIf(f.Status == verdict.Warn)
}

func release(version *semver.Version) model.Ref {
	return model.Ref{Kind: "Release", Name: profile.Tag(version)}
}

// active returns the objects that a controller acts on.
func (e checker) active() []*model.FluxObject {
	return slices.DeleteFunc(slices.Clone(e.FluxObjects), func(o *model.FluxObject) bool { return o.Suspended || o.Static || o.Deleting })
}
