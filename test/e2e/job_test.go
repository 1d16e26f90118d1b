//go:build e2e

package e2e

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The Job in deploy/ has no kubeconfig, and only the rights that are shipped with it.
func TestJob(t *testing.T) {
	t.Parallel()
	needNode(t, "image store")
	command(t, "", nodeScript("image.sh"), pluginPath(), "ghcr.io/fluxverify/kubectl-fluxverify:latest")
	f := newInstallIn(t, "flux-system")
	f.bootstrap(currentFlux)

	if outcome, exitCode, log := f.runJob("first"); outcome != batchv1.JobComplete || exitCode != 0 {
		t.Errorf("on a healthy cluster, the Job ended %s with exit %d:\n%s", outcome, exitCode, log)
	}

	f.patchSpec(kustomizeController, "replicas: 0")
	if outcome, exitCode, log := f.runJob("second"); outcome != batchv1.JobFailed || exitCode != 1 || !strings.Contains(log, "ScaledToZero") {
		t.Errorf("on a broken cluster, the Job ended %s with exit %d; want Failed, exit 1 and ScaledToZero:\n%s", outcome, exitCode, log)
	}
}

func (f *install) runJob(name string) (outcome batchv1.JobConditionType, exitCode int32, log string) {
	f.t.Helper()
	f.kubectl("apply", "--kustomize", filepath.Join(repoRoot, "deploy"))
	// Someone else's roles must not replace the Job's.
	f.apply(command(f.t, "", pluginPath(), "rbac", "--user", "alice"))
	f.kubectl("create", "job", name, "--from", "cronjob/fluxverify-job")

	eventually(f.t, func() error {
		var job batchv1.Job
		if err := cluster.Get(context.Background(), client.ObjectKey{Namespace: f.namespace, Name: name}, &job); err != nil {
			return err
		}
		for _, c := range job.Status.Conditions {
			if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
				outcome = c.Type
				return nil
			}
		}
		return errors.New("the Job has not ended")
	})

	var pods corev1.PodList
	if err := f.list(&pods, client.MatchingLabels{batchv1.JobNameLabel: name}); err != nil || len(pods.Items) != 1 {
		f.t.Fatalf("got %d pods of the Job, want 1: %v", len(pods.Items), err)
	}
	pod := pods.Items[0]
	return outcome, pod.Status.ContainerStatuses[0].State.Terminated.ExitCode, f.kubectl("logs", pod.Name)
}
