package render

import (
	"fmt"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// foldedLines is the length above which the changes show only on a click.
const foldedLines = 60

// diffMarks make GitHub colour a line.
var diffMarks = map[string]string{"create": "+", "delete": "-", "replace": "-", "update": "!"}

// markdown lays out a comment in some detail.
type markdown struct {
	gfm
	detail
}

// write stops early if the comment is too long.
func (c comment) write(d detail) string {
	m := &markdown{detail: d}
	m.line("## %s %s: %s\n", marks[verdictStatus[c.verdict]], strings.ToUpper(string(c.verdict)), inline(text.Shorten(c.headline, maxEvidenceLength)))
	m.tables(c.overview)
	m.changes(c.changes)
	m.tables(c.tables)
	m.findings(c.causes, d.causes, "fault", causeStatus, c.fleet)
	m.findings(c.warnings, d.warnings, "warning", func(verify.Cause) verify.Status { return verify.StatusWarn }, c.fleet)
	m.list("Not checked", some(c.notChecked, min(d.notes, maxNotes), d.length))
	m.paragraphs(some(c.notes, d.notes, d.length)...)
	m.paragraphs(some(c.outcome, maxNames, maxEvidenceLength)...)
	return text.Defuse(m.String())
}

func (m *markdown) tables(tables []table) {
	for _, t := range tables {
		var rows [][]string
		for _, row := range t.rows[:min(len(t.rows), m.rows)] {
			var cells []string
			for _, c := range row {
				cells = append(cells, text.Shorten(c.text, m.length))
			}
			rows = append(rows, cells)
		}
		if len(rows) > 0 {
			m.table(t.header, rows)
		}
		if more := len(t.rows) - len(rows); more > 0 {
			m.paragraphs(andMore(more, "row"))
		}
	}
}

func (m *markdown) changes(list changeList) {
	apps, leftOut := list.abridged(m.objects)
	var all gfm
	for _, a := range apps {
		if all.full() {
			break
		}
		all.line("#### %s\n", inline(text.Shorten(strings.Join(append([]string{a.name}, a.about()...), " · "), m.length)))
		var lines []string
		for _, r := range a.rows(m.fields) {
			lines = append(lines, fmt.Sprintf("%1s %-7s %s", diffMarks[r.action], r.action, text.Shorten(r.text, m.length)))
		}
		all.block("diff", lines)
		all.paragraphs(a.folded()...)
	}
	all.paragraphs(leftOut...)
	if strings.Count(all.String(), "\n") > foldedLines {
		m.line("<details><summary>%s</summary>\n\n%s</details>\n", list.summary(), all.String())
	} else {
		m.WriteString(all.String())
	}
	m.list("Look twice", some(list.cautions, min(m.notes, 2*maxNotes), m.length))
}

func (m *markdown) findings(all []sharedCause, limit int, noun string, statusOf func(verify.Cause) verify.Status, fleet bool) {
	for _, c := range all[:limit] {
		if m.full() {
			return
		}
		mark, code := marks[statusOf(c.Cause)], inline(text.Shorten(c.Code, m.length))
		if m.evidence == 0 {
			if fleet {
				c.Summary += ", in " + few(c.contexts)
			}
			m.line("- %s %s: %s", mark, code, inline(abridge(c.Summary, m.length)))
			continue
		}
		m.line("### %s %s\n", mark, code)
		if m.paragraphs(abridge(c.Summary, m.length)); fleet {
			m.paragraphs(text.Shorten(c.where(), m.length))
		}
		// The evidence begins with a line for each subject, and each of those is a fault.
		m.block("text", details(c.Cause, min(m.evidence, len(c.Subjects)+maxEvidenceLines), min(m.length, maxEvidenceLength)))
		if m.fixes--; m.fixes >= 0 {
			m.line("**Fix:** %s\n", inline(c.Advice))
			m.block("sh", some(c.Commands, maxCommands, text.MaxLength))
		}
	}
	if m.evidence == 0 && limit > 0 {
		m.line("")
	}
	if more := len(all) - limit; more > 0 {
		m.paragraphs(andMore(more, noun))
	}
}
