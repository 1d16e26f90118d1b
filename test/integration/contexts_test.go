package integration

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// reportList is the output of --contexts.
type reportList struct {
	Kind    string          `json:"kind"`
	Verdict verify.Verdict  `json:"verdict"`
	Items   []verify.Report `json:"items"`
}

func (l reportList) verdicts() map[string]verify.Verdict {
	verdicts := map[string]verify.Verdict{}
	for _, report := range l.Items {
		verdicts[report.Cluster.Context] = report.Verdict
	}
	return verdicts
}

func (p *plugin) startFleet(args ...string) *process {
	p.t.Helper()
	return p.startWithFlags(append(args, "--output=json")...)
}

func TestWorstContextGivesTheVerdict(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	broken := ownCluster(t, flux.Options{Namespace: c.flux.Namespace})
	scaledToZero.inflict(broken)
	c.useContexts(map[string]*rest.Config{
		"east":   c.link.Config(),
		"west":   c.with(t).link.Config(),
		"locked": c.with(t, link.Rule{Match: link.All, Fault: link.Forbid}).link.Config(),
		"broken": broken.link.Config(),
	})

	for _, test := range []struct {
		contexts string
		exitCode int
		verdict  verify.Verdict
		items    map[string]verify.Verdict
	}{
		{"east,west", exitPass, "pass", map[string]verify.Verdict{"east": "pass", "west": "pass"}},
		{"east,locked", exitInconclusive, "inconclusive", map[string]verify.Verdict{"east": "pass", "locked": "inconclusive"}},
		{"locked,broken,east", exitFail, "fail", map[string]verify.Verdict{"east": "pass", "locked": "inconclusive", "broken": "fail"}},
	} {
		o := c.startFleet("--contexts", test.contexts).wait().expectExit(test.exitCode)

		list := decode[reportList](t, o.stdout)
		expectEqual(t, "kind", list.Kind, "ReportList")
		expectEqual(t, "verdict of "+test.contexts, list.Verdict, test.verdict)
		expectEqual(t, "verdicts of "+test.contexts, list.verdicts(), test.items)
	}

	text := c.runWithFlags("--contexts=east,broken").expectExit(exitFail)
	expectMentions(t, "the text report", text.stdout, "east", "broken", scaledToZero.code)
}

func TestSlowContextDelaysNoOther(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	slow, last := c.with(t, link.Rule{Match: link.All, Fault: link.Hang}).link, c.with(t).link
	c.useContexts(map[string]*rest.Config{"a-slow": slow.Config(), "b": c.link.Config(), "c": last.Config()})

	running := c.startFleet("--contexts=a-slow,b,c", "--parallel=2", "--fail-fast=false")
	running.await("the last context's probes", func() bool { return len(last.Requests(link.Resource("pods/proxy"))) > 0 })
	slow.SetRules()

	list := decode[reportList](t, running.wait().expectExit(exitPass).stdout)
	expectEqual(t, "verdicts", list.verdicts(), map[string]verify.Verdict{"a-slow": "pass", "b": "pass", "c": "pass"})
}

func TestParallelBoundsTheContextsAtOnce(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	stuck := link.Rule{Match: c.readsOf("leases"), Fault: link.Drop}
	east, west := c.with(t, stuck).link, c.with(t, stuck).link
	c.useContexts(map[string]*rest.Config{"east": east.Config(), "west": west.Config()})
	readings := func(l *link.Link) int { return len(l.Requests(c.readsOf("replicasets"))) }

	running := c.startFleet("--contexts=east,west", "--parallel=1")
	running.await("a third reading of either", func() bool { return max(readings(east), readings(west)) >= 3 })
	expectEqual(t, "readings of the other", min(readings(east), readings(west)), 0)
	east.SetRules()
	west.SetRules()

	running.wait().expectExit(exitPass)
}
