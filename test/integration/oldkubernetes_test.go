package integration

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/rootsync"
)

func TestPreflightBlocksOnAnAPIThatKubernetesRemoves(t *testing.T) {
	t.Parallel()
	c := oldCluster(t)

	c.syncCronJob("v1beta1")
	c.preflight("--kubernetes=1.24").expectExit(exitPass)
	c.preflight("--kubernetes=1.25").expectFail("APIRemoved").
		about("CronJob/reports/nightly").
		mentions("Kustomization", "flux-system", "batch/v1beta1", "1.25")

	// The server goes on serving the object at both versions. Only the inventory tells that it was migrated.
	c.syncCronJob("v1")
	c.preflight("--kubernetes=1.25").expectExit(exitPass)
}

// Before 1.25, the API server leaves the time of a Lease's managedFields as it was at the first write.
func TestLeasesOnAKubernetesThatDoesNotDateRenewals(t *testing.T) {
	t.Parallel()
	c := oldCluster(t)
	c.verify("--stable-for=15s").expectPass()

	// Beside a new Lease, the others' stamps would pass for those of dead leaders.
	flux.Addon{Namespace: c.flux.Namespace, Name: "newcomer", Image: "example.com/newcomer:v1", Lease: "newcomer"}.Install(c.node)
	expectEqual(t, "calls a Lease stale", strings.Contains(c.verify().expectPass().stderr, "LeaseStale"), false)

	c.flux.Workload(flux.Helm).StopRenewing()
	c.failsWith("LeaseStale", "--stable-for=1h", "--timeout=2h").about(c.deployment(flux.Helm))
}

// oldCluster is Kubernetes 1.24, with the last release of Flux that supports it.
func oldCluster(t *testing.T) *cluster {
	t.Helper()
	plane, err := controlplane.StartWith("kube-apiserver-v1.24")
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	s := &server{ControlPlane: plane}
	must(t, s.connect())
	t.Cleanup(func() { must(t, s.network.Close()) })

	version, err := s.client.Discovery().ServerVersion()
	must(t, err)
	if !strings.HasPrefix(version.GitVersion, "v1.24.") {
		t.Fatalf("the API server is %s, want v1.24", version.GitVersion)
	}

	options := flux.Options{Release: "v2.0.1"}
	must(t, s.crds.Create(t.Context(), options))
	c := newCluster(t, s, 0)
	c.node.CreateNamespace(cronJobNamespace)
	c.install(options)
	return c
}

const (
	cronJobNamespace = "reports"
	cronJob          = `
apiVersion: batch/%s
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: report, image: example.com/report:v1}]
`
)

// syncCronJob applies a CronJob at one version of its API, as the root Kustomization would.
func (c *cluster) syncCronJob(version string) {
	c.t.Helper()
	resource := schema.GroupVersionResource{Group: "batch", Version: version, Resource: "cronjobs"}
	applied, err := c.server.dynamic.Resource(resource).Namespace(cronJobNamespace).Patch(c.t.Context(), "nightly",
		types.ApplyPatchType, fmt.Appendf(nil, cronJob, version), metav1.PatchOptions{FieldManager: flux.Kustomize})
	must(c.t, err)

	api := applied.GroupVersionKind()
	id := strings.Join([]string{applied.GetNamespace(), applied.GetName(), api.Group, api.Kind}, "_")
	c.flux.Sync.Applied = []rootsync.Entry{{ID: id, Version: api.Version}}
	c.flux.Sync.Apply()
}
