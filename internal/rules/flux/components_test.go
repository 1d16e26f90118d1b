package flux_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

//go:generate go test -run Situations . -update

func TestComponentSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("healthy", "pass", func(*situation.Cluster) {}),
		situation.OfFlux("no Flux anywhere", "fail FluxNotFound @30s", func(c *situation.Cluster) { c.Remove("") }),
		situation.OfFlux("no Flux, with the components check skipped", "fail FluxNotFound @30s", func(c *situation.Cluster) {
			c.Remove("")
			c.Want.Skip = []verdict.Check{"components", "sync"}
		}),
		situation.OfFlux("Flux is elsewhere", "fail NamespaceNotFound @2s", func(c *situation.Cluster) {
			c.Remove("")
			c.Elsewhere = model.ReadOf([]string{"gitops"}, nil)
		}),
		situation.OfFlux("a controller is gone and its API is served", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.Remove(situation.Helm) }),
		situation.OfFlux("a controller and its API are gone, but the inventory lists it", "fail ControllerMissing @30s", func(c *situation.Cluster) {
			c.Remove(situation.Helm)
			delete(c.APIs.Value, "helmreleases.helm.toolkit.fluxcd.io")
		}),
		situation.OfFlux("kustomize-controller is gone", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.Remove(situation.Kustomize) }),
		situation.OfFlux("Flux AIO with all but source-controller switched off", "pass ~NoSync", func(c *situation.Cluster) {
			for _, name := range []string{situation.Kustomize, situation.Helm, situation.Notification} {
				c.Remove(name)
			}
			c.Deployment(situation.Source).Labels = map[string]string{"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/managed-by": "timoni"}
			c.Root.Value, c.Source.Value = nil, nil
		}),
		situation.OfFlux("a missing controller is not among --components", "pass", func(c *situation.Cluster) {
			c.Remove(situation.Helm)
			c.Want.Components = []string{situation.Source, situation.Kustomize}
		}),
		situation.OfFlux("a shard does not stand in for the main controller", "fail ControllerMissing @30s", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "watch-label-selector", "sharding.fluxcd.io/key=shard2")
			c.Lease(situation.Helm).Name += "-b5f72efd"
			c.Deployment(situation.Helm).Name += "-shard2"
			c.Root.Value.Inventory = nil
		}),
		situation.OfFlux("an extra component is missing", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.Want.ExtraComponents = []string{"source-watcher"} }),
		situation.OfFlux("scaled to zero", "fail ScaledToZero @2s", func(c *situation.Cluster) {
			c.Deployment(situation.Source).Replicas = 0
			c.RemovePod(situation.Source)
		}),
		situation.OfFlux("scaled to zero, without fail-fast", "fail ScaledToZero", func(c *situation.Cluster) { c.Deployment(situation.Helm).Replicas, c.Want.NoFailFast = 0, true }),
		situation.OfFlux("scaled to zero, and not among --components", "pass ~ScaledToZero", func(c *situation.Cluster) {
			c.Deployment(situation.Helm).Replicas, c.Want.Components = 0, []string{situation.Source, situation.Kustomize}
		}),
		situation.OfFlux("a mirror renamed the image", "pass", func(c *situation.Cluster) {
			c.Spec(situation.Helm, func(s *model.Container) { s.Image = "mirror:5000/hc:v1.5.5" })
		}),
		situation.OfFlux("a CRD is gone", "fail APINotServed @30s", func(c *situation.Cluster) { delete(c.APIs.Value, "buckets.source.toolkit.fluxcd.io") }),
		situation.OfFlux("the root went with its CRD", "fail APINotServed @30s", func(c *situation.Cluster) {
			delete(c.APIs.Value, "kustomizations.kustomize.toolkit.fluxcd.io")
			c.Root.Value = nil
		}),
		situation.OfFlux("a CRD is older than its controller", "fail APINotServed @30s", func(c *situation.Cluster) {
			c.APIs.Value["helmreleases.helm.toolkit.fluxcd.io"] = []string{"v2beta2"}
		}),
		situation.OfFlux("an old version is stored", "pass ~MigrationDue", func(c *situation.Cluster) {
			c.StoredVersions.Value["alerts.notification.toolkit.fluxcd.io"] = model.Storage{Current: "v1beta3", Stored: []string{"v1beta2", "v1beta3"}}
		}),
		situation.OfFlux("a fault outranks a denial", "fail ScaledToZero AccessDenied @2s", func(c *situation.Cluster) {
			c.Deployment(situation.Helm).Replicas = 0
			situation.Spoil(&c.Flux.Leases, model.Forbidden)
		}),
		situation.OfFlux("a denial does not end the run in the middle of a rollout", "fail RolloutIncomplete AccessDenied", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			situation.Spoil(&c.Flux.Services, model.Forbidden)
		}),
		situation.OfFlux("a namespaced Role is enough, even with --strict", "pass", func(c *situation.Cluster) {
			c.Want.Strict = true
			situation.Spoil(&c.StoredVersions, model.Forbidden)
			situation.Spoil(&c.Webhooks, model.Forbidden)
			situation.Spoil(&c.Addons, model.Forbidden)
			c.Nodes["node-1"] = model.Read[model.Node]{Err: situation.Failure(model.Forbidden)}
			c.Answer(situation.Helm, model.Read[model.Answer]{Err: situation.Failure(model.Forbidden)})
		}),
		situation.OfFlux("a skipped check needs no rights", "pass", func(c *situation.Cluster) {
			c.Want.Skip = []verdict.Check{"lease"}
			situation.Spoil(&c.Flux.Leases, model.Forbidden)
		}),
		situation.OfFlux("a CRD is being deleted", "fail APINotServed @30s", func(c *situation.Cluster) { c.Terminating = []string{"helmreleases.helm.toolkit.fluxcd.io"} }),
		situation.OfFlux("--skip components leaves out what is inferred", "pass", func(c *situation.Cluster) {
			c.Remove(situation.Helm)
			c.Want.Skip = []verdict.Check{cause.Components}
		}),
		situation.OfFlux("but not an extra component", "fail ControllerMissing @30s", func(c *situation.Cluster) {
			c.Want.Skip, c.Want.ExtraComponents = []verdict.Check{cause.Components}, []string{"source-watcher"}
		}),
		situation.OfFlux("nor an add-on", "fail ControllerMissing @30s", func(c *situation.Cluster) {
			c.Want.Skip, c.Want.Addons = []verdict.Check{cause.Components}, []string{situation.Balancer}
		}),
		situation.OfFlux("--components does not drop what the manifests hold", "fail ControllerMissing", func(c *situation.Cluster) {
			c.Remove(situation.Helm)
			c.ExpectManifests("helm-controller:v1.5.5")
			c.Want.Components = []string{situation.Source, situation.Kustomize}
		}),
		situation.OfFlux("another project's image ends like Flux's", "pass", func(c *situation.Cluster) {
			other := c.CopyOf("kafka", "flux-system", "example.com/kafka-source-controller:v1.2.0", "")
			c.Flux.Owners.Value = append(c.Flux.Owners.Value, other.Owners.Value...)
		}),
		situation.OfFlux("the operator is told not to reconcile", "fail SyncSuspended @2s", func(c *situation.Cluster) { c.AddOperator().Disabled = true }),
		situation.OfFlux("a ConfigMap to mount is missing", "fail PodConfigMissing", func(c *situation.Cluster) {
			c.Stop(situation.Helm, "ContainerCreating")
			c.ProbeEvent(situation.Helm, `MountVolume.SetUp failed for volume "ca" : configmap "ca" not found`, 1)
			c.Events["flux-system"].Value[0].Reason = "FailedMount"
		}),
	})
}

func TestAdviceSaysWhereTheSettingLives(t *testing.T) {
	for want, install := range map[string]func(*situation.Cluster){
		"in Git":           func(*situation.Cluster) {},
		"the Helm release": func(c *situation.Cluster) { c.Label("app.kubernetes.io/managed-by", "Helm") },
		"the FluxInstance": func(c *situation.Cluster) { c.AddOperator() },
	} {
		c := situation.Healthy(t)
		install(c)
		c.Crash(situation.Helm, 2, 0, "unknown flag: --x")
		if f := c.Judge().Causes[0].Roots[0]; !strings.Contains(f.Advice, want) || slices.Contains(f.Command, "edit") {
			t.Errorf("want %q, got %q and %v", want, f.Advice, f.Command)
		}
	}
}
