package rootsync

import (
	"cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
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

	if e.Arrival.IsElsewhere(e.Source.Value) {
		return
	}
	refuted := false
	for _, applied := range root.Applied(e.Source.Value) {
		contains, known := e.Contains[applied]
		if refuted = refuted || known; contains || wanted.Matches(applied) {
			*seen = cmp.Or(e.Arrival.AppliedIn(root.History), *seen, &model.Reconcile{})
			return
		}
	}
	f := e.About(root.Ref).DependingOn(flux.SyncGroup).DependingOn(e.StoppedSyncControllers()...).WithCommand(flux.ReconcileCommand(root)...)
	f.Group = verdict.Topic("revision")
	earlier := cmp.Or(e.Arrival.AppliedIn(root.History), *seen)
	if earlier != nil && !refuted && !flux.WentBack(root.History, earlier) {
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
	case e.Want.HasRepo && root.Revision != "" && root.Revision != e.RevisionBefore:
		// The applied commit may well be a later one.
		f = f.WithCode(cause.ExpectationUnverifiable, "%s has applied %s, which the clone lacks, or lacks the history of", root.Ref, root.Revision).
			WithTitle("the clone cannot tell whether the expected commit has arrived").WithAdvice("Fetch, with the whole history, and run again.").WithCommand()
	case !e.Want.HasRepo:
		f = f.WithEvidence("if a later commit overtook it before Flux fetched it, --repo with a clone would tell")
	}
	// The revision may be the commit behind the source's artifact, or belong to another source.
	unread := []*model.Error{e.Source.Err}
	for _, listing := range e.Objects.Listings {
		if model.KindOf(listing.Of).IsFlux() && !listing.IsDenied() {
			unread = append(unread, listing.Err)
		}
	}
	if !e.Unreadable(e.About(root.Ref), unread...) {
		e.Add(f)
	}
	e.AwaitChange()
}
