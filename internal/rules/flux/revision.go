package flux

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Revision requires that the root has applied the revision that the user expects.
var Revision = verdict.Rule[*Install]{
	ID: "revision", Check: cause.Sync,
	Reads: fluxapi.SyncReads(),
	Judge: examine(exam.checkRevision),
}

func (e exam) checkRevision() {
	root, seen := e.Root.Value, verdict.Memory[bool](e.Run)
	wanted, err := profile.ParseRevision(e.Want.Revision)
	if err != nil {
		return
	}
	if root == nil || len(e.Core) == 0 {
		if !*seen {
			e.AwaitChange()
		}
		return
	}
	applied := []string{root.Revision}
	if root.CheckingHealth || root.Ready.Reason == reasonHealthCheckFailed {
		applied = append(applied, root.Attempted)
	}
	if source := e.Source.Value; source != nil && slices.Contains(applied, source.Revision) {
		applied = append(applied, source.OriginRevision)
	}
	applied = append(applied, root.OriginRevision)
	// A later commit may have overtaken it.
	for _, entry := range root.History {
		if entry.Status == reasonSucceeded || entry.Status == reasonHealthCheckFailed {
			applied = append(applied, entry.Revision, entry.OriginRevision)
		}
	}
	if *seen = *seen || slices.ContainsFunc(applied, wanted.Matches); *seen {
		return
	}
	f := e.About(root.Ref).DependingOn(SyncGroup).DependingOn(e.StoppedSyncControllers()...)
	f.Group = verdict.Topic("revision")
	e.AwaitChange()
	e.Add(f.Has(cause.RevisionMismatch, "%s has applied %s, not %s", root.Ref, cmp.Or(root.Revision, "nothing"), e.Want.Revision).
		Run(reconcileCommand(root)...))
}
