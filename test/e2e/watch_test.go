//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Flux applies deploy/watch, and the watcher has only the rights that are shipped with it.
func TestWatch(t *testing.T) {
	t.Parallel()
	needNode(t, "image store")
	const image = "ghcr.io/fluxverify/kubectl-fluxverify"
	command(t, "", nodeScript("image.sh"), pluginPath(), image+":watch")
	f := newInstallIn(t, "watched")
	t.Cleanup(func() {
		f.kubectl("delete", "clusterrole,clusterrolebinding,persistentvolume", "fluxverify-watch", "--ignore-not-found", "--wait=false")
	})
	f.bootstrap(currentFlux)
	f.waitUntilHealthy()

	// The node has no provisioner, and fsGroup does not apply to a folder of the host.
	folder := filepath.Join(os.Getenv("FLUXVERIFY_NODE"), "watch-state")
	command(t, "", "install", "--directory", "--mode=777", folder)
	f.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: fluxverify-watch}, spec: {capacity: {storage: 1Gi},
  accessModes: [ReadWriteOnce], hostPath: {path: %q}, claimRef: {namespace: %s, name: fluxverify-watch}}}`, folder, f.namespace))

	// The other tests break installs of their own meanwhile.
	base := f.manifests(currentFlux) + "---\n" + strings.NewReplacer(
		"flux-system", f.namespace, image+":latest", image+":watch",
		"- --notify\n", "- --notify\n        - --ignore=*/flux-*/*\n        - --stable-for=0\n        - --interval=1s\n",
	).Replace(f.kubectl("kustomize", filepath.Join(repoRoot, "deploy", "watch")))
	f.awaitEvent(f.push(base))

	expect := func(what, commit, want string) {
		t.Helper()
		if got := f.awaitEvent(commit); got != want {
			t.Fatalf("the %s commit got %q, want %q:\n%s", what, got, want, f.kubectl("logs", "deployment/fluxverify-watch"))
		}
	}
	const passed, failed = "info VerificationSucceeded", "error ImagePullFailed"
	expect("good", f.push(base+f.app(0)), passed)
	expect("bad", f.push(base+f.app(1)), failed)
	f.kubectl("delete", "pods", "--selector", "app.kubernetes.io/name=fluxverify-watch")
	expect("unrelated", f.push(base+f.app(1)+f.configMap()), failed)
	expect("fixing", f.push(base+f.app(0)+f.configMap()), passed)
	if log := f.kubectl("logs", "deployment/fluxverify-watch"); !strings.Contains(log, "Mended: ImagePullFailed: Deployment/watched/app") {
		t.Errorf("the mend was not reported:\n%s", log)
	}

	// A pod that is never scheduled may yet be, so this commit awaits its verdict until it is reverted.
	reverted := f.push(base + strings.Replace(f.app(1), "spec: {containers", "spec: {schedulingGates: [{name: closed}], containers", 1) + f.configMap())
	eventually(t, func() error {
		if !strings.Contains(f.kubectl("logs", "deployment/fluxverify-watch"), "at main@sha1:"+reverted) {
			return errors.New("the commit is not being judged")
		}
		return nil
	})
	expect("reverting", f.push(base+f.app(0)+f.configMap()), passed)
	expect("removing", f.push(base+f.configMap()), passed)
	if events := f.kubectl("logs", "deployment/"+notificationController); strings.Contains(events, reverted+" "+passed) {
		t.Errorf("the reverted commit passed:\n%s", events)
	}
	if left := f.kubectl("get", "helmrepositories", "--output=name"); left != "" {
		t.Errorf("the app's %s is still there", left)
	}
}

// awaitEvent returns the severity and the reason of the watcher's first event on a commit.
func (f *install) awaitEvent(commit string) string {
	f.t.Helper()
	var match []string
	event := regexp.MustCompile(`event: fluxverify\.` + f.namespace + ` main@sha1:` + commit + ` (.*)`)
	eventually(f.t, func() error {
		if match = event.FindStringSubmatch(f.kubectl("logs", "deployment/"+notificationController)); match == nil {
			return fmt.Errorf("no event on %s", commit)
		}
		return nil
	})
	return match[1]
}

// app works only with no replicas, as its image does not exist. One of Flux's objects goes with it.
func (f *install) app(replicas int) string {
	const manifest = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: %s}
spec:
  replicas: %d
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: "example.invalid/app:absent", imagePullPolicy: Never}]}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: app, namespace: %[1]s}
spec: {type: oci, url: "oci://example.invalid/charts"}
`
	return fmt.Sprintf(manifest, f.namespace, replicas)
}

func (f *install) configMap() string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: unrelated, namespace: %s}\n", f.namespace)
}
