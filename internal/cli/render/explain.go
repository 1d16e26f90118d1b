package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const noCodesOfItsOwn = "It has no codes of its own, and reports those of the other checks."

// Explain describes a cause or a check. With no topic it lists them all.
func Explain(topic string) (string, bool) {
	p := &page{}
	if c, found := cause.Lookup(topic); found {
		p.line("%s: %s\n\n%s\n\nWhat to do: %s\n", c.Name, c.Title, c.Explanation, c.Advice)
		p.line("Check: %s. Severity: %s.", c.Check, severity(c))
		return p.String(), true
	}
	for _, check := range cause.Checks() {
		if topic != "" && !strings.EqualFold(topic, string(check.ID)) {
			continue
		}
		p.line("%s: %s", check.ID, check.HoldsWhen)
		if len(causesOf(check)) == 0 {
			p.line("  %s", noCodesOfItsOwn)
		}
		for _, c := range causesOf(check) {
			p.line("  %-24s %s", c.Name, c.Title)
		}
		p.line("")
	}
	return strings.TrimSuffix(p.String(), "\n"), p.Len() > 0
}

// CausesPage is the documentation's page on checks and causes, in Markdown.
func CausesPage() string {
	p := &page{}
	p.line("<!-- Generated from internal/cause by `make generate`. Do not edit. -->\n\n# Checks and causes\n")
	p.line("`kubectl fluxverify explain CODE` prints the same. Where a severity has a time, the cause *settles* once it has been seen for that")
	p.line("long, and ends the run early. Any other failure waits for the deadline, unless [its evidence shows](verdicts.md) that waiting cannot")
	p.line("help. A warning ends no run. A code is listed under one check, and others may report it too.")
	for _, check := range cause.Checks() {
		p.line("\n## %s\n\n%s\n", check.ID, check.HoldsWhen)
		causes := causesOf(check)
		if len(causes) == 0 {
			p.line("%s", noCodesOfItsOwn)
			continue
		}
		p.line("| Cause | Severity | Meaning | What to do |\n|---|---|---|---|")
		for _, c := range causes {
			p.line("| `%s` | %s | %s | %s |", c.Name, severity(c), c.Explanation, c.Advice)
		}
	}
	return p.String()
}

func causesOf(check cause.Check) []*verdict.Code {
	return slices.DeleteFunc(cause.All(), func(c *verdict.Code) bool { return c.Check != check.ID })
}

// severity adds the time after which a code always ends a run, if it has one.
func severity(c *verdict.Code) string {
	if c.Settles == verdict.Never || c.Status == verdict.Warn {
		return cause.Severity(c)
	}
	return fmt.Sprintf("%s after %s", cause.Severity(c), c.Settles)
}
