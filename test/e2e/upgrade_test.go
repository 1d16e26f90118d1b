//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The verifier starts while the old release is wholly healthy, and must not pass until the new one leads.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	f := healthyInstall(t, previousFlux)
	manifests := f.manifests(currentFlux)
	verifier := f.startVerify("--expect-version", currentFlux)
	verifier.waitForProgress("VersionMismatch")

	f.upgrade(manifests)
	got := verifier.wait()

	for _, controller := range defaultControllers {
		leader, err := f.leader(controller)
		if err != nil {
			t.Errorf("at the verdict: %v", err)
		} else if image := leader.Spec.Containers[0].Image; !strings.Contains(manifests, "image: "+image+"\n") {
			t.Errorf("at the verdict, %s leads with the old image %s", leader.Name, image)
		}
	}
	got.mustPass()
	if got.Flux.Version != currentFlux {
		t.Errorf("got version %q, want %q", got.Flux.Version, currentFlux)
	}

	file := filepath.Join(t.TempDir(), "gotk-components.yaml")
	if err := os.WriteFile(file, []byte(manifests), 0o600); err != nil {
		t.Fatal(err)
	}
	f.verify("--filename", file).mustPass()
}

func TestStuckUpgrade(t *testing.T) {
	t.Parallel()
	f := healthyInstall(t, previousFlux)

	// Nothing has been pushed.
	f.verify("--expect-version", currentFlux, "--timeout", shortWait).mustFail("VersionMismatch")

	// One new image is not in the mirror, so its old pod goes on serving.
	f.upgrade(strings.Replace(f.manifests(currentFlux), "ghcr.io/fluxcd/helm-controller", "mirror.invalid/fluxcd/helm-controller", 1))
	f.waitFor(podKind, "ErrImagePull|ImagePullBackOff")
	for _, controller := range []string{sourceController, kustomizeController, notificationController} {
		f.waitForRollout(controller)
		eventually(t, func() error { return f.leads(controller) })
	}
	f.mustBlame(f.verify("--expect-version", currentFlux, "--timeout", "15s").mustFail("ImagePullFailed"), helmController)
}

func TestRestartInsideStableFor(t *testing.T) {
	t.Parallel()
	needNode(t, "container runtime")
	f := healthyInstall(t, currentFlux)
	f.verify("--stable-for", "3s").mustPass()

	// A clean exit hands the Lease back, so the cluster looks healthy again within seconds. The deadline leaves
	// room for one whole period, and not for a second that starts after the restart.
	verifier := f.startVerify("--stable-for", "30s", "--timeout", "33s")
	verifier.waitForProgress("StabilityUnproven")
	f.signal(helmController, "SIGTERM")

	verifier.wait().mustFail("CrashLooping")
}
