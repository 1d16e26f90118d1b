//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// The verifier starts while the old release is wholly healthy, and must not pass until the new one leads.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	f := healthyInstall(t, previousFlux)
	verifier := f.startVerify("--expect-version", currentFlux)
	verifier.waitForProgress("VersionMismatch")

	f.upgrade(f.manifests(currentFlux))
	got := verifier.wait()

	f.mustBeLedBy(currentFlux)
	got.mustPass()
	if got.Flux.Version != currentFlux {
		t.Errorf("got version %q, want %q", got.Flux.Version, currentFlux)
	}
	f.verify("--filename", f.manifestsFile(currentFlux)).mustPass()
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
	f.waitForSync()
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

// mustBeLedBy requires that every Lease is held by a live pod of the release. It looks once, at once.
func (f *install) mustBeLedBy(release string) {
	f.t.Helper()
	var images []string
	for _, controller := range defaultControllers {
		leader, err := f.leader(controller)
		if err != nil {
			f.t.Errorf("at the verdict: %v", err)
			continue
		}
		images = append(images, leader.Spec.Containers[0].Image)
	}
	manifests := f.manifests(release)
	for _, image := range images {
		if !strings.Contains(manifests, "image: "+image+"\n") {
			f.t.Errorf("at the verdict, %s leads, which is not of %s", image, release)
		}
	}
}
