package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
)

// Status is the result of one check on one subject.
type Status string

// The statuses.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Unknown Status = "unknown"
	Skipped Status = "skipped"
)

// Self stands for this program as the first word of a Command.
const Self = "fluxverify"

// Finding is what one check says about one subject.
type Finding struct {
	Check   string
	Subject string
	// Controller names the controller that the subject belongs to, if any.
	Controller string
	Status     Status
	Code       cause.Code
	Message    string
	Evidence   []string

	// Title and Advice replace those of the cause's row.
	Title, Advice string
	// Command is the next step, without the flags that choose the cluster.
	Command []string
	// Likely marks indirect evidence.
	Likely bool

	// domain groups the findings that one fault would explain together.
	domain string
	// explainedBy are other domains whose failure would account for this one.
	explainedBy []string
	// symptom ranks the finding below all others of its domain.
	symptom bool
	// tentative findings never settle, as a healthy cluster can pass through them.
	tentative bool
	// advisory findings are about something that was merely found, and only warn.
	advisory bool
	// neighbour findings rest on evidence from outside Flux's namespace.
	neighbour bool
	// unread marks an Unknown for want of evidence, deferred if none was asked for.
	unread, deferred bool
}

// about starts a finding on a controller.
func (j *judge) about(check string, c *install.Controller) Finding {
	return Finding{
		Check: check, Subject: c.Subject(), Controller: c.Name(), domain: c.Subject(),
		advisory: !j.required[c.Profile.Name], neighbour: c.Workloads != &j.s.Flux,
	}
}

func (f Finding) holds(format string, args ...any) Finding {
	f.Status, f.Message = Pass, fmt.Sprintf(format, args...)
	return f
}

// has gives the finding a cause, and the status that the cause's row implies.
func (f Finding) has(code cause.Code, format string, args ...any) Finding {
	statuses := map[cause.Severity]Status{cause.Fail: Fail, cause.Inconclusive: Unknown, cause.Warning: Warn}
	f.Code, f.Status, f.Message = code, statuses[code.Row().Severity], fmt.Sprintf(format, args...)
	return f
}

func (f Finding) withEvidence(lines ...string) Finding {
	f.Evidence = slices.Concat(f.Evidence, lines)
	return f
}

func (f Finding) run(command ...string) Finding {
	f.Command = command
	return f
}

func (f Finding) kubectl(namespace string, args ...string) Finding {
	return f.run(append([]string{"kubectl", "-n", namespace}, args...)...)
}

func (f Finding) asSymptom(symptom bool) Finding {
	f.symptom = symptom
	return f
}

func (f Finding) asTentative(tentative bool) Finding {
	f.tentative = tentative
	return f
}

func (f Finding) asLikely() Finding {
	f.Likely = true
	return f
}

func (f Finding) sameRow(other Finding) bool {
	return f.Check == other.Check && f.Subject == other.Subject && f.Controller == other.Controller
}

func (j *judge) add(f Finding) {
	f.domain = cmp.Or(f.domain, f.Subject)
	j.out.Findings = append(j.out.Findings, f)
}

// unreadable adds f as Unknown if any of the reads that it rests on failed.
func (j *judge) unreadable(f Finding, errs ...*evidence.Error) bool {
	first := cmp.Or(errs...)
	if first == nil {
		return false
	}
	f.Status, f.unread, f.Message = Unknown, true, "could not "+first.Request
	if f.advisory && (!j.want.Strict || !slices.ContainsFunc(errs, (*evidence.Error).Transient)) {
		f.Status = Skipped
		j.omit(first)
	} else {
		j.missing = append(j.missing, errs...)
	}
	j.add(f)
	return true
}

// postpone adds f as Unknown because a brief look left its evidence out.
func (j *judge) postpone(f Finding) {
	f.Status, f.unread, f.deferred, f.Message = Unknown, true, true, "not read in this look"
	j.add(f)
}

// omit notes optional evidence that could not be read.
func (j *judge) omit(err *evidence.Error) {
	if err == nil {
		return
	}
	why := "denied"
	if !err.Is(evidence.Forbidden) {
		why = "failed"
	}
	j.out.Omitted = append(j.out.Omitted, err.Request+": "+why)
}

// optional handles the error of a read that can only warn. Under --strict a
// warning would fail, so there a read that may yet succeed has to.
func (j *judge) optional(f Finding, err *evidence.Error) {
	if j.want.Strict && err.Transient() {
		j.unreadable(f, err)
	} else {
		j.omit(err)
	}
}

// podErrors are the errors of the reads that find the pods of a controller.
func podErrors(c *install.Controller) []*evidence.Error {
	return []*evidence.Error{c.Workloads.ReplicaSets.Err, c.Workloads.Pods.Err}
}

func roughly(d time.Duration) time.Duration { return max(d, 0).Round(time.Second) }

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
