package change

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// fetchedAhead returns what a head start alone asks of other hosts.
func fetchedAhead(t *testing.T, s scenario) (progress []string) {
	s.fetches = true
	p := s.prepare(t)
	p.options.Progress = func(what string) { progress = append(progress, what) }
	w := p.open()
	tools, done := w.tools()
	defer done()
	live, _ := state.ListFlux(t.Context(), p.cluster)
	c := newComparison(p.request, p.cluster, tools, live)
	must(t, c.checkOutAll(t.Context(), w.Clones))
	own, changed := c.fork()
	own.fetchForNearest(t.Context(), changed)
	return progress
}

func TestAHeadStartFetchesOnlyWhatRunsToday(t *testing.T) {
	t.Parallel()
	_, at := published(t)
	ofIndex := func(what string) bool { return strings.Contains(what, "index.yaml") }
	ofNewChart := func(what string) bool { return strings.Contains(what, "2.0.0") }
	if got := fetchedAhead(t, scenario{before: at("1.0.0", ""), after: at("2.0.0", "")}); !slices.ContainsFunc(got, ofIndex) || slices.ContainsFunc(got, ofNewChart) {
		t.Errorf("for a new version, it has fetched %q", got)
	}
	if got := fetchedAhead(t, scenario{before: at("1.0.0", ""), after: at("1.0.0", "timeout: 1m")}); len(got) > 0 {
		t.Errorf("for a change that renders nothing, it has fetched %q", got)
	}
	withSecret := at("1.0.0", "")
	maps.Copy(withSecret, files{"flux-system/infra.yaml": layer("infra", "postBuild: {substituteFrom: [{kind: Secret, name: domains}]}")})
	if got := fetchedAhead(t, scenario{before: withSecret, after: at("2.0.0", "")}); len(got) > 0 {
		t.Errorf("from an address that may come from a Secret, it has fetched %q", got)
	}
}
