package watch

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// lostClaims returns a fault for each claim that was bound before, is gone or made anew, and that the change does
// not account for. No rule sees those, as a watcher fetches no chart and may lack an artifact.
func (o origins) lostClaims(change *model.Change) (faults []Fault) {
	allowed := expect.NewPatterns(change.Trailers)
	for ref, was := range o.before {
		uid, _, _ := strings.Cut(was.Version, "/")
		if !ref.Is(model.KindClaim) || was.State != model.WasWorking || !o.WasRead(ref) || o.LeftOut(ref) || strings.HasPrefix(o.version(ref), uid+"/") {
			continue
		}
		predicted := slices.ContainsFunc(change.Predictions, func(p model.Prediction) bool { return p.Subject == ref })
		if predicted || o.deleted.Has(ref) || slices.ContainsFunc(o.ancestry(ref), allowed.Match) {
			continue
		}
		f := Fault{
			Fault: model.Fault{Code: cause.DataPruned.Name, Subject: ref}, Sources: o.sources(ref),
			Summary: ref.String() + ": it was bound and is gone, and nothing shows why",
			Advice:  "Restore it from a backup. If it was meant to go, the next change passes.",
		}
		if release := was.Parent; release.Is(model.KindHelmRelease) && (o.IsReached(release) || o.deleted.Has(release)) {
			f.Failing, f.Certain, f.Reach = true, true, Reaches
			f.Summary = ref.String() + ": it was bound, and went with the change to " + release.String()
		}
		faults = append(faults, f)
	}
	slices.SortFunc(faults, func(a, b Fault) int { return a.Subject.Compare(b.Subject) })
	return faults
}

// addLoss keeps a change from a pass, as for any other object that is gone.
func (j *Judgement) addLoss(f Fault) {
	if !slices.ContainsFunc(j.After.Objects, func(o model.BaselineObject) bool { return o.Ref == f.Subject }) {
		j.After.Objects = append(j.After.Objects, model.BaselineObject{Ref: f.Subject, State: model.WasBroken})
	}
	j.Faults, j.Losses = append(j.Faults, f), append(j.Losses, f)
	j.Removed.Insert(f.Subject)
	j.Unmet.Insert(f.Subject)
	if f.Certain {
		j.Verdict = Fail
	} else if j.Verdict == Pass {
		j.Verdict = Inconclusive
	}
}
