//go:build e2e

package e2e

import (
	"context"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestWaitsThroughBootstrapAndRestart(t *testing.T) {
	t.Parallel()
	f := newInstall(t)
	f.bootstrap(currentFlux)

	got := f.verify()
	got.mustPass()
	wantInstaller := "install"
	if f.synced {
		wantInstaller = "bootstrap"
	}
	if got.Flux.Version != currentFlux || got.Flux.Namespace != f.namespace || !strings.Contains(got.Flux.InstalledBy, wantInstaller) {
		t.Errorf("got %+v, want %s in %s by %s", got.Flux, currentFlux, f.namespace, wantInstaller)
	}

	f.kubectl("delete", "pods", "--all", "--wait=false")
	f.verify().mustPass()
	for _, controller := range defaultControllers {
		if err := f.leads(controller); err != nil {
			t.Errorf("at the pass after a restart: %v", err)
		}
	}
}

// The standby source-controller is never Ready, so its Deployment is never Available.
func TestStandbys(t *testing.T) {
	t.Parallel()
	f := healthyInstall(t, currentFlux)
	f.patchSpec(sourceController, "replicas: 2")
	f.patchSpec(kustomizeController, "replicas: 2")
	f.waitForRollout(kustomizeController)
	f.waitFor(podKind, "app: source-controller .* ready: false .* started: true")

	f.verify().mustPass()
}

// Sharding gives both Leases a hashed suffix, and leaves the old Lease behind.
func TestShards(t *testing.T) {
	t.Parallel()
	f := healthyInstall(t, currentFlux)
	var original appsv1.Deployment
	if err := cluster.Get(context.Background(), client.ObjectKey{Namespace: f.namespace, Name: kustomizeController}, &original); err != nil {
		t.Fatal(err)
	}
	shard := appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: kustomizeController + "-shard1", Labels: original.Labels},
		Spec:       original.Spec,
	}
	maps.DeleteFunc(shard.Labels, func(key, _ string) bool { return strings.HasPrefix(key, kustomizationKind.Group) })
	shard.Spec.Selector.MatchLabels["app"] = shard.Name
	shard.Spec.Template.Labels["app"] = shard.Name
	manager := &shard.Spec.Template.Spec.Containers[0]
	manager.Args = append(manager.Args, "--watch-label-selector=sharding.fluxcd.io/key=shard1")
	if err := cluster.Create(context.Background(), &shard); err != nil {
		t.Fatal(err)
	}
	f.addArgument(kustomizeController, "--watch-label-selector=!sharding.fluxcd.io/key")

	got := f.verify()
	got.mustPass()
	if want := len(defaultControllers) + 1; len(got.Controllers) != want {
		t.Errorf("got controllers %v, want %d", got.Controllers, want)
	}
}

// Flux's own NetworkPolicies shut out the API server of a managed cluster, and with it pods/proxy.
func TestProxyShutOutByPolicy(t *testing.T) {
	t.Parallel()
	f := newInstall(t)
	f.block("proxy")
	f.bootstrap(currentFlux)

	f.verify().mustPass()
}

// It runs alone: while the optional CRDs are served, every install is expected to have their controllers.
func TestAllSevenControllers(t *testing.T) {
	extras := []string{"image-reflector-controller", "image-automation-controller", "source-watcher"}
	t.Cleanup(func() {
		command(t, "", "kubectl", "delete", "crds", "--selector", "app.kubernetes.io/component in ("+strings.Join(extras, ",")+")")
	})
	f := newInstall(t)
	f.exportFlags = []string{"--components-extra", strings.Join(extras, ",")}
	f.bootstrap(currentFlux)

	got := f.verify("--expect-version", currentFlux)
	got.mustPass()
	if want := len(defaultControllers) + len(extras); len(got.Controllers) != want {
		t.Errorf("got controllers %v, want %d", got.Controllers, want)
	}
}
