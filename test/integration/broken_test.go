package integration

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// breakage is one fault of a cluster.
type breakage struct {
	code string
	// settles is true for a cause that ends the run after seconds.
	settles bool
	inflict func(*cluster)
}

var (
	leaderless = breakage{code: "NoLeader", inflict: func(c *cluster) {
		c.flux.Workload(flux.Helm).Resign()
	}}
	scaledToZero = breakage{code: "ScaledToZero", settles: true, inflict: func(c *cluster) {
		c.flux.Workload(flux.Helm).Scale(0)
	}}
	badArgument = breakage{code: "BadArgument", settles: true, inflict: func(c *cluster) {
		helm := c.flux.Workload(flux.Helm)
		helm.Container().Args = append(helm.Container().Args, "--no-such-flag")
		helm.CrashLoop(node.Crash{ExitCode: 2, Reason: "Error"}, "Usage of helm-controller:\nunknown flag: --no-such-flag\n")
	}}

	breakages = []breakage{
		leaderless,
		scaledToZero,
		badArgument,
		{code: "ControllerMissing", inflict: func(c *cluster) {
			c.flux.Workload(flux.Notification).Delete()
		}},
		{code: "OutOfMemory", settles: true, inflict: func(c *cluster) {
			c.flux.Workload(flux.Helm).CrashLoop(node.Crash{ExitCode: 137, Reason: "OOMKilled"}, "")
		}},
		{code: "ProbePathMissing", settles: true, inflict: func(c *cluster) {
			helm := c.flux.Workload(flux.Helm)
			helm.Container().ReadinessProbe.HTTPGet.Path = "/ready"
			helm.RollOut()
		}},
		{code: "VersionSkew", inflict: func(c *cluster) {
			helm := c.flux.Workload(flux.Helm)
			helm.Container().Image = "ghcr.io/fluxcd/helm-controller:v1.1.0"
			helm.RollOut()
		}},
		{code: "ServiceWithoutEndpoints", inflict: func(c *cluster) {
			c.node.Reselect(flux.Source, map[string]string{"app": "source"})
		}},
		{code: "SyncSuspended", settles: true, inflict: func(c *cluster) {
			c.flux.Sync.Suspend()
		}},
		{code: "SyncFailed", inflict: func(c *cluster) {
			c.flux.Sync.FailApply("ReconciliationFailed", `Service/default/app dry-run failed (Invalid): spec.ports[0].port: Invalid value: 70000`)
		}},
		{code: "SourceAuthFailed", inflict: func(c *cluster) {
			c.flux.Sync.FailFetch("GitOperationFailed", "failed to checkout and determine revision: unable to list remote: authentication required")
		}},
	}
)

func brokenCluster(t *testing.T, b breakage) *cluster {
	t.Helper()
	c := healthyCluster(t)
	b.inflict(c)
	return c
}

func TestBrokenClusterFailsLiveAndReplayed(t *testing.T) {
	t.Parallel()
	for _, b := range breakages {
		t.Run(b.code, func(t *testing.T) {
			t.Parallel()
			c := brokenCluster(t, b)

			var live verdict
			if b.settles {
				live = c.verify()
				live.expectFail(b.code)
				expectEqual(t, "endedBy", live.EndedBy, "settled")
			} else {
				live = c.verifyUntil(b.code)
				live.expectFailing(b.code)
			}

			expectSameOnReplay(t, live)
		})
	}
}

func TestFailFastCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, scaledToZero)

	v := c.verify("--fail-fast=false", "--timeout=6s")

	v.expectFail("ScaledToZero").about(c.deployment(flux.Helm)).mentions(c.flux.Namespace, "--context test")
	expectEqual(t, "endedBy", v.EndedBy, "deadline")
}

func TestSkippedCheckIsReported(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, leaderless)

	v := c.verify("--skip=lease").expectPass()

	statuses := map[string]bool{}
	for _, check := range v.Checks {
		if check.ID == "lease" {
			statuses[string(check.Status)] = true
		}
	}
	expectEqual(t, "statuses of the lease check", statuses, map[string]bool{"skipped": true})
}

func TestComponentsSayWhoMustExist(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	c.failsWith("ControllerMissing", "--components-extra="+flux.ImageReflector).mentions(flux.ImageReflector)

	c.flux.Workload(flux.Helm).Delete()
	c.verify("--components=source-controller,kustomize-controller,notification-controller").expectPass()
}

func TestDeletedCRDFails(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{})
	must(t, c.server.crds.Delete(t.Context(), "helmreleases.helm.toolkit.fluxcd.io"))

	c.failsWith("APINotServed").mentions("helmreleases")
}

func TestCRDThatIsBeingDeletedFails(t *testing.T) {
	t.Parallel()
	const crd = "helmreleases.helm.toolkit.fluxcd.io"
	c := ownCluster(t, flux.Options{})
	tenant := c.addTenant()
	// The CRD stays for as long as one of its objects does.
	setFinalizers := func(ctx context.Context, list string) {
		releases := c.server.dynamic.Resource(schema.ParseGroupResource(crd).WithVersion("v2")).Namespace(tenant.Namespace)
		_, err := releases.Patch(ctx, tenant.Releases[0].Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": `+list+`}}`), metav1.PatchOptions{})
		must(t, err)
	}
	setFinalizers(t.Context(), `["finalizers.fluxcd.io"]`)
	t.Cleanup(func() { setFinalizers(context.Background(), "[]") })
	running := c.startVerify("--stable-for=1h", "--timeout=2h", "--fail-fast=false")
	running.awaitProgress("StabilityUnproven")

	must(t, c.server.crds.BeginDelete(t.Context(), crd))

	running.interruptAt("APINotServed").verdict().expectFailing("APINotServed").mentions(crd, "being deleted")
}

func TestRootOfAnotherNameIsJudged(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, flux.Options{Method: flux.CLI}, 0)
	sync := c.flux.AddSync("fleet")
	expectEqual(t, "the root", c.verify().expectPass().Sync.Name, "fleet")

	sync.FailApply("ReconciliationFailed", "dry-run failed")

	c.failsWith("SyncFailed").about("Kustomization/" + c.flux.Namespace + "/fleet")
}
