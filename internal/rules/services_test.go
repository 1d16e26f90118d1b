package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func (c *cluster) endpoint(service string) *model.Endpoint {
	return &c.Flux.Endpoints.Value[slices.IndexFunc(c.Flux.Endpoints.Value, func(e model.Endpoint) bool { return e.Service == service })]
}

func (c *cluster) serveArtifactsFrom(pod string) {
	c.Flux.Endpoints.Value = append(c.Flux.Endpoints.Value, model.Endpoint{Service: source, Pod: pod, Ready: true, Ports: []int32{9090}})
}

func (c *cluster) breakBalancer(t *testing.T) {
	c.addBalancer(t, "v2.6.2", false)
	c.unready(balancer)
	c.answer(balancer, answered(404, ""))
}

const webhookDown = `Service/a/b dry-run failed: failed calling webhook "mservice.elbv2.k8s.aws": no endpoints available`

var serviceSituations = []situation{
	{"no endpoint", "fail ServiceWithoutEndpoints", func(_ *testing.T, c *cluster) { c.endpoint(source).Ready = false }},
	{"the events Service has no endpoint", "fail ServiceWithoutEndpoints", func(_ *testing.T, c *cluster) { c.endpoint(notification).Ready = false }},
	{"the wrong port", "fail ServiceWithoutEndpoints @30s", func(_ *testing.T, c *cluster) { c.endpoint(source).Ports = []int32{8080} }},
	{"artifacts are advertised at the address of the pod", "pass", func(_ *testing.T, c *cluster) {
		c.flag(source, "storage-adv-addr", "$(POD_IP):9090")
	}},
	{"a moved port", "pass", func(_ *testing.T, c *cluster) {
		c.flag(source, "storage-addr", ":9790")
		c.endpoint(source).Ports = []int32{9790}
	}},
	{"the Services are gone", "fail ServiceWithoutEndpoints @30s", func(_ *testing.T, c *cluster) { c.Flux.Services.Value = nil }},
	{"a standby passes a changed readiness probe", "fail StandbyInService @2s", func(_ *testing.T, c *cluster) {
		c.spec(source, func(s *model.Container) { s.Probes[1].Port = 9440 })
		c.deployment(source).Replicas = 2
		c.serveArtifactsFrom(c.addPod(source))
	}},
	{"a former leader is still an endpoint", "fail StandbyInService", func(_ *testing.T, c *cluster) {
		c.deployment(source).Replicas = 2
		c.serveArtifactsFrom(c.addPod(source))
	}},
	{"the selector takes in other pods", "fail StandbyInService @2s", func(_ *testing.T, c *cluster) { c.serveArtifactsFrom(c.pod(helm).Name) }},
}

var neighbourSituations = []situation{
	{"a dead webhook covers Flux", "pass ~WebhookUnavailable", func(_ *testing.T, c *cluster) {
		c.Webhooks.Value = []model.Webhook{{Name: "policy", CoversFlux: true, Reachable: model.ReadOf(false, nil)}}
	}},
	{"a dead webhook covers something else", "pass", func(_ *testing.T, c *cluster) {
		c.Webhooks.Value = []model.Webhook{{Name: "policy", Reachable: model.ReadOf(false, nil)}}
	}},
	{"the sync fails on a webhook", "fail WebhookUnavailable", func(_ *testing.T, c *cluster) { c.failSync(c.Root.Value, "ReconciliationFailed", webhookDown) }},
	{"a healthy add-on", "pass", func(t *testing.T, c *cluster) {
		c.addBalancer(t, "v2.7.0", true)
		c.want.Addons = []string{balancer}
	}},
	{"a broken add-on is merely found", "pass ~ProbePathMissing", func(t *testing.T, c *cluster) { c.breakBalancer(t) }},
	{"a found add-on cannot be read, with --strict", "unknown ReadFailed", func(t *testing.T, c *cluster) {
		c.addBalancer(t, "v2.7.0", true)
		c.want.Strict = true
		spoil(&c.Addons.Value[0].Leases, model.Failed)
	}},
	{"a broken add-on is required", "fail ProbePathMissing @2s", func(t *testing.T, c *cluster) {
		c.breakBalancer(t)
		c.want.Addons = []string{balancer}
	}},
	{"a broken add-on blocks the sync", "fail ProbePathMissing @2s", func(t *testing.T, c *cluster) {
		c.breakBalancer(t)
		c.failSync(c.Root.Value, "ReconciliationFailed", webhookDown)
	}},
	{"an add-on from before Kubernetes 1.22", "fail KubernetesIncompatible @2s", func(t *testing.T, c *cluster) {
		c.addBalancer(t, "v2.3.0", false)
		c.crash(balancer, 1, time.Second, "panic")
		c.want.Addons = []string{balancer}
	}},
	{"cert-manager's CA injector is Ready, and never leads", "fail NoLeader", func(t *testing.T, c *cluster) {
		const name = "cert-manager-cainjector"
		injector := c.copyOf(t, name, "kube-system", "jetstack/"+name+":v1.21.1", name+"-leader-election")
		injector.Owners.Value[0].Containers[0].Flags, injector.Pods.Value[0].Containers[0].Flags = nil, nil
		injector.AskedAs, injector.Leases.Value = "kube-system/"+name, nil
		c.Addons.Value, c.want.Addons = append(c.Addons.Value, injector), []string{injector.AskedAs}
	}},
	{"a required add-on is missing", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) { c.want.Addons = []string{balancer} }},
	{"the operator", "pass", func(t *testing.T, c *cluster) { c.addOperator(t) }},
	{"the operator has not seen a new spec", "fail InstanceNotReady", func(t *testing.T, c *cluster) { c.addOperator(t).Ready.Current = false }},
	{"the operator is down", "fail OutOfMemory @2s", func(t *testing.T, c *cluster) {
		c.addOperator(t).Ready.Current = false
		c.crash("flux-operator", 137, 0)
		c.manager("flux-operator").LastExit.Reason = "OOMKilled"
	}},
	{"a shard of the FluxInstance is gone", "fail ControllerMissing @30s", func(t *testing.T, c *cluster) {
		c.addOperator(t).Shards = []string{"helm-controller-shard1"}
	}},
	{"the operator is in a routine reconcile", "unknown SyncPending", func(t *testing.T, c *cluster) {
		c.addOperator(t).Ready.Status = "Unknown"
	}},
	{"the operator is gone", "fail ControllerMissing @30s", func(t *testing.T, c *cluster) {
		c.addOperator(t)
		c.Addons.Value = nil
	}},
	{"the operator's word for the version is wrong", "fail VersionMismatch", func(t *testing.T, c *cluster) { c.addOperator(t).Applied = "v2.9.4" }},
	{"the operator's word for a controller is wrong", "fail ControllerMissing @30s", func(t *testing.T, c *cluster) { c.addOperator(t).Components = []string{"source-watcher"} }},
}
