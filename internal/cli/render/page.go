package render

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// page is text being laid out.
type page struct {
	strings.Builder
	Style
}

// cell is a table's cell, coloured by its status if it has one.
type cell struct {
	text   string
	status verify.Status
}

var (
	marks = map[verify.Status]string{
		verify.StatusPass: "✔", verify.StatusWarn: "!", verify.StatusFail: "✗", verify.StatusUnknown: "?", verify.StatusSkipped: "-",
	}
	colors = map[verify.Status]int{verify.StatusPass: 32, verify.StatusWarn: 33, verify.StatusFail: 31, verify.StatusUnknown: 33}

	verdictStatus = map[verify.Verdict]verify.Status{
		verify.Pass: verify.StatusPass, verify.Fail: verify.StatusFail, verify.Inconclusive: verify.StatusUnknown,
	}
)

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) paint(status verify.Status, s string) string {
	if color, has := colors[status]; has && p.Color {
		return fmt.Sprintf("\x1b[%dm%s\x1b[0m", color, s)
	}
	return s
}

// table aligns cells by their visible width, which text/tabwriter cannot once they are coloured.
func (p *page) table(header []string, rows [][]cell) {
	heading := make([]cell, len(header))
	for i, title := range header {
		heading[i].text = title
	}
	rows = append([][]cell{heading}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			line.WriteString(p.paint(c.status, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+2))
		}
		p.line("%s", strings.TrimRight(line.String(), " "))
	}
}
