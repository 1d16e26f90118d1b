package integration

import (
	"net"
	"net/http"
	"testing"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

func TestNoKubeconfig(t *testing.T) {
	t.Parallel()
	p := newPlugin(t)

	p.run().expectUsageError("kubeconfig")
	p.run("--kubeconfig=absent.yaml").expectUsageError("absent.yaml")
	p.run("--kubeconfig", p.writeFile("garbled.yaml", []byte("{clusters: ["))).expectUsageError("garbled.yaml")
}

func TestBadArgumentsReachNoCluster(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	for _, test := range []struct {
		args     []string
		mentions string
	}{
		{[]string{"--context=staging"}, "staging"},
		{[]string{"--contexts=test,staging"}, "staging"},
		{[]string{"--no-such-flag"}, "no-such-flag"},
		{[]string{"--cache-dir="}, "cache-dir"},
		{[]string{"frobnicate"}, "frobnicate"},
		{[]string{"--output=xml"}, "xml"},
		{[]string{"--timeout=-1s"}, "negative"},
		{[]string{"--expect-version="}, "expect-version"},
		{[]string{"--expect-version=latest"}, "latest"},
		{[]string{"--expect-revision="}, "expect-revision"},
		{[]string{"--stable-for=1m", "--timeout=1m"}, "stable-for"},
		{[]string{"--skip=access"}, "access"},
		{[]string{"--skip=leases"}, "leases"},
		{[]string{"--addons=traefik"}, "traefik"},
		{[]string{"--components=sauce-controller"}, "sauce-controller"},
		{[]string{"preflight"}, "to"},
		{[]string{"explain", "NoSuchCause"}, "NoSuchCause"},
	} {
		t.Run(test.args[0], func(t *testing.T) {
			p := c.with(t)

			p.run(test.args...).expectUsageError(test.mentions)

			expectEqual(t, "requests", len(p.link.Requests(link.All)), 0)
		})
	}
}

// deadServer hangs up on every connection. A closed port would do, but
// something else could start listening on it.
func deadServer(t *testing.T) *rest.Config {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connection.Close()
		}
	}()
	return &rest.Config{Host: "https://" + listener.Addr().String(), BearerToken: "unused"}
}

func TestDeadServerIsInconclusive(t *testing.T) {
	t.Parallel()
	p := newPlugin(t)
	p.useConfig(deadServer(t))

	p.verify(briefly).expectInconclusive("ClusterUnreachable")
}

func TestServerThatAnswersNothingUseful(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	for name, fault := range map[string]link.Fault{"hangs": link.Hang, "is a bad gateway": link.Fail(http.StatusBadGateway)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := c.with(t, link.Rule{Match: link.All, Fault: fault}).verify(briefly)

			v.expectInconclusive("ClusterUnreachable")
			expectEqual(t, "endedBy", v.EndedBy, "deadline")
		})
	}
}

// Each request may take an hour here, so only the run's deadline can end it.
func TestDeadlineEndsARequestThatHangs(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	for name, rules := range map[string][]link.Rule{
		"a list":  {{Match: c.readsOf("leases"), Fault: link.Hang}},
		"a probe": {{Match: c.readsOf("pods/proxy"), Fault: link.Hang}, {Match: link.Upgrades, Fault: link.Hang}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := c.with(t, rules...).verify(briefly, "--request-timeout=1h")

			v.expectExit(exitInconclusive)
			expectEqual(t, "endedBy", v.EndedBy, "deadline")
		})
	}
}

func TestExpiredCredentials(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	t.Run("the server rejects the token", func(t *testing.T) {
		t.Parallel()
		c.with(t, link.Rule{Match: link.All, Fault: link.Expire}).verify().expectInconclusive("AccessDenied")
	})
	t.Run("the exec plugin cannot get one", func(t *testing.T) {
		t.Parallel()
		p := c.with(t)
		p.useExecPlugin("false")
		p.verify().expectInconclusive("AccessDenied")
	})
}

func (p *plugin) useExecPlugin(command string, args ...string) {
	config := p.link.Config()
	config.BearerToken = ""
	config.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: command, Args: args,
	}
	p.useConfig(config)
}

func TestMistypedNamespaceNamesTheRightOne(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Namespace: "gitops"})

	v := c.verify("--namespace=gitpos")

	v.expectFail("NamespaceNotFound").mentions("gitops")
	expectEqual(t, "endedBy", v.EndedBy, "settled")
}

func TestClusterWithoutFlux(t *testing.T) {
	t.Parallel()
	emptyCluster(t).failsWith("FluxNotFound")
}
