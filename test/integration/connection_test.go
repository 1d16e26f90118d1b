package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauthenticationv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// The benchmark has the long runs.
const flakyRuns = 6

func TestOneRequestInTenFails(t *testing.T) {
	t.Parallel()
	healthy, broken := healthyCluster(t), brokenCluster(t, leaderless)
	for seed := range uint64(flakyRuns) {
		t.Run(fmt.Sprint("healthy with seed ", seed), func(t *testing.T) {
			t.Parallel()
			healthy.with(t, link.Flaky(0.1, seed)).verify().expectPass()
		})
		t.Run(fmt.Sprint("broken with seed ", seed), func(t *testing.T) {
			t.Parallel()
			v := broken.with(t, link.Flaky(0.1, seed)).verifyUntil(leaderless.code)
			expectEqual(t, "failures", v.failures(), []string{leaderless.code})
		})
	}
}

func TestAReadingRetriesAFailedRead(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	p := c.with(t, link.Rule{Match: link.First(c.readsOf("pods")), Fault: link.Fail(http.StatusServiceUnavailable)})

	// A reading that gave up on the read would show as progress, and a second reading would pass.
	expectEqual(t, "mentions of the failure", strings.Count(p.verify().expectPass().stderr, "injected failure"), 0)
	expectEqual(t, "failed requests", len(p.link.Requests(link.Faulted)), 1)
}

func TestTimeoutZeroDoesNotWait(t *testing.T) {
	t.Parallel()
	v := brokenCluster(t, leaderless).verify("--timeout=0")

	// Whether the one reading is served in time is up to the machine.
	expectEqual(t, "endedBy", v.EndedBy, "deadline")
}

func TestFailureStandsWhileItsCheckCannotBeRead(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, leaderless)
	running := c.startVerify()
	running.awaitProgress(leaderless.code)

	c.link.SetRules(link.Rule{Match: link.All, Fault: link.Drop})

	v := running.interruptAt("ClusterUnreachable").verdict()
	expectEqual(t, "failures", v.failures(), []string{leaderless.code})
}

func TestAPIServerRestartsDuringTheWait(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{})
	helm := c.flux.Workload(flux.Helm)
	helm.Resign()
	c.useConfig(c.server.Config()) // the link would soften the blow
	// On a busy machine a restart can outlast the 30 s after which ClusterUnreachable settles.
	// Without the link, an old server cannot pose as a newer one.
	running := c.startVerify("--fail-fast=false", "--skip=version")
	running.awaitProgress(leaderless.code)

	c.server.KillAPIServer()
	must(t, c.server.StartAPIServer())
	helm.Lead()

	running.verdict().expectPass()
}

// issueToken writes what an exec plugin should print, and returns the file's path.
func (p *plugin) issueToken(token string) string {
	credential, err := json.Marshal(clientauthenticationv1.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: "client.authentication.k8s.io/v1", Kind: "ExecCredential"},
		Status:   &clientauthenticationv1.ExecCredentialStatus{Token: token},
	})
	must(p.t, err)
	return p.writeFile("credential.json", credential)
}

func TestExecPluginRenewsAnExpiredToken(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, leaderless)
	first, second := c.link.Config().BearerToken, c.server.Config().BearerToken
	c.useExecPlugin("cat", c.issueToken(first))
	running := c.startVerify()
	running.expectStillWaiting()

	c.issueToken(second)
	c.link.SetRules(link.Rule{Match: func(r link.Request) bool { return r.Token == first }, Fault: link.Expire})
	running.await("the new token", func() bool {
		return len(c.link.Requests(func(r link.Request) bool { return r.Token == second })) > 0
	})
	c.flux.Workload(flux.Helm).Lead()

	running.verdict().expectPass()
}

func TestWaysToTheProbes(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	const prefix = "/k8s/clusters/c-1"
	noWebSockets := link.Rule{
		Match: func(r link.Request) bool { return r.Upgrade && r.Method == http.MethodGet },
		Fault: link.Fail(http.StatusBadRequest),
	}
	for name, options := range map[string]link.Options{
		"pods-proxy is shut out":           {Rules: []link.Rule{link.ShutOutPodProxy()}},
		"only SPDY gets through":           {Rules: []link.Rule{link.ShutOutPodProxy(), noWebSockets}},
		"a path prefix":                    {PathPrefix: prefix},
		"a port-forward behind a prefix":   {PathPrefix: prefix, Rules: []link.Rule{link.ShutOutPodProxy()}},
		"a port-forward on a distant link": {RoundTrip: 200 * time.Millisecond, Rules: []link.Rule{link.ShutOutPodProxy()}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := c.through(t, options).verify().expectPass()

			expectEqual(t, "omitted", v.Omitted, []string{})
		})
	}

	for name, upgrades := range map[string]link.Rule{
		"a timeout is no reason to go by the pod's status": {Match: link.Upgrades, Fault: link.Hang},
		"nor is a timeout with upgrades refused":           link.RefuseUpgrades(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.with(t, link.ShutOutPodProxy(), upgrades).verifyUntil("ProbeUnreachable").onlyCause("ProbeUnreachable")
		})
	}
}

func TestSlowLoginRunsOnce(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	// It takes longer than the plugin gives a request.
	c.useExecPlugin("sh", "-c", `echo login >>logins; sleep 6; cat "$0"`, c.issueToken(c.link.Config().BearerToken))

	v := c.verify().expectPass()

	expectEqual(t, "logins", string(c.readFile("logins")), "login\n")
	expectEqual(t, "blames the network", strings.Contains(v.stderr, "ClusterUnreachable"), false)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	const pause = 3 * time.Second
	c := healthyCluster(t)
	leases := c.readsOf("leases")
	c.link.SetRules(link.RefuseUpgrades(), link.Rule{Match: link.First(leases), Fault: link.Throttle(pause)})

	c.verify().expectPass()

	if tries := c.link.Requests(leases); tries[1].Arrived.Sub(tries[0].Arrived) < pause {
		t.Errorf("asked again after %v, want at least %v", tries[1].Arrived.Sub(tries[0].Arrived), pause)
	}
}
