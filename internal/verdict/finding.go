package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Self stands for this program as the first word of a Command.
const Self = "fluxverify"

// Row is what a finding answers: one check on one subject.
type Row struct {
	Check   Check
	Subject model.Ref
	// Controller names the controller that the subject belongs to, if any.
	Controller string
}

// Group holds the findings that one fault would explain together. Most groups are objects.
type Group model.Ref

// Topic returns a group that is no object.
func Topic(name string) Group { return Group{Name: name} }

// Weight is what a fault does to the verdict.
type Weight int

// The weights.
const (
	// Required faults fail the run.
	Required Weight = iota
	// Inherited faults are as required as their root cause.
	Inherited
	// Advisory faults only warn.
	Advisory
)

// Role is a finding's place in its group.
type Role int

// The roles.
const (
	// Fault can be a root cause, by the rank of its code.
	Fault Role = iota
	// Symptom follows from the state of the pods, and ranks below every Fault.
	Symptom
)

// Scope tells apart the reads behind one check, so that a failed one keeps only
// its own earlier failures standing.
type Scope string

// Finding is what one rule says about one subject.
type Finding struct {
	Row
	Status  Status
	Code    *Code
	Message string
	// Settles is how long the finding must last to end a run early: Quickly, Slowly or Never.
	Settles time.Duration
	Diagnosis
	Links
	Gap
}

// Diagnosis is what a report says of a fault beside its message.
type Diagnosis struct {
	Evidence []string
	// History says what has changed since the subject last worked, and Origin where its spec is kept.
	History []string
	Origin  string
	// Title and Advice replace those of the code.
	Title, Advice string
	// Command is the next step, without the flags that choose the cluster.
	Command []string
}

// Links are what the engine finds a root cause by.
type Links struct {
	// Group defaults to the subject.
	Group Group
	// DependsOn are the groups whose failure would account for this finding.
	DependsOn []Group
	Role      Role
	Weight    Weight
}

// Gap is the evidence that a finding lacks.
type Gap struct {
	Scope Scope
	// Missing are the failed reads behind an Unread finding.
	Missing []*model.Error
	// Wants is the evidence that a Deferred finding lacks.
	Wants *model.Need
}

// Pass makes the finding a pass.
func (f Finding) Pass(format string, args ...any) Finding {
	f.Status, f.Message = Pass, fmt.Sprintf(format, args...)
	return f
}

// WithCode gives the finding a code, with the code's status and settling time.
func (f Finding) WithCode(code *Code, format string, args ...any) Finding {
	f.Code, f.Status, f.Settles, f.Message = code, code.Status, code.Settles, fmt.Sprintf(format, args...)
	return f
}

// WithStatus overrides the status.
func (f Finding) WithStatus(status Status) Finding {
	f.Status = status
	return f
}

// WithEvidence adds lines that back the message up.
func (f Finding) WithEvidence(lines ...string) Finding {
	f.Evidence = slices.Concat(f.Evidence, lines)
	return f
}

// WithTitle replaces the code's title.
func (f Finding) WithTitle(title string) Finding {
	f.Title = title
	return f
}

// WithAdvice replaces the code's advice.
func (f Finding) WithAdvice(advice string) Finding {
	f.Advice = advice
	return f
}

// DependingOn adds groups whose failure would account for the finding.
func (f Finding) DependingOn(groups ...Group) Finding {
	f.DependsOn = slices.Concat(f.DependsOn, groups)
	return f
}

// WithCommand sets the next step. With no words, there is none.
func (f Finding) WithCommand(command ...string) Finding {
	f.Command = command
	return f
}

// WithKubectl sets a kubectl command as the next step.
func (f Finding) WithKubectl(namespace string, args ...string) Finding {
	if namespace == "" {
		return f.WithCommand(append([]string{"kubectl"}, args...)...)
	}
	return f.WithCommand(append([]string{"kubectl", "-n", namespace}, args...)...)
}

// SymptomIf ranks the finding below all others of its group.
func (f Finding) SymptomIf(symptom bool) Finding {
	f.Role = Fault
	if symptom {
		f.Role = Symptom
	}
	return f
}

// Final says that only another change can mend the fault, so that it ends a run Quickly.
func (f Finding) Final() Finding { return f.FinalIf(true) }

// Persistent says that the fault rarely mends itself, so that it ends a run Slowly.
func (f Finding) Persistent() Finding { return f.PersistentIf(true) }

// Tentative says that a healthy cluster can pass through the fault, so that it Never ends a run.
func (f Finding) Tentative() Finding { return f.TentativeIf(true) }

// FinalIf is Final on a condition.
func (f Finding) FinalIf(final bool) Finding { return f.settlingIf(final, Quickly) }

// PersistentIf is Persistent on a condition.
func (f Finding) PersistentIf(persistent bool) Finding { return f.settlingIf(persistent, Slowly) }

// TentativeIf is Tentative on a condition.
func (f Finding) TentativeIf(tentative bool) Finding { return f.settlingIf(tentative, Never) }

func (f Finding) settlingIf(condition bool, after time.Duration) Finding {
	if condition {
		f.Settles = after
	}
	return f
}

// InProgress reports whether the finding is a state that every healthy change goes through.
func (f Finding) InProgress() bool { return f.Code != nil && f.Code.Transient && f.Settles == Never }

// Likely says in the title that the evidence is indirect.
func (f Finding) Likely() Finding {
	f.Title = "likely " + cmp.Or(f.Title, f.Code.Title)
	return f
}

// Precedes orders findings by how much they explain.
func (f Finding) Precedes(other Finding) int {
	return cmp.Or(cmp.Compare(f.Weight, other.Weight), cmp.Compare(f.Role, other.Role), cmp.Compare(f.rank(), other.rank()))
}

func (f Finding) rank() int {
	if f.Code == nil {
		return math.MinInt
	}
	return f.Code.Rank
}
