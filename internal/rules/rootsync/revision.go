package rootsync

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Revision requires that the root has applied the revision that the user expects.
var Revision = verdict.Rule[*flux.Install]{
	ID: "revision", Check: cause.Sync,
	Reads: access.GetSync,
	Judge: check(checker.checkRevision),
}

func (e checker) checkRevision() {
	// seen is the state in which this run saw the revision applied. History keeps only a few.
	seen := verdict.Memory[*model.Reconcile](e.Run)
	wanted, err := profile.ParseRevision(e.Want.Revision)
	if err != nil {
		return
	}
	root := e.Root.Value
	if root == nil || len(e.Core) == 0 {
		if *seen == nil {
			e.AwaitChange()
		}
		return
	}

	refuted := false
	for _, applied := range root.Applied(e.Source.Value) {
		contains, known := e.Contains[applied]
		if refuted = refuted || known; contains || wanted.Matches(applied) {
			*seen = cmp.Or(appliedIn(root.History, wanted), *seen, &model.Reconcile{})
			return
		}
	}
	f := e.About(root.Ref).DependingOn(flux.SyncGroup).DependingOn(e.StoppedSyncControllers()...).WithCommand(flux.ReconcileCommand(root)...)
	f.Group = verdict.Topic("revision")
	earlier := cmp.Or(appliedIn(root.History, wanted), *seen)
	if earlier != nil && !refuted && !wentBack(root.History, earlier) {
		e.Add(f.WithCode(cause.RevisionOvertaken, "%s applied %s, and is now at %s", root.Ref, e.Want.Revision, root.Revision))
		if e.Strict {
			e.AwaitChange()
		}
		return
	}

	f = f.WithCode(cause.RevisionMismatch, "%s has applied %s, not %s", root.Ref, cmp.Or(root.Revision, "nothing"), e.Want.Revision)
	switch {
	case refuted:
		f = f.WithEvidence("the clone shows that the applied commit does not contain the expected one")
	case earlier != nil:
		f = f.WithEvidence("it did apply that revision, and has since gone back to an earlier state")
	case e.Want.HasRepo:
		f = f.WithEvidence("the clone lacks the applied commit or its history; fetch it, and run again")
	default:
		f = f.WithEvidence("if a later commit overtook it before Flux fetched it, --repo with a clone would tell")
	}
	e.Add(f)
	e.AwaitChange()
}

func appliedIn(history []model.Reconcile, wanted profile.Revision) *model.Reconcile {
	for i, entry := range history {
		applied := entry.Status == model.ReasonSucceeded || entry.Status == model.ReasonHealthCheckFailed
		if applied && (wanted.Matches(entry.Revision) || wanted.Matches(entry.OriginRevision)) {
			return &history[i]
		}
	}
	return nil
}

// wentBack reports whether a state from before an entry has been applied again
// since. History has one entry for each state, the latest first.
func wentBack(history []model.Reconcile, entry *model.Reconcile) bool {
	return slices.ContainsFunc(history, func(other model.Reconcile) bool {
		return other.First.Before(entry.First) && (other.At.After(entry.At) || other == history[0])
	})
}
