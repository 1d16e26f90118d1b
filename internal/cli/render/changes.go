package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// A comment on a pull request has to fit a screen, and GitHub's limit on its length.
const (
	maxChanges    = 50
	maxNotChecked = 10
	// foldedChanges is the number above which Markdown shows the table only on a click.
	foldedChanges = 15
)

// judgesOnlyChange reports whether there is nothing to say of the controllers.
func judgesOnlyChange(r *verify.Report) bool {
	return r.Expected.Merge && !slices.ContainsFunc(r.Checks, func(c verify.Check) bool { return c.Controller != "" })
}

func changeSummary(r *verify.Report) string {
	by := sets.New[string]()
	for _, c := range r.Changes {
		by.Insert(c.By)
	}
	var line string
	switch total := counted(max(r.Comparison.Kustomizations, len(by)), "Kustomization"); len(r.Changes) {
	case 0:
		line = "No change in " + total
	default:
		line = fmt.Sprintf("%s in %d of %s", counted(len(r.Changes), "change"), len(by), total)
	}
	if base := r.Comparison.Base; base != "" {
		line += fmt.Sprintf(", against %.7s", base)
	}
	return line
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// changeTable puts what destroys first, so that it is never among the rows that are left out.
func changeTable(r *verify.Report) (header []string, rows [][]cell) {
	order := []string{"delete", "replace", "update", "create"}
	changes := slices.SortedStableFunc(slices.Values(r.Changes), func(a, b verify.Change) int {
		return cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action))
	})
	for _, c := range changes[:min(len(changes), maxChanges)] {
		action := cell{text: c.Action}
		if c.Action == "delete" || c.Action == "replace" {
			action.status = verify.StatusWarn
		}
		rows = append(rows, []cell{action, {text: c.Subject}, {text: fieldSummary(c.Fields)}, {text: c.Origin}})
	}
	return []string{"ACTION", "OBJECT", "FIELDS", "FILE"}, rows
}

// fieldSummary shortens several paths to their first two steps.
func fieldSummary(fields []string) string {
	if len(fields) == 1 {
		return fields[0]
	}
	var short []string
	for _, path := range fields {
		path, _, _ = strings.Cut(path, "[")
		steps := strings.Split(path, ".")
		short = append(short, strings.Join(steps[:min(len(steps), 2)], "."))
	}
	return few(slices.Compact(short))
}

func moreChanges(r *verify.Report) []string {
	if len(r.Changes) <= maxChanges {
		return nil
	}
	return []string{fmt.Sprintf("and %d more, which -o json lists", len(r.Changes)-maxChanges)}
}

func (p *page) changes(r *verify.Report) {
	if r.Comparison == nil {
		return
	}
	if p.line("%s\n", changeSummary(r)); len(r.Changes) > 0 {
		p.table(changeTable(r))
		p.indented("", append(moreChanges(r), ""))
	}
}

func (m markdown) changes(r *verify.Report) {
	if r.Comparison == nil {
		return
	}
	m.paragraphs(changeSummary(r))
	folded := len(r.Changes) > foldedChanges
	if folded {
		m.line("<details><summary>The changes</summary>\n")
	}
	if len(r.Changes) > 0 {
		m.table(changeTable(r))
		m.paragraphs(moreChanges(r)...)
	}
	if folded {
		m.line("</details>\n")
	}
}

// changeNotes say what the commits allow, and what was not checked. c may be nil.
func changeNotes(c *verify.Comparison) (notes []string) {
	if c == nil {
		return nil
	}
	if len(c.Ignored) > 0 {
		notes = append(notes, "Removals that a Fluxverify-Ignore trailer allows: "+strings.Join(c.Ignored, ", ")+".")
	}
	for _, gap := range some(c.NotChecked, maxNotChecked, maxEvidenceLength) {
		notes = append(notes, "Not checked: "+gap+".")
	}
	return notes
}
