package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// With thousands of objects the report still has to fit a screen.
const (
	fullCauses           = 2
	managedEvidenceLines = 3
	maxHistoryLines      = 2
	maxNames             = 3
)

func (p *page) managed(r *verify.Report) {
	if !controllersHold(r) {
		p.controllers(r)
	}
	p.table(managedTable(r.Managed))
	p.line("")
	for i, c := range r.Causes {
		if i < fullCauses {
			p.cause(abridged(c), causeStatus(c))
		} else {
			p.brief(c, causeStatus(c))
		}
	}
	for _, c := range r.Warnings {
		p.brief(c, verify.StatusWarn)
	}
	if len(r.Causes) > fullCauses || len(r.Warnings) > 0 {
		p.line("-o json has the details.\n")
	}
}

// brief is a cause with its message, and no more.
func (p *page) brief(c verify.Cause, status verify.Status) {
	p.summary(c, status)
	p.indented("    ", some(c.Evidence, managedEvidenceLines, maxEvidenceLength))
}

func controllersHold(r *verify.Report) bool {
	return !slices.ContainsFunc(r.Checks, func(c verify.Check) bool { return c.Controller != "" && c.Status == verify.StatusFail })
}

// abridged keeps a few lines of each kind. The last lines of evidence are those that all subjects share.
func abridged(c verify.Cause) verify.Cause {
	if n := len(c.Evidence); n > managedEvidenceLines+1 {
		more := andMore(n-managedEvidenceLines, "")
		c.Evidence = append(slices.Clone(c.Evidence[:managedEvidenceLines-1]), more, c.Evidence[n-1])
	}
	c.Commands = c.Commands[:min(len(c.Commands), 1)]
	return c
}

func managedTable(m *verify.Managed) (header []string, rows [][]cell) {
	header = []string{"", "WORKING", "FAILING", "WAITING"}
	if m.Baseline != nil {
		header = []string{"", "WORKING", "BROKE", "WAITING", "BROKEN BEFORE"}
	}
	for _, count := range m.Counts {
		row := []cell{
			{text: count.Of}, number(count.Working, ""), number(count.Failing, verify.StatusFail),
			number(count.Waiting, verify.StatusUnknown), number(count.BrokenBefore, verify.StatusWarn),
		}
		rows = append(rows, row[:len(header)])
	}
	return header, rows
}

func number(n int, status verify.Status) cell {
	if n == 0 {
		status = ""
	}
	return cell{strconv.Itoa(n), status}
}

func total(m *verify.Managed) (sum verify.Count) {
	for _, c := range m.Counts {
		sum.Working, sum.Failing, sum.Waiting = sum.Working+c.Working, sum.Failing+c.Failing, sum.Waiting+c.Waiting
		sum.BrokenBefore, sum.Suspended, sum.Ignored = sum.BrokenBefore+c.BrokenBefore, sum.Suspended+c.Suspended, sum.Ignored+c.Ignored
	}
	return sum
}

// managedNotes say what was mended, and what was not judged.
func managedNotes(m *verify.Managed) []string {
	var notes, left []string
	if m.Mended > 0 {
		notes = append(notes, fmt.Sprintf("Mended since the baseline: %d.", m.Mended))
	}
	sum := total(m)
	if len(m.Only) > 0 {
		left = append(left, "all but "+few(m.Only))
	}
	if len(m.Ignore) > 0 && sum.Ignored > 0 {
		left = append(left, fmt.Sprintf("%d ignored", sum.Ignored))
	}
	if sum.Suspended > 0 {
		left = append(left, few(subjectsIn(m, "suspended"))+" (suspended)")
	}
	if len(m.Remote) > 0 {
		left = append(left, "the workloads that "+few(m.Remote)+" put on other clusters")
	}
	if len(m.NotJudged) > 0 {
		left = append(left, strings.Join(some(m.NotJudged, 2*maxNames, maxEvidenceLength), "; "))
	}
	if len(left) > 0 {
		notes = append(notes, "Not judged: "+strings.Join(left, "; ")+".")
	}
	return notes
}

// notWorking names every object that a baseline does not note as working, as each can excuse a later fault.
func notWorking(m *verify.Managed) (lines []string) {
	for _, object := range m.Objects {
		if object.State != "working" && object.State != "ignored" {
			lines = append(lines, "Not noted as working: "+object.Subject+" ("+cmp.Or(object.Cause, object.State)+")")
		}
	}
	return lines
}

func subjectsIn(m *verify.Managed, state string) (subjects []string) {
	for _, object := range m.Objects {
		if object.State == state {
			subjects = append(subjects, object.Subject)
		}
	}
	return subjects
}

// heldUp names the objects that merely wait for a cause.
func heldUp(consequences []verify.Consequence) string {
	var names []string
	for _, c := range consequences {
		if c.Code == cause.ReconcilePending.Name {
			names = append(names, path.Base(c.Subject))
		}
	}
	return fmt.Sprintf("waiting for it (%d): %s", len(names), few(names))
}

func few(names []string) string {
	if len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
}
