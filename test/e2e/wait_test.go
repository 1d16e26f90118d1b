//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
)

const (
	deploymentOfPod = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: %s},
  spec: {selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}}, spec: {%s}}}}`
	jobOfPod = `{apiVersion: batch/v1, kind: Job, metadata: {name: app, namespace: %s},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, %s}}}}`
)

// Each run starts before its object exists.
func TestWait(t *testing.T) {
	t.Parallel()
	sleeps := `containers: [{name: app, image: "registry.k8s.io/pause:3.10"}]`
	exits := `containers: [{name: app, image: "busybox:1.37", command: [sleep, never]}]`
	if onNode {
		sleeps = `containers: [{name: app, image: "node.invalid/sleep:1"}]`
		exits = `containers: [{name: app, image: "node.invalid/sleep:1", command: [/sleep, never]}]`
	}
	for _, test := range []struct {
		code, kind, manifest, pod string
		// mendable faults wait for the deadline.
		mendable bool
	}{
		{code: "", kind: "Deployment", manifest: deploymentOfPod, pod: sleeps},
		{code: "CrashLooping", kind: "Deployment", manifest: deploymentOfPod, pod: exits},
		{code: "JobFailed", kind: "Job", manifest: jobOfPod, pod: exits},
		{code: "ImagePullFailed", kind: "Deployment", manifest: deploymentOfPod, pod: `containers: [{name: app, image: "mirror.invalid/app:1"}]`, mendable: true},
		{code: "Unschedulable", kind: "Deployment", manifest: deploymentOfPod, pod: sleeps + ", nodeSelector: {pool: none}", mendable: true},
	} {
		t.Run(cmp.Or(test.code, "pass"), func(t *testing.T) {
			t.Parallel()
			f := newInstall(t)
			f.kubectl("create", "namespace", f.namespace)
			waiter := f.startWait(test.kind + "/app")
			waiter.waitForProgress("ObjectMissing")

			f.apply("---\n" + fmt.Sprintf(test.manifest, f.namespace, test.pod))

			var found cause
			switch {
			case test.code == "":
				if got := waiter.wait(); got.exitCode != 0 {
					t.Fatalf("got exit %d with the causes %v, want a pass", got.exitCode, codes(got.Causes))
				}
				if err := f.shows(deploymentKind, "readyReplicas: 1"); err != nil {
					t.Errorf("at the verdict: %v", err)
				}
				return
			case test.mendable:
				waiter.waitForProgress(test.code)
				found = f.startWait(test.kind+"/app", "--timeout", shortWait).wait().mustFail(test.code)
			default:
				found = waiter.wait().mustSettleOn(test.code)
			}
			if want := test.kind + "/" + f.namespace + "/app"; !slices.Equal(found.Subjects, []string{want}) {
				t.Errorf("got the subjects %v, want %s", found.Subjects, want)
			}
		})
	}
}
