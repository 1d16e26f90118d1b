package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func (p *page) report(r *verify.Report) {
	reports := []*verify.Report{r}
	if isOfChange(r) {
		p.changeHeadline(r.Verdict, reports)
	} else {
		p.line("%s\n", headline(r))
	}
	p.changes(listChanges(reports))
	switch {
	case judgesOnlyChange(r):
		p.causes(r)
	case r.Managed != nil:
		p.managed(r)
	case r.Expected.Objects:
		p.table(objectTable(r))
		p.line("")
		p.causes(r)
	default:
		p.controllers(r)
		p.causes(r)
	}
	p.list("Not checked", notChecked(reports))
	p.indented("", leftOut(r))
	p.line("%s %s", p.verdictWord(r.Verdict), outcome(r))
}

// leftOut says what the verdict does not rest on.
func leftOut(r *verify.Report) []string {
	var notes, skipped []string
	if r.Managed != nil {
		notes = managedNotes(r.Managed)
	}
	if r.Expected.Saving && r.Verdict == verify.Pass {
		notes = append(notes, notWorking(r.Managed)...)
	}
	if len(r.Waiting) > 0 {
		notes = append(notes, "Still in progress when the run ended: "+few(r.Waiting)+".")
	}
	notes = append(notes, trailerNotes([]*verify.Report{r})...)
	for _, check := range r.Checks {
		if check.Status == verify.StatusSkipped && strings.HasPrefix(check.Subject, "Namespace/") {
			skipped = append(skipped, check.ID)
		}
	}
	if len(skipped) > 0 && !r.Flux.NotJudged {
		notes = append(notes, "Checks left out: "+strings.Join(slices.Compact(skipped), ", "))
	}
	var unread []string
	for _, omitted := range r.Omitted {
		if strings.HasSuffix(omitted, ": denied") || strings.HasSuffix(omitted, ": failed") {
			unread = append(unread, omitted)
		} else if !strings.HasSuffix(omitted, ": left out") {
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
	return append(notes, basis(r)...)
}

func verifiesFlux(r *verify.Report) bool {
	return !r.Expected.Objects && !r.Flux.NotJudged && !slices.Contains(r.Expected.Components, "none")
}

func headline(r *verify.Report) string {
	title, before := "Add-ons", ptr.Deref(r.Managed, verify.Managed{}).Baseline
	if r.Expected.Objects {
		title = "Objects"
	}
	if r.Flux.NotJudged {
		title = "What Flux manages in " + few(r.Managed.Only)
	}
	if verifiesFlux(r) {
		title = strings.TrimSpace("Flux " + r.Flux.Version)
		if before != nil && before.FluxVersion != "" && before.FluxVersion != r.Flux.Version {
			title = "Flux " + before.FluxVersion + " → " + cmp.Or(r.Flux.Version, "?")
		}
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
	if before != nil {
		title += ". Baseline of " + before.SavedAt.UTC().Format("2006-01-02 15:04 MST")
	}
	return title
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
	if c.Inconclusive {
		return verify.StatusUnknown
	}
	return verify.StatusFail
}

func (p *page) cause(c verify.Cause, status verify.Status, notes ...string) {
	p.summary(c, status)
	p.indented("  ", notes)
	p.indented("    ", details(c, maxEvidenceLines, maxEvidenceLength))
	p.line("  Fix: %s", c.Advice)
	p.indented("    ", some(c.Commands, maxCommands, text.MaxLength))
	p.line("  More: %s explain %s\n", p.Program, c.Code)
}

func (p *page) summary(c verify.Cause, status verify.Status) {
	p.line("%s %s", p.paint(status, marks[status]+" "+c.Code+":"), c.Summary)
}

// list puts a single item on the line of its title.
func (p *page) list(title string, items []string) {
	switch items = some(items, maxNotes, maxEvidenceLength); len(items) {
	case 0:
	case 1:
		p.line("%s: %s", title, items[0])
	default:
		p.line("%s:", title)
		p.indented("  - ", items)
	}
}

func (p *page) indented(indent string, lines []string) {
	for _, line := range lines {
		p.line("%s%s", indent, line)
	}
}

// details is a cause's evidence, and one consequence of each kind.
func details(c verify.Cause, evidenceLines, length int) []string {
	lines := slices.Concat(some(c.Evidence, evidenceLines, length), some(c.History, maxHistoryLines, length))
	var codes []string
	for _, consequence := range c.Consequences {
		if slices.Contains(codes, consequence.Code) {
			continue
		}
		if codes = append(codes, consequence.Code); consequence.Code == cause.ReconcilePending.Name {
			lines = append(lines, heldUp(c.Consequences))
		} else {
			lines = append(lines, "also explains: "+abridge(consequence.Message, length)+others(c.Consequences, consequence.Code))
		}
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
	line := fmt.Sprintf("after %.1fs", r.DurationSeconds) + withGaps([]*verify.Report{r})
	want := r.Expected
	switch {
	case r.EndedBy == verify.EndedByInterrupt:
		line += ": interrupted"
	case r.Verdict != verify.Pass || !verifiesFlux(r):
	case want.Saving:
		line += ": the baseline is saved"
	case want.Merge:
		line += ": nothing that was checked stands in the way of this change"
	case want.Kubernetes != "":
		line += ": nothing that was checked stands in the way of Kubernetes " + want.Kubernetes
	case want.UpgradeTo != "":
		line += fmt.Sprintf(": Flux %s may be moved to %s", r.Flux.Version, want.UpgradeTo)
		if len(r.Warnings) > 0 {
			line += "\nThe warnings are risks to check first. With --strict they fail."
		}
	default:
		line += ": Flux " + cmp.Or(r.Flux.Version, "of an unknown version")
		if r.Sync.AppliedRevision != "" {
			line += " at " + r.Sync.AppliedRevision
		}
		if r.Managed == nil {
			line += "\nThis covers Flux alone. Add --managed to judge the Kustomizations, releases and apps too."
		}
		if want.Version == "" && want.Revision == "" && !want.Manifests {
			line += "\nNo version or revision was expected, so this says nothing about a change that was just pushed."
		}
	}
	return line
}
