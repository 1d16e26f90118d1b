// Package release holds the rules on which release of Flux runs.
package release

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// checker is one rule at work on the install.
type checker struct {
	*flux.Install
	*verdict.Run
}

func check(judge func(checker)) func(*flux.Install, *verdict.Run) {
	return func(in *flux.Install, r *verdict.Run) { judge(checker{in, r}) }
}
