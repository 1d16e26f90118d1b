package render

import (
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/golden"
)

//go:generate go test . -update

func TestCausesPageIsCurrent(t *testing.T) {
	golden.Compare(t, "../../../docs/causes.md", CausesPage())
	if strings.Contains(CausesPage(), "|---|\n\n") {
		t.Error("a table is empty")
	}
}

func TestEveryCauseIsExplained(t *testing.T) {
	index, _ := Explain("")
	for _, c := range cause.All() {
		explanation, found := Explain(strings.ToLower(c.Name))
		if !found || !strings.Contains(explanation, c.Advice) || !strings.Contains(index, " "+c.Name+" ") {
			t.Errorf("%s: %s", c.Name, explanation)
		}
		// Without -f, flux migrate writes even with --dry-run.
		if strings.Contains(explanation, "dry-run") {
			t.Errorf("%s advises a dry run", c.Name)
		}
	}
	if _, found := Explain("NoSuchCause"); found {
		t.Error("an unknown topic was explained")
	}
}
