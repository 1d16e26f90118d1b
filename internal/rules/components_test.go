package rules

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

var componentSituations = []situation{
	{"healthy", "pass", func(_ *testing.T, _ *cluster) {}},
	{"no Flux anywhere", "fail FluxNotFound @30s", func(_ *testing.T, c *cluster) { c.remove("") }},
	{"no Flux, with the components check skipped", "fail FluxNotFound @30s", func(_ *testing.T, c *cluster) {
		c.remove("")
		c.want.Skip = []verdict.Check{"components", "sync"}
	}},
	{"Flux is elsewhere", "fail NamespaceNotFound @2s", func(_ *testing.T, c *cluster) {
		c.remove("")
		c.Elsewhere = model.ReadOf([]string{"gitops"}, nil)
	}},
	{"a controller is gone and its API is served", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) { c.remove(helm) }},
	{"a controller and its API are gone, but the inventory lists it", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) {
		c.remove(helm)
		delete(c.APIs.Value, "helmreleases.helm.toolkit.fluxcd.io")
	}},
	{"kustomize-controller is gone", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) { c.remove(kustomize) }},
	{"Flux AIO with all but source-controller switched off", "pass ~NoSync", func(_ *testing.T, c *cluster) {
		for _, name := range []string{kustomize, helm, notification} {
			c.remove(name)
		}
		c.deployment(source).Labels = map[string]string{"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/managed-by": "timoni"}
		c.Root.Value, c.Source.Value = nil, nil
	}},
	{"a missing controller is not among --components", "pass", func(_ *testing.T, c *cluster) {
		c.remove(helm)
		c.want.Components = []string{source, kustomize}
	}},
	{"a shard does not stand in for the main controller", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) {
		c.flag(helm, "watch-label-selector", "sharding.fluxcd.io/key=shard2")
		c.lease(helm).Name += "-b5f72efd"
		c.deployment(helm).Name += "-shard2"
		c.Root.Value.Inventory = nil
	}},
	{"an extra component is missing", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) { c.want.ExtraComponents = []string{"source-watcher"} }},
	{"scaled to zero", "fail ScaledToZero @2s", func(_ *testing.T, c *cluster) {
		c.deployment(source).Replicas = 0
		c.removePod(source)
	}},
	{"scaled to zero, without fail-fast", "fail ScaledToZero", func(_ *testing.T, c *cluster) { c.deployment(helm).Replicas, c.want.NoFailFast = 0, true }},
	{"scaled to zero, and not among --components", "pass ~ScaledToZero", func(_ *testing.T, c *cluster) {
		c.deployment(helm).Replicas, c.want.Components = 0, []string{source, kustomize}
	}},
	{"a mirror renamed the image", "pass", func(_ *testing.T, c *cluster) {
		c.spec(helm, func(s *model.Container) { s.Image = "mirror:5000/hc:v1.5.5" })
	}},
	{"a CRD is gone", "fail APINotServed @30s", func(_ *testing.T, c *cluster) { delete(c.APIs.Value, "buckets.source.toolkit.fluxcd.io") }},
	{"the root went with its CRD", "fail APINotServed @30s", func(_ *testing.T, c *cluster) {
		delete(c.APIs.Value, "kustomizations.kustomize.toolkit.fluxcd.io")
		c.Root.Value = nil
	}},
	{"a CRD is older than its controller", "fail APINotServed @30s", func(_ *testing.T, c *cluster) {
		c.APIs.Value["helmreleases.helm.toolkit.fluxcd.io"] = []string{"v2beta2"}
	}},
	{"an old version is stored", "pass ~MigrationDue", func(_ *testing.T, c *cluster) {
		c.StoredVersions.Value["alerts.notification.toolkit.fluxcd.io"] = model.Storage{Current: "v1beta3", Stored: []string{"v1beta2", "v1beta3"}}
	}},
	{"Deployments are denied", "unknown AccessDenied @2s", func(_ *testing.T, c *cluster) { spoil(&c.Flux.Owners, model.Forbidden) }},
	{"credentials are rejected", "unknown AccessDenied @2s", func(_ *testing.T, c *cluster) { spoil(&c.Flux.Pods, model.Unauthorized) }},
	{"one list keeps failing", "unknown ReadFailed", func(_ *testing.T, c *cluster) { spoil(&c.Flux.Leases, model.Failed) }},
	{"nothing answers", "unknown ClusterUnreachable @30s", func(_ *testing.T, c *cluster) {
		spoil(&c.Kubernetes, model.Unreachable)
		spoil(&c.APIs, model.Unreachable)
		spoil(&c.Flux.Owners, model.Unreachable)
	}},
	{"a fault outranks a denial", "fail ScaledToZero AccessDenied @2s", func(_ *testing.T, c *cluster) {
		c.deployment(helm).Replicas = 0
		spoil(&c.Flux.Leases, model.Forbidden)
	}},
	{"a denial does not end the run in the middle of a rollout", "fail RolloutIncomplete AccessDenied", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		spoil(&c.Flux.Services, model.Forbidden)
	}},
	{"a namespaced Role is enough, even with --strict", "pass", func(_ *testing.T, c *cluster) {
		c.want.Strict = true
		spoil(&c.StoredVersions, model.Forbidden)
		spoil(&c.Webhooks, model.Forbidden)
		spoil(&c.Addons, model.Forbidden)
		c.Nodes["node-1"] = model.Read[model.Node]{Err: failure(model.Forbidden)}
		c.answer(helm, model.Read[model.Answer]{Err: failure(model.Forbidden)})
	}},
	{"a skipped check needs no rights", "pass", func(_ *testing.T, c *cluster) {
		c.want.Skip = []verdict.Check{"lease"}
		spoil(&c.Flux.Leases, model.Forbidden)
	}},
	{"a CRD is being deleted", "fail APINotServed @30s", func(_ *testing.T, c *cluster) { c.Terminating = []string{"helmreleases.helm.toolkit.fluxcd.io"} }},
	{"--skip components leaves out what is inferred", "pass", func(_ *testing.T, c *cluster) {
		c.remove(helm)
		c.want.Skip = []verdict.Check{cause.Components}
	}},
	{"but not an extra component", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) {
		c.want.Skip, c.want.ExtraComponents = []verdict.Check{cause.Components}, []string{"source-watcher"}
	}},
	{"nor an add-on", "fail ControllerMissing @30s", func(_ *testing.T, c *cluster) {
		c.want.Skip, c.want.Addons = []verdict.Check{cause.Components}, []string{balancer}
	}},
	{"--components does not drop what the manifests hold", "fail ControllerMissing", func(_ *testing.T, c *cluster) {
		c.remove(helm)
		c.expectManifests("helm-controller:v1.5.5")
		c.want.Components = []string{source, kustomize}
	}},
	{"another project's image ends like Flux's", "pass", func(t *testing.T, c *cluster) {
		other := c.copyOf(t, "kafka", "flux-system", "example.com/kafka-source-controller:v1.2.0", "")
		c.Flux.Owners.Value = append(c.Flux.Owners.Value, other.Owners.Value...)
	}},
	{"the operator is told not to reconcile", "fail SyncSuspended @2s", func(t *testing.T, c *cluster) { c.addOperator(t).Disabled = true }},
	{"a ConfigMap to mount is missing", "fail PodConfigMissing", func(_ *testing.T, c *cluster) {
		c.stop(helm, "ContainerCreating")
		c.probeEvent(helm, `MountVolume.SetUp failed for volume "ca" : configmap "ca" not found`, 1)
		c.Events["flux-system"].Value[0].Reason = "FailedMount"
	}},
}
