//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

// Each step is a merge, gated as a pipeline would gate it.
func TestManaged(t *testing.T) {
	t.Parallel()
	needNode(t, gitServer)
	f := healthyInstall(t, currentFlux)
	managed := []string{"--only", f.namespace, "--stable-for", "2s"}
	merge := func(command, selects string) result {
		t.Helper()
		baseline := filepath.Join(t.TempDir(), "baseline.json")
		f.start([]string{"baseline", baseline}, []string{"--only", f.namespace}).wait()
		pod := fmt.Sprintf(`containers: [{name: app, image: "node.invalid/sleep:1"%s}]`, command)
		commit := f.push(fmt.Sprintf("%s---\n"+deploymentOfPod+"\n---\n"+serviceOfApp, f.manifests(currentFlux), f.namespace, pod, f.namespace, selects))
		return f.verify(slices.Concat(managed, []string{"--baseline", baseline, "--expect-revision", commit})...)
	}
	blames := func(found cause, kind string) {
		t.Helper()
		if want := kind + "/" + f.namespace + "/app"; !slices.Equal(found.Subjects, []string{want}) {
			t.Errorf("got the subjects %v, want %s", found.Subjects, want)
		}
	}

	merge("", "app").mustPass()
	if ready := f.kubectl("get", "deployment", "app", "--output", "jsonpath={.status.readyReplicas}"); ready != "1" {
		t.Errorf("at the verdict, %q replicas are ready", ready)
	}
	blames(merge("", "nothing").mustSettleOn("ServiceWithoutEndpoints"), "Service")
	blames(merge(", command: [/sleep, never]", "app").mustSettleOn("CrashLooping"), "Deployment")
}

const serviceOfApp = `{apiVersion: v1, kind: Service, metadata: {name: app, namespace: %s}, spec: {selector: {app: %s}, ports: [{port: 80}]}}
`
