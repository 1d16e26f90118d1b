package integration

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// requiredResources are those in Flux's namespace without which there is no pass.
var requiredResources = []string{
	"deployments", "replicasets", "pods", "leases", "services", "endpointslices", "kustomizations", "gitrepositories",
}

// readFaults keep a read from ever succeeding.
var readFaults = map[string]link.Fault{
	"fails":        link.Fail(http.StatusInternalServerError),
	"hangs":        link.Hang,
	"is forbidden": link.Forbid,
	"is cut short": link.CutShort,
}

// expectEndedInTime is for a run with the deadline briefly. The promise is 5 s
// past it; the rest allows for a busy machine, and is still less than a run
// that waited for a hanging request would take.
func (v verdict) expectEndedInTime() {
	v.t.Helper()
	if limit := 15 * time.Second; v.DurationSeconds > limit.Seconds() {
		v.t.Errorf("the run took %v s with %s", v.DurationSeconds, briefly)
	}
}

// readOf names a kind of read, so that it is the same for every pod and every CRD.
func (c *cluster) readOf(r link.Request) string {
	switch {
	case r.Resource == "":
		return r.Path
	case r.Namespace == c.flux.Namespace:
		return r.Resource
	default:
		return r.Resource + " in " + cmp.Or(r.Namespace, "the cluster")
	}
}

func (c *cluster) readsOf(read string) link.Matcher {
	return func(r link.Request) bool { return c.readOf(r) == read }
}

// readsSoFar comes from the request log, so a read that the plugin gains is tested unasked.
func (c *cluster) readsSoFar() []string {
	var reads []string
	for _, request := range c.link.Requests(link.All) {
		reads = append(reads, c.readOf(request))
	}
	slices.Sort(reads)
	// Whether a port-forward was raced depends on the machine's load.
	return slices.DeleteFunc(slices.Compact(reads), func(read string) bool { return read == "pods/portforward" })
}

// forEachFault runs test once for each way in which one of reads can go wrong.
func (c *cluster) forEachFault(reads []string, test func(t *testing.T, read string, p *plugin)) {
	for _, read := range reads {
		for name, fault := range readFaults {
			c.t.Run(strings.ReplaceAll(read, "/", " ")+" "+name, func(t *testing.T) {
				t.Parallel()
				rules := []link.Rule{{Match: c.readsOf(read), Fault: fault}}
				if read != "pods/proxy" {
					rules = append(rules, link.RefuseUpgrades()) // to save time, as in newCluster
				}
				test(t, read, c.with(t, rules...))
			})
		}
	}
}

func TestFaultyReadNeverFailsAHealthyCluster(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.verify().expectPass()

	c.forEachFault(c.readsSoFar(), func(t *testing.T, read string, p *plugin) {
		switch {
		case slices.Contains(requiredResources, read):
			v := p.verify(briefly)
			v.expectExit(exitInconclusive)
			v.expectEndedInTime()
		case read == "pods/proxy": // a port-forward takes over
			p.verify().expectPass()
		default:
			v := p.verify(briefly)
			if v.exitCode == exitFail {
				t.Error("a healthy cluster failed")
			}
			v.expectEndedInTime()
		}
	})
}

func TestFaultyReadNeverPassesABrokenCluster(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, badArgument)
	c.verify().expectFail(badArgument.code)

	c.forEachFault(c.readsSoFar(), func(_ *testing.T, _ string, p *plugin) {
		v := p.verify(briefly)
		v.expectNoPass()
		v.expectEndedInTime()
	})
}

func TestFaultyReadCannotHideTheFaultThatOnlyItShows(t *testing.T) {
	t.Parallel()
	for _, b := range breakages {
		if b.shownBy == "" {
			continue
		}
		t.Run(b.code, func(t *testing.T) {
			t.Parallel()
			brokenCluster(t, b).forEachFault([]string{b.shownBy}, func(_ *testing.T, _ string, p *plugin) {
				p.verify(briefly).expectNoPass()
			})
		})
	}
}

func TestHalfAReplyIsNoEvidence(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	for _, read := range []string{"/apis", "leases", "kustomizations"} {
		c.with(t, link.Rule{Match: c.readsOf(read), Fault: link.Truncate}).verify(briefly).expectExit(exitInconclusive)
	}
}

func TestListsInPages(t *testing.T) {
	t.Parallel()
	paged := link.Rule{Match: link.All, Fault: link.Paged}
	laterPages := func(r link.Request) bool { return r.Query.Has("continue") }

	t.Run("are read to the end", func(t *testing.T) {
		t.Parallel()
		c := healthyCluster(t)
		c.link.SetRules(paged)

		expectEqual(t, "leaders", c.verify().expectPass().leaders(), c.leaders())

		if len(c.link.Requests(laterPages)) == 0 {
			t.Error("no list came in pages")
		}
	})
	t.Run("show a fault", func(t *testing.T) {
		t.Parallel()
		brokenCluster(t, badArgument).with(t, paged).verify().expectFail(badArgument.code)
	})
	for name, fault := range map[string]link.Fault{"fails": link.Drop, "has expired": link.Fail(http.StatusGone)} {
		t.Run("are no evidence if a later page "+name, func(t *testing.T) {
			t.Parallel()
			healthyCluster(t).with(t, link.Rule{Match: laterPages, Fault: fault}, paged).verify(briefly).expectExit(exitInconclusive)
		})
	}
}
