package flux_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func TestWebhookSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("a dead webhook covers Flux", "pass ~WebhookUnavailable", func(c *situation.Cluster) {
			c.Webhooks.Value = []model.Webhook{{Name: "policy", CoversFlux: true, Reachable: model.ReadOf(false, nil)}}
		}),
		situation.OfFlux("a dead webhook covers something else", "pass", func(c *situation.Cluster) {
			c.Webhooks.Value = []model.Webhook{{Name: "policy", Reachable: model.ReadOf(false, nil)}}
		}),
		situation.OfFlux("the sync fails on a webhook", "fail WebhookUnavailable", func(c *situation.Cluster) { c.FailSync(c.Root.Value, "ReconciliationFailed", webhookDown) }),
		situation.OfFlux("a healthy add-on", "pass", func(c *situation.Cluster) {
			c.AddBalancer("v2.7.0", true)
			c.Want.Addons = []string{situation.Balancer}
		}),
		situation.OfFlux("a broken add-on is merely found", "pass ~ProbePathMissing", func(c *situation.Cluster) { breakBalancer(c) }),
		situation.OfFlux("a found add-on cannot be read, with --strict", "unknown ReadFailed", func(c *situation.Cluster) {
			c.AddBalancer("v2.7.0", true)
			c.Want.Strict = true
			situation.Spoil(&c.Addons.Value[0].Leases, model.Failed)
		}),
		situation.OfFlux("a broken add-on is required", "fail ProbePathMissing @2s", func(c *situation.Cluster) {
			breakBalancer(c)
			c.Want.Addons = []string{situation.Balancer}
		}),
		situation.OfFlux("a broken add-on blocks the sync", "fail ProbePathMissing @2s", func(c *situation.Cluster) {
			breakBalancer(c)
			c.FailSync(c.Root.Value, "ReconciliationFailed", webhookDown)
		}),
		situation.OfFlux("an add-on from before Kubernetes 1.22", "fail KubernetesIncompatible @2s", func(c *situation.Cluster) {
			c.AddBalancer("v2.3.0", false)
			c.Crash(situation.Balancer, 1, time.Second, "panic")
			c.Want.Addons = []string{situation.Balancer}
		}),
		situation.OfFlux("cert-manager's CA injector is Ready, and never leads", "fail NoLeader", func(c *situation.Cluster) {
			const name = "cert-manager-cainjector"
			injector := c.CopyOf(name, "kube-system", "jetstack/"+name+":v1.21.1", name+"-leader-election")
			injector.Owners.Value[0].Containers[0].Flags, injector.Pods.Value[0].Containers[0].Flags = nil, nil
			injector.AskedAs, injector.Leases.Value = "kube-system/"+name, nil
			c.Addons.Value, c.Want.Addons = append(c.Addons.Value, injector), []string{injector.AskedAs}
		}),
		situation.OfFlux("a required add-on is missing", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.Want.Addons = []string{situation.Balancer} }),
		situation.OfFlux("the operator", "pass", func(c *situation.Cluster) { c.AddOperator() }),
		situation.OfFlux("the operator has not seen a new spec", "fail InstanceNotReady", func(c *situation.Cluster) { c.AddOperator().Ready.Current = false }),
		situation.OfFlux("the operator is down", "fail OutOfMemory @2s", func(c *situation.Cluster) {
			c.AddOperator().Ready.Current = false
			c.Crash("flux-operator", 137, 0)
			c.Manager("flux-operator").LastExit.Reason = "OOMKilled"
		}),
		situation.OfFlux("a shard of the FluxInstance is gone", "fail ControllerMissing @30s", func(c *situation.Cluster) {
			c.AddOperator().Shards = []string{"helm-controller-shard1"}
		}),
		situation.OfFlux("the operator is in a routine reconcile", "unknown SyncPending", func(c *situation.Cluster) {
			c.AddOperator().Ready.Status = "Unknown"
		}),
		situation.OfFlux("the operator is gone", "fail ControllerMissing @30s", func(c *situation.Cluster) {
			c.AddOperator()
			c.Addons.Value = nil
		}),
		situation.OfFlux("the operator's word for the version is wrong", "fail VersionMismatch", func(c *situation.Cluster) { c.AddOperator().Applied = "v2.9.4" }),
		situation.OfFlux("the operator's word for a controller is wrong", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.AddOperator().Components = []string{"source-watcher"} }),
	})
}
