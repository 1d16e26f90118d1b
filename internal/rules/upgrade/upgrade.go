// Package upgrade holds the rules of a preflight: today's objects against tomorrow's facts.
package upgrade

import (
	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// exam is a rule's view: the install, the release to upgrade to, and where its findings go.
type exam struct {
	*flux.Install
	*verdict.Run
	target *semver.Version
}

func examine(judge func(exam)) func(*flux.Install, *verdict.Run) {
	return func(in *flux.Install, r *verdict.Run) {
		if target := profile.ParseVersion(in.Want.Upgrade.To); target != nil && len(in.Core) > 0 {
			judge(exam{in, r, target})
		}
	}
}
