package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Explain describes a cause or a check. With no topic it lists them all.
func Explain(topic string) (string, bool) {
	p := &page{}
	if c, found := cause.Lookup(topic); found {
		p.line("%s: %s\n\n%s\n\nWhat to do: %s\n", c.Name, c.Title, c.Explanation, c.Advice)
		p.line("Check: %s. Severity: %s. Ends a run early: %s.", c.Check, cause.Severity(c), settling(c))
		return p.String(), true
	}
	for _, check := range cause.Checks() {
		if topic != "" && !strings.EqualFold(topic, string(check.ID)) {
			continue
		}
		p.line("%s: %s", check.ID, check.HoldsWhen)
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
	p.line("`kubectl fluxverify explain CODE` prints the same. A cause *settles*, and ends the run before its deadline, once it has been")
	p.line("seen for the stated time. [How a verdict is reached](verdicts.md) has the exceptions.")
	for _, check := range cause.Checks() {
		p.line("\n## %s\n\n%s\n", check.ID, check.HoldsWhen)
		p.line("| Cause | Severity | Settles | Meaning | What to do |\n|---|---|---|---|---|")
		for _, c := range causesOf(check) {
			p.line("| `%s` | %s | %s | %s | %s |", c.Name, cause.Severity(c), settling(c), c.Explanation, c.Advice)
		}
	}
	return p.String()
}

func causesOf(check cause.Check) []*verdict.Code {
	return slices.DeleteFunc(cause.All(), func(c *verdict.Code) bool { return c.Check != check.ID })
}

func settling(c *verdict.Code) string {
	if c.Settles == verdict.Never {
		return "only where waiting cannot help"
	}
	return fmt.Sprintf("after %s", c.Settles)
}
