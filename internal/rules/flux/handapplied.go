package flux

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// HandApplied finds images that were set past Git and that the root has not
// reconciled since. If they outlast a reconcile, Git agrees with them.
var HandApplied = verdict.Rule[*Install]{
	ID: "hand-applied", Check: cause.Sync,
	Reads: syncReads,
	Judge: examine(exam.checkHandApplied),
}

func isGit(w evidence.Writer) bool { return w.Manager == profile.KustomizeController }

func (e exam) checkHandApplied() {
	root, _ := e.readableSync()
	if root == nil {
		return
	}
	r := e.ReconcilerOf(root, profile.KustomizeController)
	if r.Leader == nil || root.Suspended {
		return
	}
	reconciled := lastReconciled(root).Add(-e.Scene.NodeSkew(r.Leader.Pod))
	for _, c := range e.Core {
		d := c.Workload
		if d.Pinned || slices.ContainsFunc(d.ImageWriters, isGit) || !slices.Contains(root.Deployments, d.Namespace+"/"+d.Name) {
			continue
		}
		for _, writer := range d.ImageWriters {
			if writer.At.After(reconciled) {
				f := e.aboutSync(c.Ref()).DependingOn(group(c))
				f.Controller = c.Name
				e.Add(f.Has(cause.GitBehindCluster, "%q set the image of %s to %s, and %s has not reconciled since",
					writer.Manager, c.Name, tagOf(c.Spec.Image), root.Ref).Likely().Run(reconcileCommand(root)...))
			}
		}
	}
}
