// Package changes holds the rules on the change that a clone shows.
package changes

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// subject stands for the change as a whole.
var subject = model.Ref{Kind: "Change", Name: "clone"}

// Merged requires that a merged change could be worked out, and has lost no data.
var Merged = rule("change-merged")

// Predicted requires that a change which is yet to come could be worked out, and brings no fault. Tried also sends dry runs.
var (
	Predicted = rule("change-predicted", access.CreateReview)
	Tried     = rule("change-tried", append([]access.Rule{access.CreateReview}, access.DryRunAny...)...)
)

// rule declares what working a change out asks of the cluster.
func rule(id string, questions ...access.Rule) verdict.Rule[*model.Change] {
	reads := slices.Concat(access.GetSync, []access.Rule{access.ListRoots, access.GetAny, access.ListAny}, questions)
	return verdict.Rule[*model.Change]{ID: id, Check: cause.Change, Reads: reads, Judge: judge}
}

func judge(c *model.Change, r *verdict.Run) {
	whole := r.About(subject)
	if c == nil {
		r.Unreadable(whole, reads.Gap(model.Read[model.Change]{}))
		return
	}
	r.Unreadable(whole, c.Errors...)
	for _, gap := range c.NotChecked {
		r.Add(whole.Pass("not checked: %s", gap).WithStatus(verdict.Skipped))
	}
	for _, o := range c.Objects {
		r.Add(r.About(o.Subject).Pass("%s by %s", o.Action, o.By))
	}
	allowed := expect.NewPatterns(c.Trailers)
	for _, p := range c.Predictions {
		code, known := cause.Lookup(p.Code)
		switch {
		case !known:
			r.Add(r.About(p.Subject).WithCode(cause.ExpectationUnverifiable, "%s: %s", p.Code, p.Message).WithAdvice("Update this plugin.").Final())
		case code == cause.DataPruned && (allowed.Match(p.Subject) || slices.ContainsFunc(p.RemovedWith, allowed.Match)):
			r.Add(r.About(p.Subject).Pass("%s; a Fluxverify-Ignore trailer allows that", p.Message))
		default:
			r.Add(finding(r.About(p.Subject), code, p))
		}
	}
}

func finding(f verdict.Finding, code *verdict.Code, p model.Prediction) verdict.Finding {
	f = f.WithCode(code, "%s", p.Message).WithEvidence(p.Evidence...).WithTitle(p.Title).WithAdvice(p.Advice)
	// Time does not alter what a change will do, so the next reading may end the run.
	f.Settles = time.Nanosecond
	f.Origin, f.Group = p.Origin, group(code, p.Subject)
	if p.Missing.Name != "" {
		f = f.DependingOn(group(cause.DataPruned, p.Missing))
	}
	if p.Old {
		f.History = []string{"It is so without the change, too"}
	}
	if p.Old || p.Harmless {
		f.Status = verdict.Warn
	}
	return f
}

// group keeps the faults of one object apart, from each other and from those that it has today.
func group(code *verdict.Code, subject model.Ref) verdict.Group {
	return verdict.Topic(code.Name + " of " + subject.String())
}
