//go:build e2e

package e2e

import (
	"fmt"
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
		f.kubectl("delete", "clusterrole,clusterrolebinding", "fluxverify-watch", "--ignore-not-found")
	})
	f.bootstrap(currentFlux)
	f.waitUntilHealthy()

	// The other tests break installs of their own meanwhile.
	base := f.manifests(currentFlux) + "---\n" + strings.NewReplacer(
		"flux-system", f.namespace, image+":latest", image+":watch",
		"- --notify\n", "- --notify\n        - --ignore=*/flux-*/*\n        - --stable-for=0\n        - --interval=1s\n",
	).Replace(f.kubectl("kustomize", filepath.Join(repoRoot, "deploy", "watch")))
	f.awaitEvent(f.push(base))

	for _, step := range []struct{ commit, manifests, want string }{
		{"good", f.app(0), "info VerificationSucceeded"},
		{"bad", f.app(1), "error ImagePullFailed"},
		{"unrelated", f.app(1) + f.configMap(), "error ImagePullFailed"},
		{"fix", f.app(0) + f.configMap(), "info VerificationSucceeded"},
	} {
		if got := f.awaitEvent(f.push(base + step.manifests)); got != step.want {
			t.Fatalf("the %s commit got %q, want %q:\n%s", step.commit, got, step.want, f.kubectl("logs", "deployment/fluxverify-watch"))
		}
	}
	if log := f.kubectl("logs", "deployment/fluxverify-watch"); !strings.Contains(log, "Mended: ImagePullFailed: Deployment/watched/app") {
		t.Errorf("the mend was not reported:\n%s", log)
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

// app works only with no replicas, as its image does not exist.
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
`
	return fmt.Sprintf(manifest, f.namespace, replicas)
}

func (f *install) configMap() string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: unrelated, namespace: %s}\n", f.namespace)
}
