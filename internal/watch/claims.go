package watch

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// lostClaims returns the claims that were bound before, are gone or made anew, and that the change does not account for.
// No rule sees those if an artifact or a chart could not be had.
func (o origins) lostClaims(change *model.Change) (lost []model.Ref) {
	allowed := expect.NewPatterns(change.Trailers)
	for ref, was := range o.before {
		uid, _, _ := strings.Cut(was.Version, "/")
		if !ref.Is(model.KindClaim) || was.State != model.WasWorking || !o.WasRead(ref) || o.LeftOut(ref) || strings.HasPrefix(o.version(ref), uid+"/") {
			continue
		}
		predicted := slices.ContainsFunc(change.Predictions, func(p model.Prediction) bool { return p.Subject == ref })
		if !predicted && !o.deleted.Has(ref) && !slices.ContainsFunc(o.ancestry(ref), allowed.Match) {
			lost = append(lost, ref)
		}
	}
	slices.SortFunc(lost, model.Ref.Compare)
	return lost
}

// withhold keeps a change from a pass, as data may have gone with it. It returns the fault that it adds.
func (j *Judgement) withhold(claim model.Ref) Fault {
	f := Fault{
		Fault:   model.Fault{Code: cause.DataPruned.Name, Subject: claim},
		Summary: claim.String() + ": it was bound and is gone, and the files at hand do not show why",
		Advice:  "If it was not meant to go, restore it from a backup. The next change is judged without it.",
	}
	if !slices.ContainsFunc(j.After.Objects, func(o model.BaselineObject) bool { return o.Ref == claim }) {
		j.After.Objects = append(j.After.Objects, model.BaselineObject{Ref: claim, State: model.WasBroken})
	}
	j.Faults = append(j.Faults, f)
	j.Removed.Insert(claim)
	j.Unmet.Insert(claim)
	return f
}
