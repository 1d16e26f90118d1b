// Package rootsync holds the rules on the root Kustomization and its source.
package rootsync

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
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

var syncReads = slices.Concat(access.GetSync, []access.Rule{access.ListLeases, access.GetLog}, access.ListPodsAndOwners)

// readableSync returns the root and its source if all that judges them was read, and otherwise nil.
func (e checker) readableSync() (root, source *model.FluxObject) {
	w := &e.Flux
	if len(e.Core) == 0 || e.Root.Value == nil || e.Source.Value == nil || cmp.Or(w.ReplicaSets.Err, w.Pods.Err) != nil || e.Cluster.SkewUnknown {
		return nil, nil
	}
	return e.Root.Value, e.Source.Value
}

func (e checker) aboutSync(object model.Ref) verdict.Finding {
	f := e.About(object)
	f.Group = flux.SyncGroup
	return f
}
