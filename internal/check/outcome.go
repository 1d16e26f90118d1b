package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// Outcome is the judgement of one look.
type Outcome struct {
	// Verdict is Pass, Fail or Unknown.
	Verdict  Status
	Findings []Finding
	// Causes and Warnings hold root causes only, by rank.
	Causes, Warnings []Cause
	// Omitted is the optional evidence that could not be read.
	Omitted []string

	Flux        Flux
	Controllers []Controller

	// Done is set when the run may end here: on a pass, or on a settled cause.
	Done bool
	// Due is when, on the run's clock, a full look could end the run. Zero means
	// that it would take a change in the cluster.
	Due time.Duration
	// Holding is set while everything holds and only --stable-for is left to wait out.
	Holding bool
	// Needs is evidence that would sharpen this outcome.
	Needs snapshot.Needs
	// Reconcile is the object to ask for a reconcile now, or nil.
	Reconcile *evidence.Ref
}

// Flux describes the install.
type Flux struct {
	Version, Chart string
	Method         install.Method
}

// Controller is one row of a report's table.
type Controller struct {
	Name, Subject, Image, Version, Leader string
	Ready, Standby, Desired               int
}

func (j *judge) conclude() {
	out := &j.out
	out.Findings = slices.DeleteFunc(slices.Clone(out.Findings), func(f Finding) bool {
		return f.Status == Pass && slices.ContainsFunc(out.Findings, func(other Finding) bool { return other.Status != Pass && other.sameRow(f) })
	})
	order := cause.CheckIDs()
	slices.SortStableFunc(out.Findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Check)-slices.Index(order, b.Check), cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(a.Controller, b.Controller), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
	j.state.failures = slices.DeleteFunc(slices.Clone(out.Findings), func(f Finding) bool { return f.Status != Fail })
	j.askForPostponed()
	j.groupCauses()

	out.Verdict = Pass
	postponed := false
	for i := range out.Findings {
		f := &out.Findings[i]
		switch f.Status = j.finalStatus(*f); {
		case f.Status == Fail:
			out.Verdict = Fail
		case f.Status == Unknown && f.deferred:
			postponed = true
		case f.Status == Unknown && out.Verdict == Pass:
			out.Verdict = Unknown
		}
	}
	if j.settle() || out.Verdict == Pass {
		// Only a full look ends a run, so a brief one asks for that at once.
		if out.Done = !j.s.Brief && (!postponed || out.Verdict != Pass); !out.Done {
			out.Due = max(j.s.Elapsed, time.Nanosecond)
		}
	}
	if out.Verdict == Pass && !out.Done {
		out.Verdict = Unknown
	}

	out.Omitted = sortedSet(out.Omitted)
	for _, c := range j.controllers {
		out.Controllers = append(out.Controllers, describe(c))
	}
	out.Flux = Flux{Version: j.release(), Chart: install.ChartVersion(j.flux...), Method: j.method}
}

// finalStatus softens what is only advisory, and applies --strict.
func (j *judge) finalStatus(f Finding) Status {
	switch status := f.Status; {
	case j.want.Strict && (status == Warn || status == Fail):
		return Fail
	case f.advisory && status == Fail:
		return Warn
	case f.advisory && status == Unknown && !j.want.Strict:
		return Skipped
	default:
		return status
	}
}

// askForPostponed asks for the probes and nodes of the controllers that fail.
func (j *judge) askForPostponed() {
	for _, f := range j.out.Findings {
		if f.deferred && f.Controller != "" && (!j.s.Brief || j.fails(f.domain)) {
			j.out.Needs.Controllers = append(j.out.Needs.Controllers, f.Subject)
		}
	}
}

func (j *judge) fails(domain string) bool {
	return slices.ContainsFunc(j.out.Findings, func(f Finding) bool { return f.domain == domain && f.Status == Fail })
}

// keepStandingFailures repeats the last look's failures for the checks that this
// one could not read. A pass never carries over.
func (j *judge) keepStandingFailures() {
	fresh := j.out.Findings
	for _, old := range j.state.failures {
		unread := slices.ContainsFunc(fresh, func(f Finding) bool {
			wholeCheck := f.Controller == "" && f.Check == old.Check && f.neighbour == old.neighbour
			// A symptom follows from the pods, so it stands only while they cannot be read.
			podsRead := f.deferred || f.Code != ""
			return f.unread && (wholeCheck || f.sameRow(old)) && (!old.symptom || !podsRead)
		})
		judged := slices.ContainsFunc(fresh, func(f Finding) bool {
			same := f.Check == old.Check && f.Subject == old.Subject && (old.Controller == "" || f.Controller == old.Controller)
			return same && (f.Status == Pass || f.Status == Fail)
		})
		if unread && !judged && old.Code != cause.Unstable {
			j.add(old.asTentative(true))
		}
	}
}

func describe(c *install.Controller) Controller {
	image := runningImage(c)
	row := Controller{Name: c.Name(), Subject: c.Subject(), Image: image, Version: tagOf(image), Desired: int(c.Deployment.Replicas)}
	leader := leaderOf(c)
	if leader != nil {
		row.Leader = leader.Pod.Name
	}
	for _, p := range c.Current() {
		if p.Pod.Ready {
			row.Ready++
		}
		if leader != nil && leader.Current && leader.Pod != p.Pod && c.Elects() && p.Container.Running() {
			row.Standby++
		}
	}
	return row
}
