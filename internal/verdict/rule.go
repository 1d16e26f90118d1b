package verdict

import (
	"cmp"
	"maps"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// Stage says which findings a rule may see. Within a stage, order does not matter.
type Stage int

// The stages.
const (
	// Examine rules see only their input.
	Examine Stage = iota
	// Explain rules also see what the Examine rules found.
	Explain
	// Conclude rules see all of that, and the failures that stand from earlier readings.
	Conclude
)

// Rule judges an input. It must not change it.
type Rule[In any] struct {
	// ID is unique, and keys the rule's memory.
	ID string
	// Check is what the rule's findings answer, unless they say otherwise.
	Check Check
	Stage Stage
	// Reads are the requests whose answers the rule may use. No others are made.
	Reads []access.Rule
	Judge func(In, *Run)
}

// Adapt returns a rule that judges one part of a larger input.
func Adapt[Whole, Part any](rule Rule[Part], part func(Whole) Part) Rule[Whole] {
	return Rule[Whole]{
		ID: rule.ID, Check: rule.Check, Stage: rule.Stage, Reads: rule.Reads,
		Judge: func(whole Whole, r *Run) { rule.Judge(part(whole), r) },
	}
}

// Run is one rule at work on one reading.
type Run struct {
	Policy
	Reading
	// Earlier are the findings of earlier stages, in the order of a report.
	Earlier []Finding

	// Amend, if a rule sets it, has the last word on each finding that the rule adds.
	Amend func(Finding) Finding

	check  Check
	memory any
	*notes
}

// notes is what the rules of one reading say. Rules only add to it.
type notes struct {
	findings []Finding
	omitted  []string
	needs    []evidence.Need
	nudge    *evidence.Ref
	awaiting bool
	changing map[Group]bool
	vital    map[Group]bool
	holdsTo  time.Duration
}

// Memory returns what the rule remembered from the last reading, for it to update.
func Memory[M any](r *Run) *M {
	var memory M
	if last, ok := r.memory.(*M); ok {
		memory = *last
	}
	r.memory = &memory
	return &memory
}

// MapMemory is Memory for a map.
func MapMemory[K comparable, V any](r *Run) map[K]V {
	memory := map[K]V{}
	last, _ := r.memory.(map[K]V)
	maps.Copy(memory, last)
	r.memory = memory
	return memory
}

// About starts a finding of the rule's check.
func (r *Run) About(subject evidence.Ref) Finding {
	return Finding{Row: Row{Check: r.check, Subject: subject}}
}

// Add reports findings.
func (r *Run) Add(findings ...Finding) {
	for _, f := range findings {
		if r.Amend != nil {
			f = r.Amend(f)
		}
		f.Group = cmp.Or(f.Group, Group(f.Subject))
		r.findings = append(r.findings, f)
	}
}

// Unreadable adds f as Unread if any of the reads that it rests on failed.
func (r *Run) Unreadable(f Finding, errs ...*evidence.Error) bool {
	first := cmp.Or(errs...)
	if first == nil {
		return false
	}
	f.Status, f.Message = Unread, "could not "+first.Request.String()
	mayYetFail := false
	for _, err := range errs {
		if err != nil {
			f.Missing, mayYetFail = append(f.Missing, err), mayYetFail || (r.Strict && err.Transient())
		}
	}
	if f.Weight == Advisory && !mayYetFail {
		f.Missing = nil
		r.Omit(first)
	}
	r.Add(f)
	return true
}

// Optional handles the error of a read that can only warn. Under Strict a warning
// would fail, so there a read that may yet succeed has to.
func (r *Run) Optional(f Finding, err *evidence.Error) {
	if r.Strict && err.Transient() {
		r.Unreadable(f, err)
	} else {
		r.Omit(err)
	}
}

// Omit notes optional evidence that could not be read.
func (r *Run) Omit(err *evidence.Error) {
	switch {
	case err.Has(evidence.Forbidden):
		r.OmitAs(err.Request.String() + ": denied")
	case err != nil:
		r.OmitAs(err.Request.String() + ": failed")
	}
}

// OmitAs is Omit in the rule's own words.
func (r *Run) OmitAs(what string) { r.omitted = append(r.omitted, what) }

// Postpone adds f as Deferred.
func (r *Run) Postpone(f Finding) {
	f.Status, f.Message = Deferred, "not read this time"
	r.Add(f)
}

// Need asks for evidence, after which the same reading is judged again.
func (r *Run) Need(need evidence.Need) { r.needs = append(r.needs, need) }

// Nudge asks that an object's controller be told to act on it.
func (r *Run) Nudge(object evidence.Ref) { r.nudge = &object }

// AwaitChange says that an expected change has yet to arrive. It may bring a fix,
// so until then no fault settles.
func (r *Run) AwaitChange() { r.awaiting = true }

// AwaitChangeTo is AwaitChange for the faults of one group.
func (r *Run) AwaitChangeTo(group Group) { r.changing[group] = true }

// Vital says that no change can arrive while a group fails.
func (r *Run) Vital(group Group) { r.vital[group] = true }

// HoldUntil says that everything holds, and must go on holding until a time.
func (r *Run) HoldUntil(elapsed time.Duration) { r.holdsTo = max(r.holdsTo, elapsed) }
