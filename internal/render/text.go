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
		p.controllers(r)
	}
	p.causes(r)
	var skipped []string
	for _, check := range r.Checks {
		if check.Status == verify.StatusSkipped && strings.HasPrefix(check.Subject, "Namespace/") {
			skipped = append(skipped, check.ID)
		}
	}
	if len(skipped) > 0 {
		p.line("Checks left out: %s", strings.Join(slices.Compact(skipped), ", "))
	}
	if len(r.Omitted) > 0 {
		p.line("Judged without: %s", strings.Join(r.Omitted, "; "))
	}
	p.verdict(r)
}

func verifiesFlux(r *verify.Report) bool { return !slices.Contains(r.Expected.Components, "none") }

func headline(r *verify.Report) string {
	title := "Add-ons"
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

func (p *page) controllers(r *verify.Report) {
	var rows [][]cell
	standbys := false
	for _, c := range r.Controllers {
		ready, lease := statusCell(r, c, cause.Readiness), statusCell(r, c, cause.Lease)
		if c.Replicas == 0 {
			ready = statusCell(r, c, cause.Components)
		}
		ready.text += fmt.Sprintf(" %d/%d", c.Ready, c.Replicas)
		if c.Standbys > 0 && lease.status == verify.StatusPass {
			lease.text += fmt.Sprintf(" %d standby", c.Standbys)
			standbys = true
		}
		rows = append(rows, []cell{{text: c.Name}, {text: cmp.Or(c.Version, "?")}, ready, lease, statusCell(r, c, cause.Probes)})
	}
	p.table([]string{"CONTROLLER", "VERSION", "READY", "LEASE", "PROBES"}, rows)
	if standbys {
		p.line(`A standby that logs "attempting to acquire" is healthy.`)
	}
	p.line("")
}

// statusCell shows the worst result of one check on a controller.
func statusCell(r *verify.Report, c verify.Controller, id verdict.Check) cell {
	for _, status := range []verify.Status{verify.StatusFail, verify.StatusUnknown, verify.StatusWarn, verify.StatusPass} {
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
		status := verify.StatusFail
		if row, known := cause.Lookup(c.Code); known && row.Status == verdict.Unknown {
			status = verify.StatusUnknown
		}
		p.cause(c, status)
	}
	for _, c := range r.Warnings {
		p.cause(c, verify.StatusWarn)
	}
}

func (p *page) cause(c verify.Cause, status verify.Status) {
	p.line("%s %s", p.paint(status, marks[status]+" "+c.Code+":"), c.Summary)
	p.some(c.Evidence, maxEvidenceLines, maxEvidenceLength)
	var codes []string
	for _, consequence := range c.Consequences {
		if !slices.Contains(codes, consequence.Code) {
			codes = append(codes, consequence.Code)
			p.line("    also explains: %s%s", text.Shorten(consequence.Message, maxEvidenceLength), others(c.Consequences, consequence.Code))
		}
	}
	p.line("  Fix: %s", c.Advice)
	p.some(c.Commands, maxCommands, text.MaxLength)
	p.line("  More: %s explain %s\n", p.Program, c.Code)
}

func (p *page) some(lines []string, count, length int) {
	for _, line := range lines[:min(len(lines), count)] {
		p.line("    %s", text.Shorten(line, length))
	}
	if len(lines) > count {
		p.line("    and %d more, which -o json lists", len(lines)-count)
	}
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

func (p *page) verdict(r *verify.Report) {
	line := fmt.Sprintf("%s after %.1fs", p.verdictWord(r.Verdict), r.DurationSeconds)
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
	p.line("%s", line)
}

func (p *page) fleet(result Result) {
	var rows [][]cell
	counts := map[verify.Verdict]int{}
	for _, r := range result.Reports {
		counts[r.Verdict]++
		rows = append(rows, []cell{
			{text: r.Cluster.Context}, {string(r.Verdict), verdictStatus[r.Verdict]}, {text: cmp.Or(r.Flux.Version, "-")},
			{text: fmt.Sprintf("%.1fs", r.DurationSeconds)}, {text: codes(r.Causes)}, {text: codes(r.Warnings)},
		})
	}
	p.table([]string{"CONTEXT", "VERDICT", "FLUX", "TIME", "CAUSES", "WARNINGS"}, rows)
	p.line("")
	for _, r := range result.Reports {
		if len(r.Causes) > 0 {
			p.line("%s", headline(r))
			p.causes(r)
		}
	}
	p.line("%s: %d pass, %d fail, %d inconclusive", p.verdictWord(result.Verdict()), counts[verify.Pass], counts[verify.Fail], counts[verify.Inconclusive])
}

func codes(causes []verify.Cause) string {
	var all []string
	for _, c := range causes {
		all = append(all, c.Code)
	}
	return cmp.Or(strings.Join(all, ","), "-")
}
