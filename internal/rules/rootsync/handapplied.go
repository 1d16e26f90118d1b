package rootsync

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// HandApplied finds images that were set past Git and that the root has not
// reconciled since. If they outlast a reconcile, Git agrees with them.
var HandApplied = verdict.Rule[*flux.Install]{
	ID: "hand-applied", Check: cause.Sync,
	Reads: syncReads,
	Judge: check(checker.checkHandApplied),
}

func (e checker) checkHandApplied() {
	root, _ := e.readableSync()
	if root == nil {
		return
	}
	r := e.Cluster.Reconcilers.Of(root)
	if r.Leader == nil || root.Suspended {
		return
	}
	reconciled := root.LastReconciled().Add(-e.Cluster.NodeSkew(r.Leader.Pod))
	for _, c := range e.Core {
		d := c.Workload
		if d.Pinned || slices.ContainsFunc(d.ImageWriters, flux.IsGit) || !root.Lists(c.Ref()) {
			continue
		}
		for _, writer := range d.ImageWriters {
			if writer.At.After(reconciled) {
				f := e.aboutSync(c.Ref()).DependingOn(verdict.Group(c.Ref()))
				f.Controller = c.Name
				e.Add(f.WithCode(cause.GitBehindCluster, "%q set the image of %s to %s, and %s has not reconciled since",
					writer.Manager, c.Name, install.TagOf(c.Spec.Image), root.Ref).Likely().WithCommand(flux.ReconcileCommand(root)...))
			}
		}
	}
}
