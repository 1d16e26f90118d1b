package integration

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// requiredResources are those in Flux's namespace without which there is no pass.
var requiredResources = []string{
	"deployments", "replicasets", "pods", "leases", "services", "endpointslices", "kustomizations", "gitrepositories",
}

var requiredReads = append([]string{"/apis"}, requiredResources...)

// deniableReads may be denied, but a pass waits for them while they fail.
var deniableReads = []string{
	"nodes in the cluster", "leases in kube-node-lease", "serviceaccounts", "clusterroles in the cluster", "clusterrolebindings in the cluster",
}

// readFaults keep a read from ever succeeding.
var readFaults = map[string]link.Fault{
	"fails":        link.Fail(http.StatusInternalServerError),
	"hangs":        link.Hang,
	"is forbidden": link.Forbid,
}

// readOf names a kind of read, so that it is the same for every pod and every CRD.
func (c *cluster) readOf(r link.Request) string {
	switch {
	// Before Kubernetes 1.27, discovery takes a request for each API.
	case r.Resource == "" && strings.HasPrefix(r.Path, "/apis/"):
		return "/apis"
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

// withFaulty returns the plugin on a link that spoils one kind of read.
func (c *cluster) withFaulty(t *testing.T, read string, fault link.Fault) *plugin {
	rules := []link.Rule{{Match: c.readsOf(read), Fault: fault}}
	if read != "pods/proxy" {
		rules = append(rules, link.RefuseUpgrades()) // to save time, as in newCluster
	}
	return c.with(t, rules...)
}

// forEachFault runs test once for each way in which one of reads can go wrong.
func (c *cluster) forEachFault(reads []string, test func(p *plugin)) {
	for _, read := range reads {
		for name, fault := range readFaults {
			c.t.Run(strings.ReplaceAll(read, "/", " ")+" "+name, func(t *testing.T) {
				t.Parallel()
				test(c.withFaulty(t, read, fault))
			})
		}
	}
}

// expectUnread wants a run that waits for a read, and blames the cluster for nothing.
func (p *plugin) expectUnread(code, read string) {
	p.t.Helper()
	v := p.verifyUntil(code)
	expectEqual(p.t, "failures", v.failures(), nil)
	v.onlyCause(code).mentions(read)
}

func TestNoPassWithoutARequiredRead(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	for _, read := range requiredReads {
		t.Run(strings.TrimPrefix(read, "/"), func(t *testing.T) {
			t.Parallel()
			c.withFaulty(t, read, readFaults["fails"]).expectUnread("ReadFailed", read)
			c.withFaulty(t, read, link.Forbid).expectUnread("AccessDenied", read)
		})
	}
}

func TestNodesAndRolesMayBeDeniedButNotUnread(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	for _, read := range deniableReads {
		resource, _, _ := strings.Cut(read, " ")
		c.withFaulty(t, read, readFaults["fails"]).expectUnread("ReadFailed", resource)
		c.withFaulty(t, read, link.Forbid).verify().expectPass()
	}
}

func TestHalfAReplyOrNoneIsNoEvidence(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	// Discovery, lists and single objects each have their own decoder.
	for _, read := range []string{"/apis", "leases", "kustomizations"} {
		t.Run(strings.TrimPrefix(read, "/"), func(t *testing.T) {
			t.Parallel()
			for _, fault := range []link.Fault{link.Truncate, link.CutShort, link.Hang} {
				c.withFaulty(t, read, fault).expectUnread("ReadFailed", read)
			}
		})
	}
}

func TestHealthyClusterPassesWithoutAnOptionalRead(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.verify().expectPass()

	c.forEachFault(without(c.readsSoFar(), slices.Concat(requiredReads, deniableReads)), func(p *plugin) {
		p.verify().expectPass()
	})
}

func TestBrokenClusterFailsWithoutItsDiagnosis(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.verify().expectPass()
	routine := c.readsSoFar()
	badArgument.inflict(c)
	c.verify().expectFail(badArgument.code)

	c.forEachFault(without(c.readsSoFar(), routine), func(p *plugin) {
		running := p.startVerify("--fail-fast=false")
		running.awaitProgress(flux.Helm)
		if v := running.interrupt().verdict(); len(v.failures()) == 0 {
			p.t.Error("no check fails")
		}
	})
}

func without(reads, others []string) []string {
	return slices.DeleteFunc(reads, func(read string) bool { return slices.Contains(others, read) })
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
			healthyCluster(t).with(t, link.Rule{Match: laterPages, Fault: fault}, paged).expectUnread("ReadFailed", "deployments")
		})
	}
}
