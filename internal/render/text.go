package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// The other formats hold everything.
const (
	maxEvidenceLines  = 8
	maxEvidenceLength = 500
	maxCommands       = 4
)

// brief is what a table's cell says of a cause.
var brief = map[*verdict.Code]string{
	cause.ProbesBlocked: "blocked", cause.ProbePathMissing: "404", cause.NoLeader: "none", cause.LeaseStale: "stale",
	cause.LeaseHolderForeign: "foreign", cause.LeaseHolderOutdated: "old pod", cause.SeveralLeaders: "several",
}

func (p *page) report(r *verify.Report) {
	p.line("%s\n", headline(r))
	if len(r.Controllers) > 0 {
		p.table(controllerTable(r))
		if slices.ContainsFunc(r.Controllers, func(c verify.Controller) bool { return hasStandby(r, c) }) {
			p.line(`A standby that logs "attempting to acquire" is healthy.`)
		}
		p.line("")
	}
	if r.Expected.Objects {
		p.table(objectTable(r))
		p.line("")
	}
	p.causes(r)
	for _, note := range leftOut(r) {
		p.line("%s", note)
	}
	p.line("%s %s", p.verdictWord(r.Verdict), outcome(r))
}

// leftOut says what the verdict does not rest on.
func leftOut(r *verify.Report) []string {
	var notes, skipped []string
	for _, check := range r.Checks {
		if check.Status == verify.StatusSkipped && strings.HasPrefix(check.Subject, "Namespace/") {
			skipped = append(skipped, check.ID)
		}
	}
	if len(skipped) > 0 {
		notes = append(notes, "Checks left out: "+strings.Join(slices.Compact(skipped), ", "))
	}
	var unread []string
	for _, omitted := range r.Omitted {
		if strings.HasSuffix(omitted, ": denied") || strings.HasSuffix(omitted, ": failed") {
			unread = append(unread, omitted)
		} else {
			notes = append(notes, "Not compared: "+omitted+".")
		}
	}
	if len(unread) > 0 {
		why := "no permission"
		if slices.ContainsFunc(unread, func(read string) bool { return !strings.HasSuffix(read, ": denied") }) {
			why = "failed or no permission"
		}
		notes = append(notes, fmt.Sprintf("Optional details not read: %d (%s). -o json lists them.", len(unread), why))
	}
	return notes
}

func verifiesFlux(r *verify.Report) bool {
	return !r.Expected.Objects && !slices.Contains(r.Expected.Components, "none")
}

func headline(r *verify.Report) string {
	title := "Add-ons"
	if r.Expected.Objects {
		title = "Objects"
	}
	if verifiesFlux(r) {
		title = strings.TrimSpace("Flux " + r.Flux.Version)
		switch {
		case r.Flux.Chart != "":
			title += fmt.Sprintf(" (%s, chart %s)", r.Flux.InstalledBy, r.Flux.Chart)
		case r.Flux.InstalledBy != "unknown":
			title += " (" + r.Flux.InstalledBy + ")"
		}
		title += " in " + r.Flux.Namespace
	}
	if r.Cluster.KubernetesVersion != "" {
		title += ", Kubernetes " + r.Cluster.KubernetesVersion
	}
	if r.Cluster.Context != "" {
		title += ", context " + r.Cluster.Context
	}
	return title
}

func controllerTable(r *verify.Report) (header []string, rows [][]cell) {
	for _, c := range r.Controllers {
		ready, lease := statusCell(r, c, cause.Readiness), statusCell(r, c, cause.Lease)
		if c.Replicas == 0 {
			ready = statusCell(r, c, cause.Components)
		}
		ready.text += fmt.Sprintf(" %d/%d", c.Ready, c.Replicas)
		if hasStandby(r, c) {
			lease.text += fmt.Sprintf(" %d standby", c.Standbys)
		}
		rows = append(rows, []cell{{text: c.Name}, {text: cmp.Or(c.Version, "?")}, ready, lease, statusCell(r, c, cause.Probes)})
	}
	return []string{"CONTROLLER", "RUNNING", "READY", "LEASE", "PROBES"}, rows
}

func hasStandby(r *verify.Report, c verify.Controller) bool {
	return c.Standbys > 0 && statusCell(r, c, cause.Lease).status == verify.StatusPass
}

// statusCell shows the worst result of one check on a controller.
func statusCell(r *verify.Report, c verify.Controller, id verdict.Check) cell {
	for _, status := range worstFirst {
		for _, check := range r.Checks {
			if check.ID == string(id) && check.Subject == c.Subject && check.Controller == c.Name && check.Status == status {
				code, _ := cause.Lookup(check.Cause)
				return cell{strings.TrimSpace(marks[status] + " " + brief[code]), status}
			}
		}
	}
	return cell{text: marks[verify.StatusSkipped]}
}

func (p *page) causes(r *verify.Report) {
	for _, c := range r.Causes {
		p.cause(c, causeStatus(c))
	}
	for _, c := range r.Warnings {
		p.cause(c, verify.StatusWarn)
	}
}

func causeStatus(c verify.Cause) verify.Status {
	if row, known := cause.Lookup(c.Code); known && row.Status == verdict.Unknown {
		return verify.StatusUnknown
	}
	return verify.StatusFail
}

func (p *page) cause(c verify.Cause, status verify.Status, notes ...string) {
	p.line("%s %s", p.paint(status, marks[status]+" "+c.Code+":"), c.Summary)
	p.indented("  ", notes)
	p.indented("    ", details(c))
	p.line("  Fix: %s", c.Advice)
	p.indented("    ", some(c.Commands, maxCommands, text.MaxLength))
	p.line("  More: %s explain %s\n", p.Program, c.Code)
}

func (p *page) indented(indent string, lines []string) {
	for _, line := range lines {
		p.line("%s%s", indent, line)
	}
}

// details is a cause's evidence, and one consequence of each kind.
func details(c verify.Cause) []string {
	lines := some(c.Evidence, maxEvidenceLines, maxEvidenceLength)
	var codes []string
	for _, consequence := range c.Consequences {
		if !slices.Contains(codes, consequence.Code) {
			codes = append(codes, consequence.Code)
			lines = append(lines, "also explains: "+text.Shorten(consequence.Message, maxEvidenceLength)+others(c.Consequences, consequence.Code))
		}
	}
	return lines
}

func some(all []string, count, length int) []string {
	var lines []string
	for _, line := range all[:min(len(all), count)] {
		lines = append(lines, text.Shorten(line, length))
	}
	if len(all) > count {
		lines = append(lines, fmt.Sprintf("and %d more, which -o json lists", len(all)-count))
	}
	return lines
}

func others(consequences []verify.Consequence, code string) string {
	alike := slices.DeleteFunc(slices.Clone(consequences), func(c verify.Consequence) bool { return c.Code != code })
	if len(alike) == 1 {
		return ""
	}
	return fmt.Sprintf(" (and %d like it)", len(alike)-1)
}

func (p *page) verdictWord(answer verify.Verdict) string {
	return p.paint(verdictStatus[answer], strings.ToUpper(string(answer)))
}

// outcome follows the verdict's word.
func outcome(r *verify.Report) string {
	line := fmt.Sprintf("after %.1fs", r.DurationSeconds)
	want := r.Expected
	switch {
	case r.EndedBy == verify.EndedByInterrupt:
		line += ": interrupted"
	case r.Verdict != verify.Pass || !verifiesFlux(r):
	case want.UpgradeTo != "":
		line += fmt.Sprintf(": Flux %s may be moved to %s", r.Flux.Version, want.UpgradeTo)
	default:
		line += ": Flux " + cmp.Or(r.Flux.Version, "of an unknown version")
		if r.Sync.AppliedRevision != "" {
			line += " at " + r.Sync.AppliedRevision
		}
		if want.Version == "" && want.Revision == "" && !want.Manifests {
			line += "\nNo version or revision was expected, so this says nothing about a change that was just pushed."
		}
	}
	return line
}
