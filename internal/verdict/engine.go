// Package verdict is the engine: it runs rules, links their findings into causes,
// and decides whether a run may end. It knows no rule, does no I/O and reads no
// clock, so a live run and the replay of its recording reach the same verdict.
package verdict

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Policy is how findings become a verdict.
type Policy struct {
	// RunSubject is the subject of findings about the run as a whole.
	RunSubject model.Ref
	// Checks are in the order of a report, and Skip are those that were left out.
	Checks, Skip []Check
	// Access is the check on the caller's own reads, which no change in the cluster mends.
	Access Check
	// Strict makes warnings fail.
	Strict bool
	// NoFailFast keeps a settled cause from ending the run.
	NoFailFast bool
	// BaselineWait, if set, is for a run that only takes stock. Faults then warn, and
	// what is in progress is waited for until this time.
	BaselineWait *time.Duration
	// AwaitsRecovery gives that time also to any fault that is not Final.
	AwaitsRecovery bool
}

// Reading is when and how the evidence was read.
type Reading struct {
	// Elapsed is on the run's clock.
	Elapsed time.Duration
	// Brief is set if what only a pass needs was left out. Such a reading cannot end a run.
	Brief bool
}

// Engine judges one reading after another.
type Engine[In any] struct {
	Policy
	Rules []Rule[In]
}

// State is what needs more than one reading. The zero value starts a run.
type State struct {
	// memories is keyed by the id of a rule.
	memories map[string]memories
	// failures are the last reading's, to stand in for a check that cannot be read.
	failures []Finding
	// firstSeen is when each root cause appeared.
	firstSeen map[sighting]time.Duration
}

// Outcome is the judgement of one reading.
type Outcome struct {
	// Verdict is Pass, Fail or Unknown.
	Verdict  Status
	Findings []Finding
	// Roots has, for each finding, the place of its root cause.
	Roots []int
	// Causes and Warnings hold root causes only, by rank.
	Causes, Warnings []Cause
	// Omitted is the optional evidence that could not be read.
	Omitted []string

	// Done is set when the run may end here: on a pass, or on a settled cause.
	Done bool
	// Due is when, on the run's clock, a whole reading could end the run. Zero
	// means that it would take a change in the cluster.
	Due time.Duration
	// Waiting is what was still in progress when a settled cause ended the run.
	Waiting []Cause
	// Holding is set while everything holds, and only has to go on holding.
	Holding bool
	// Needs is evidence that would sharpen this outcome.
	Needs []model.Need
	// RequestReconcile are the objects whose controllers should be told to act now.
	RequestReconcile []model.Ref
}

// Step judges one reading. It changes neither the state nor the input, so a caller
// can fetch what the outcome needs and judge the same reading again.
func (e *Engine[In]) Step(last State, reading Reading, input In) (State, Outcome) {
	next, n := State{memories: map[string]memories{}}, &notes{changing: map[Group]bool{}, blocking: map[Group]bool{}}
	for _, check := range e.Skip {
		n.findings = append(n.findings, Finding{Row: Row{Check: check, Subject: e.RunSubject}, Status: Skipped, Message: "left out on request"})
	}
	for _, stage := range []Stage{Examine, Explain, Conclude} {
		if stage == Conclude {
			n.findings = append(n.findings, lastKnownFailures(last.failures, n.findings)...)
		}
		e.sort(n.findings)
		earlier := slices.Clip(n.findings)
		for _, rule := range e.Rules {
			if rule.Stage == stage {
				run := &Run{Policy: e.Policy, Reading: reading, Earlier: earlier, check: rule.Check, last: last.memories[rule.ID], next: memories{}, notes: n}
				rule.Judge(input, run)
				next.memories[rule.ID] = run.next
			}
		}
	}
	findings := dropSupersededPasses(n.findings)
	e.sort(findings)
	for _, f := range findings {
		if f.Status == Fail {
			next.failures = append(next.failures, f)
		}
	}

	links := link(findings)
	e.weigh(findings, links, reading)
	out := Outcome{
		Omitted: slices.Compact(slices.Sorted(slices.Values(n.omitted))),
		Needs:   needs(n.needs, findings, links, reading),
		Roots:   links.root, RequestReconcile: slices.SortedFunc(slices.Values(n.reconcile), model.Ref.Compare), Holding: n.holdsTo > 0, Due: n.holdsTo,
	}
	out.Causes, out.Warnings = e.causes(findings, links, n.blocking)
	deferred := e.decide(&out, findings)
	next.firstSeen = e.settle(&out, last.firstSeen, reading, n)
	e.end(&out, reading, deferred)
	return next, out
}

// sort is by a total order, so that the order of the rules leaves no trace.
func (p Policy) sort(findings []Finding) {
	slices.SortFunc(findings, func(a, b Finding) int {
		if order := cmp.Or(slices.Index(p.Checks, a.Check)-slices.Index(p.Checks, b.Check), a.Subject.Compare(b.Subject)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Controller, b.Controller), cmp.Compare(a.Code.String(), b.Code.String()), cmp.Compare(a.Message, b.Message),
			cmp.Compare(a.Status, b.Status), cmp.Compare(a.Scope, b.Scope), a.Precedes(b), cmp.Compare(a.Settles, b.Settles))
	})
}

// dropSupersededPasses drops a pass when another finding on the same row is none.
func dropSupersededPasses(findings []Finding) []Finding {
	superseded := map[Row]bool{}
	for _, f := range findings {
		if f.Status != Pass {
			superseded[f.Row] = true
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Status == Pass && superseded[f.Row] })
}

// needs adds what deferred findings lack: all of it for a whole reading, and
// otherwise what could explain a failure.
func needs(asked []model.Need, findings []Finding, links links, reading Reading) []model.Need {
	for _, f := range findings {
		if _, fails := links.failure[f.Group]; f.Status == Deferred && f.Wants != nil && (!reading.Brief || fails) {
			asked = append(asked, *f.Wants)
		}
	}
	slices.SortFunc(asked, model.Need.Compare)
	return slices.Compact(asked)
}

// Effective is a finding's status in a report: it softens what is only advisory, and applies Strict.
func (p Policy) Effective(f Finding) Status {
	switch status := f.Status; {
	case p.Strict && (status == Warn || status == Fail):
		return Fail
	case f.Weight == Advisory && status == Fail:
		return Warn
	case status != Unknown && !status.lacksEvidence():
		return status
	case f.Weight == Advisory && (!p.Strict || (status == Unread && f.Code == nil && f.Missing == nil)):
		return Skipped
	default:
		return Unknown
	}
}

// decide sets the verdict, and reports whether a pass would lack deferred evidence.
func (p Policy) decide(out *Outcome, findings []Finding) (deferred bool) {
	out.Verdict, out.Findings = Pass, findings
	for i, f := range findings {
		status := p.Effective(f)
		switch findings[i].Status = status; {
		case status == Fail:
			out.Verdict = Fail
		case status == Unknown && f.Status == Deferred:
			deferred = true
		case status == Unknown && out.Verdict == Pass:
			out.Verdict = Unknown
		}
	}
	return deferred
}

// end says whether the run is over. Only a whole reading ends one, so a brief
// reading that could have asks for that at once.
func (p Policy) end(out *Outcome, reading Reading, deferred bool) {
	settled := !p.NoFailFast && slices.ContainsFunc(out.Causes, func(c Cause) bool { return c.Settled })
	if !settled && out.Verdict != Pass {
		return
	}
	if out.Done = !reading.Brief && (settled || !deferred); out.Done {
		// The run was cut short, so what was merely in progress had no time to finish.
		out.Waiting = slices.DeleteFunc(slices.Clone(out.Causes), func(c Cause) bool { return !c.inProgress() })
		out.Causes = slices.DeleteFunc(out.Causes, Cause.inProgress)
		return
	}
	out.Due = max(reading.Elapsed, time.Nanosecond)
	if out.Verdict == Pass {
		out.Verdict = Unknown
	}
}
