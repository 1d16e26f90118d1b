package verdict

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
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
func Adapt[In, Part any](rule Rule[Part], part func(In) Part) Rule[In] {
	return Rule[In]{
		ID: rule.ID, Check: rule.Check, Stage: rule.Stage, Reads: rule.Reads,
		Judge: func(in In, r *Run) { rule.Judge(part(in), r) },
	}
}

// Run is one rule at work on one reading.
type Run struct {
	Policy
	Reading
	// Earlier are the findings of earlier stages, in the order of a report.
	Earlier []Finding

	// Decorate, if a rule sets it, has the last word on each finding that the rule adds.
	Decorate func(Finding) Finding

	check      Check
	last, next memories
	*notes
}

// notes is what the rules of one reading say. Rules only add to it.
type notes struct {
	findings  []Finding
	omitted   []string
	needs     []model.Need
	reconcile []model.Ref
	awaiting  bool
	changing  map[Group]bool
	blocking  map[Group]bool
	holdsTo   time.Duration
}

// memories is what one rule remembers, keyed by type.
type memories map[reflect.Type]any

// Memory returns the M that the rule remembered from the last reading, for it to update.
func Memory[M any](r *Run) *M {
	return remember(r, func(last *M) *M { return new(ptr.Deref(last, *new(M))) })
}

// MapMemory is Memory for a map.
func MapMemory[K comparable, V any](r *Run) map[K]V {
	return remember(r, func(last map[K]V) map[K]V { return maps.Collect(maps.All(last)) })
}

func remember[M any](r *Run, clone func(M) M) M {
	key := reflect.TypeFor[M]()
	memory, known := r.next[key].(M)
	if !known {
		last, _ := r.last[key].(M)
		memory = clone(last)
		r.next[key] = memory
	}
	return memory
}

// About starts a finding of the rule's check.
func (r *Run) About(subject model.Ref) Finding {
	return Finding{Row: Row{Check: r.check, Subject: subject}}
}

// Add reports findings.
func (r *Run) Add(findings ...Finding) {
	for _, f := range findings {
		if r.Decorate != nil {
			f = r.Decorate(f)
		}
		f.Group = cmp.Or(f.Group, Group(f.Subject))
		r.findings = append(r.findings, f)
	}
}

// Unreadable adds f as Unread if any of the reads that it rests on failed.
func (r *Run) Unreadable(f Finding, errs ...*model.Error) bool {
	failed := cmp.Or(errs...) != nil
	if failed {
		r.Add(r.Unread(f, errs...))
	}
	return failed
}

// Unread makes f a finding on reads of which at least one failed.
func (r *Run) Unread(f Finding, errs ...*model.Error) Finding {
	first := cmp.Or(errs...)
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
	return f
}

// Optional handles the error of a read that can only warn. Under Strict a warning
// would fail, so there a read that may yet succeed has to.
func (r *Run) Optional(f Finding, err *model.Error) {
	if r.Strict && err.Transient() {
		r.Unreadable(f, err)
	} else {
		r.Omit(err)
	}
}

// Omit notes optional evidence that could not be read.
func (r *Run) Omit(err *model.Error) {
	switch {
	case err.Has(model.Forbidden):
		r.OmitAs(err.Request.String() + ": denied")
	case err.Has(model.Undeclared):
		r.OmitAs(err.Request.String() + ": left out")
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
func (r *Run) Need(need model.Need) { r.needs = append(r.needs, need) }

// RequestReconcile asks that an object's controller be told to act on it.
func (r *Run) RequestReconcile(object model.Ref) { r.reconcile = append(r.reconcile, object) }

// AwaitChange says that an expected change has yet to arrive. It may bring a fix,
// so until then no fault settles.
func (r *Run) AwaitChange() { r.awaiting = true }

// AwaitsChange reports whether a rule of the Examine stage has called AwaitChange.
func (r *Run) AwaitsChange() bool { return r.awaiting }

// Roots returns the Earlier findings that are root causes.
func (r *Run) Roots() (roots []Finding) {
	for i, root := range link(r.Earlier).root {
		if root == i && r.Earlier[i].Code != nil {
			roots = append(roots, r.Earlier[i])
		}
	}
	return roots
}

// Excused maps the subjects of the Earlier findings that only warn, for a fault that is advisory, to that fault.
func (r *Run) Excused() map[model.Ref]Finding {
	findings, excused := slices.Clone(r.Earlier), map[model.Ref]Finding{}
	l := link(findings)
	r.weigh(findings, l, r.Reading)
	for i, f := range findings {
		if root := findings[l.root[i]]; f.Weight == Advisory && f.Code != nil && root.Status == Fail {
			excused[f.Subject] = root
		}
	}
	return excused
}

// AwaitChangeTo is AwaitChange for the faults of one group.
func (r *Run) AwaitChangeTo(group Group) { r.changing[group] = true }

// BlocksDelivery says that no change can arrive while a group fails.
func (r *Run) BlocksDelivery(group Group) { r.blocking[group] = true }

// HoldUntil says that everything holds, and must go on holding until a time.
func (r *Run) HoldUntil(elapsed time.Duration) { r.holdsTo = max(r.holdsTo, elapsed) }
