package watch

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Judgement is what the ledger takes from the last reading of a run.
type Judgement struct {
	// Verdict is that of the report.
	Verdict string
	// Whole is set if nothing that a baseline needs went unread.
	Whole bool
	// Unfinished is set if the run did not wait for all that was in progress.
	Unfinished bool
	// After is how everything stands, faults included.
	After model.Baseline
	// Faults are the root causes, and Unmet all the objects that stand in the way of a pass.
	Faults []model.Fault
	Unmet  sets.Set[model.Ref]

	// Removed are gone since the baseline. The others are parts of Unmet.
	Removed, Suspended, Undelivered, Contested sets.Set[model.Ref]
}

// NewJudgement takes a judgement of what Flux manages. Verdict is left to the caller.
func NewJudgement(judged *rules.Judgement) *Judgement {
	e, refs := judged.Managed, sets.New[model.Ref]
	j := &Judgement{
		Whole: len(e.Gaps) == 0 && !e.Objects.Partial, Unfinished: len(judged.Waiting) > 0, After: e.Baseline(&judged.Outcome),
		Unmet: refs(), Removed: refs(), Suspended: refs(), Undelivered: refs(), Contested: refs(),
	}
	for _, c := range judged.Causes {
		for _, root := range c.Roots {
			j.Faults = append(j.Faults, model.Fault{Code: c.Code.Name, Subject: root.Subject})
		}
	}
	for _, f := range judged.Findings {
		if f.Code == cause.ObjectVanished {
			j.Removed.Insert(f.Subject)
		}
		if f.Status != verdict.Fail && f.Status != verdict.Unknown {
			continue
		}
		j.Unmet.Insert(f.Subject)
		switch o := e.Store.Flux(f.Subject); {
		case f.Check == cause.Access:
			j.Whole = false
		case f.Code == cause.ObjectContested:
			j.Contested.Insert(f.Subject)
		case f.Code == cause.NotDelivered && o != nil && o.Suspended:
			j.Suspended.Insert(f.Subject)
		case f.Code == cause.NotDelivered && f.Status == verdict.Fail:
			j.Undelivered.Insert(f.Subject)
		}
	}
	return j
}

// Passed reports whether the verdict is a pass.
func (j *Judgement) Passed() bool { return j.Verdict == string(verdict.Pass) }

// HasAll reports whether each of some faults is still there.
func (j *Judgement) HasAll(faults []model.Fault) bool {
	return !slices.ContainsFunc(faults, func(f model.Fault) bool { return !j.Unmet.Has(f.Subject) })
}
