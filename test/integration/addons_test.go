package integration

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

const (
	requireAddon = "--addons=" + flux.LoadBalancerController
	addonSubject = "Deployment/kube-system/" + flux.LoadBalancerController
)

func (c *cluster) installAddon(tag, chart string) *node.Workload {
	c.t.Helper()
	must(c.t, c.server.crds.CreateForLoadBalancer(c.t.Context()))
	return flux.LoadBalancer{Tag: tag, Chart: chart}.Install(c.t, c.server.client, c.node)
}

// failOnWebhook makes the root fail as it does when a webhook has no endpoint.
func (c *cluster) failOnWebhook(name string) {
	c.flux.Sync.FailApply("ReconciliationFailed", fmt.Sprintf(
		`Service/default/app dry-run failed (InternalError): Internal error occurred: failed calling webhook %q: `+
			`failed to call webhook: no endpoints available for service`, name))
}

func TestAddonWithEachKindOfLock(t *testing.T) {
	t.Parallel()
	for lock, versions := range map[string]flux.LoadBalancer{
		"ConfigMap":           {Tag: "v2.4.7", Chart: "1.4.8"},
		"ConfigMap and Lease": {Tag: "v2.7.0", Chart: "1.7.0"},
		"Lease":               {Tag: "v3.0.0", Chart: "3.0.0"},
	} {
		t.Run(lock, func(t *testing.T) {
			c := emptyCluster(t)
			addon := c.installAddon(versions.Tag, versions.Chart)

			v := c.verify(requireAddon, "--components=none").expectPass()
			expectEqual(t, "leaders", v.leaders(), map[string]string{flux.LoadBalancerController: addon.Leader()})
			expectMentions(t, "the report", v.stdout, "standby")

			addon.Resign()
			c.failsWith("NoLeader", requireAddon, "--components=none").about(addonSubject)
		})
	}
}

func TestAddonUnderAChartThatProbesReadyz(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{})
	c.failsWith("ControllerMissing", requireAddon)
	c.installAddon("v2.6.2", "1.7.0")

	found := c.verify()
	found.expectExit(exitPass)
	found.warning("ProbePathMissing").about(addonSubject)

	c.verify(requireAddon).expectFail("ProbePathMissing").
		about(addonSubject).mentions("v2.6.2", "/readyz", "v2.7.0", "1.7.0").explains("WebhookUnavailable")

	c.failOnWebhook(flux.LoadBalancerWebhook)
	c.verify().expectFail("ProbePathMissing").about(addonSubject).explains("WebhookUnavailable")
}

func TestAddonTooOldForKubernetes(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	addon := c.installAddon("v2.3.0", "1.3.2")
	onOldKubernetes := c.with(t, link.Rule{Match: link.Path("/version"), Fault: link.Reply(version.Info{GitVersion: "v1.21.14"})})
	onOldKubernetes.verify(requireAddon, "--components=none").expectPass()

	addon.CrashLoop(node.Crash{ExitCode: 1, Reason: "Error"},
		`{"level":"error","msg":"unable to create controller","error":"no matches for kind \"Ingress\" in version \"networking.k8s.io/v1beta1\""}`)

	c.verify(requireAddon, "--components=none").expectFail("KubernetesIncompatible").mentions("v2.3.0", "1.22", "v2.4.0")
}

func TestWebhookWithoutEndpoints(t *testing.T) {
	t.Parallel()
	const name = "check.policy.example.com"

	t.Run("warns, and is the cause once the sync fails on it", func(t *testing.T) {
		c := ownCluster(t, flux.Options{})
		flux.Webhook{Name: name, Group: "apps", Resource: "deployments", FailurePolicy: admissionv1.Fail}.
			InstallWithoutPods(t, c.server.client, c.node)

		c.verify().expectPass("WebhookUnavailable").warning("WebhookUnavailable").mentions(name)

		c.failOnWebhook(name)
		c.failsWith("WebhookUnavailable").mentions(name)
	})
	for title, webhook := range map[string]flux.Webhook{
		"is harmless if it fails open":                  {Name: name, Group: "apps", Resource: "deployments", FailurePolicy: admissionv1.Ignore},
		"is harmless if Flux applies none of its kinds": {Name: name, Group: "example.com", Resource: "widgets", FailurePolicy: admissionv1.Fail},
	} {
		t.Run(title, func(t *testing.T) {
			c := ownCluster(t, flux.Options{})
			webhook.InstallWithoutPods(t, c.server.client, c.node)

			c.verify().expectPass()
		})
	}
}
