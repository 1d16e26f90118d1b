package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// Self stands for this program as the first word of a Command.
const Self = "fluxverify"

// Row is what a finding answers: one check on one subject.
type Row struct {
	Check   Check
	Subject evidence.Ref
	// Controller names the controller that the subject belongs to, if any.
	Controller string
}

// Group holds the findings that one fault would explain together. Most groups are objects.
type Group evidence.Ref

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
	Status   Status
	Code     *Code
	Message  string
	Evidence []string
	// History says what has changed since the subject last worked, and Origin where its spec is kept.
	History []string
	Origin  string
	// Title and Advice replace those of the code.
	Title, Advice string
	// Command is the next step, without the flags that choose the cluster.
	Command []string

	// Group defaults to the subject.
	Group Group
	// DependsOn are the groups whose failure would account for this finding.
	DependsOn []Group
	Role      Role
	Weight    Weight
	Scope     Scope
	// Settles is how long the finding must last to end a run early, or Never.
	Settles time.Duration
	// Missing are the failed reads behind an Unread finding.
	Missing []*evidence.Error
	// Wants is the evidence that a Deferred finding lacks.
	Wants *evidence.Need
}

// Holds makes the finding a pass.
func (f Finding) Holds(format string, args ...any) Finding {
	f.Status, f.Message = Pass, fmt.Sprintf(format, args...)
	return f
}

// Has gives the finding a code, with the code's status and settling time.
func (f Finding) Has(code *Code, format string, args ...any) Finding {
	f.Code, f.Status, f.Settles, f.Message = code, code.Status, code.Settles, fmt.Sprintf(format, args...)
	return f
}

// As overrides the status.
func (f Finding) As(status Status) Finding {
	f.Status = status
	return f
}

// WithEvidence adds lines that back the message up.
func (f Finding) WithEvidence(lines ...string) Finding {
	f.Evidence = slices.Concat(f.Evidence, lines)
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

// Run sets the next step. With no words, there is none.
func (f Finding) Run(command ...string) Finding {
	f.Command = command
	return f
}

// Kubectl sets a kubectl command as the next step.
func (f Finding) Kubectl(namespace string, args ...string) Finding {
	if namespace == "" {
		return f.Run(append([]string{"kubectl"}, args...)...)
	}
	return f.Run(append([]string{"kubectl", "-n", namespace}, args...)...)
}

// SymptomIf ranks the finding below all others of its group.
func (f Finding) SymptomIf(symptom bool) Finding {
	f.Role = Fault
	if symptom {
		f.Role = Symptom
	}
	return f
}

// Settling lets the finding end a run after it has lasted for a time.
func (f Finding) Settling(after time.Duration) Finding { return f.SettlingIf(true, after) }

// SettlingIf is Settling for a finding that is hopeless only in some cases.
func (f Finding) SettlingIf(hopeless bool, after time.Duration) Finding {
	if hopeless {
		f.Settles = after
	}
	return f
}

// TentativeIf keeps the finding from settling, as a healthy cluster can pass through it.
func (f Finding) TentativeIf(tentative bool) Finding { return f.SettlingIf(tentative, Never) }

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
