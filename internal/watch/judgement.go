package watch

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// The verdicts, as a report words them.
const (
	Pass         = "pass"
	Fail         = "fail"
	Inconclusive = "inconclusive"
)

// Judgement is what a watcher takes from the last reading of a run.
type Judgement struct {
	Verdict string
	// Whole is set if nothing that a baseline needs went unread. Otherwise Gap says what did.
	Whole bool
	Gap   error
	// Unfinished is set if the run did not wait for all that was in progress.
	Unfinished bool
	// After is how everything stands, faults included.
	After model.Baseline
	// Root is the source of the root sync. Its name is empty if there is none.
	Root model.Ref
	// Faults are the root causes, and Unmet all the objects that stand in the way of a pass.
	Faults []Fault
	Unmet  sets.Set[model.Ref]
	// Losses are those of the faults that no rule has reported.
	Losses []Fault

	// Deleted are removed by the change, and Removed gone since the baseline. The others are parts of Unmet.
	Deleted, Removed, Suspended, Undelivered, Contested sets.Set[model.Ref]

	// Publish hands the run's report to the user. An error ends the watch.
	Publish func(Conclusion) error
}

// Fault is a root cause, with what tells whose it is.
type Fault struct {
	model.Fault
	// Summary and Advice are from the report. Unlike its evidence, they quote no log.
	Summary, Advice string
	// Failing is set if it is wrong and not merely under way. Certain is set if waiting would not have helped or the time was up.
	Failing, Certain bool
	// Waiting is set if it was in progress when another fault ended the run.
	Waiting bool
	// Sources are those that the object comes from.
	Sources []model.Ref
	Reach   Reach
	// Signature is the same in two readings only if nothing has been applied to the object in between.
	Signature string
}

// Reach says whether a change can have broken an object.
type Reach int

// The answers.
const (
	MayReach Reach = iota
	Reaches
	DoesNotReach
)

// NewJudgement takes a judgement of what Flux manages, and the summary and advice of each cause. ended
// is false for a run that goes on. Gap, Root and Publish are left to the caller.
func NewJudgement(run Run, judged *rules.Judgement, ended bool, describe func(verdict.Cause) (summary, advice string)) *Judgement {
	e, refs := judged.Managed, sets.New[model.Ref]
	j := &Judgement{
		Verdict: Inconclusive, Whole: len(e.Gaps) == 0 && !e.Objects.Partial, After: e.Baseline(&judged.Outcome),
		Unmet: refs(), Deleted: refs(), Removed: refs(), Suspended: refs(), Undelivered: refs(), Contested: refs(),
	}
	for _, f := range judged.Findings {
		j.sort(f, e.Store.Flux(f.Subject))
	}
	change := cmp.Or(judged.Change, &model.Change{})
	for _, o := range change.Objects {
		if o.Action == model.Delete {
			j.Deleted.Insert(o.Subject)
		}
	}
	origins := newOrigins(e, change, j.Deleted, run.Partial)
	// What an earlier reading saw under way may have ended well since.
	timeIsUp := ended && !judged.Done && j.Whole
	for i, c := range slices.Concat(judged.Causes, judged.Waiting) {
		summary, advice := describe(c)
		for _, root := range c.Roots {
			f := Fault{Fault: model.Fault{Code: c.Code.Name, Subject: root.Subject}, Summary: summary, Advice: advice, Waiting: i >= len(judged.Causes)}
			f.Certain = !c.Inconclusive() && !f.Waiting && (c.Settled || timeIsUp)
			f.Failing = !c.Inconclusive() && !root.InProgress()
			f.Sources, f.Reach, f.Signature = origins.sources(root.Subject), origins.reach(root), origins.signature(root)
			j.Faults, j.Unfinished = append(j.Faults, f), j.Unfinished || f.Waiting || (!c.Inconclusive() && !f.Certain)
		}
	}
	switch {
	case judged.Verdict == verdict.Pass:
		j.Verdict = Pass
	case judged.Verdict == verdict.Fail && (j.Whole || judged.Done):
		j.Verdict = Fail
	}
	for _, f := range origins.lostClaims(change) {
		j.addLoss(f)
	}
	return j
}

// sort puts the subject of a finding in the sets that it belongs to. o is nil unless it is one of Flux's objects.
func (j *Judgement) sort(f verdict.Finding, o *model.FluxObject) {
	if f.Code == cause.ObjectVanished {
		j.Removed.Insert(f.Subject)
	}
	if f.Status != verdict.Fail && f.Status != verdict.Unknown {
		return
	}
	j.Unmet.Insert(f.Subject)
	switch {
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

// HasAll reports whether each of some faults is still there.
func (j *Judgement) HasAll(faults []model.Fault) bool {
	return !slices.ContainsFunc(faults, func(f model.Fault) bool { return !j.Unmet.Has(f.Subject) })
}

// broken returns the root causes of all that does not work, however old they are.
func (j *Judgement) broken() sets.Set[model.Fault] {
	faults := brokenIn(&j.After)
	for _, f := range j.Faults {
		if f.Failing {
			faults.Insert(f.Fault)
		}
	}
	return faults
}

func brokenIn(baseline *model.Baseline) sets.Set[model.Fault] {
	faults := sets.New[model.Fault]()
	for _, o := range baseline.Objects {
		if o.State == model.WasBroken && o.Fault.Code != "" {
			faults.Insert(o.Fault)
		}
	}
	return faults
}
