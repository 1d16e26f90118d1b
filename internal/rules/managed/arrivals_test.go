package managed_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

const olderRevision = "main@sha1:0000"

// fallBehind leaves a Kustomization at the commit before its source's.
func fallBehind(c *situation.Cluster, o *model.FluxObject) {
	o.Revision, o.Attempted = olderRevision, olderRevision
	o.Ready.Since = c.Source.Value.ArtifactBuilt.Add(-time.Second)
}

func startApplying(c *situation.Cluster, name string) *model.FluxObject {
	o := c.Object(name)
	o.Ready.Status, o.Reconciling, o.Revision = "Unknown", true, olderRevision
	return o
}

func TestArrivalSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("an app crashes while its database starts", "fail CrashLooping RolloutIncomplete", func(c *situation.Cluster) {
			c.CrashApp("web")
			c.StartPod("db", false, 20*time.Second)
		}),
		situation.OfManaged("it has not run since its database is Ready", "fail CrashLooping", func(c *situation.Cluster) {
			c.CrashApp("web").At = c.ServerTime.Add(-20 * time.Second)
			c.Objects.Workloads[0].Namespace, c.Objects.Workloads[0].LastReady = "apps", c.ServerTime.Add(-15*time.Second)
		}),
		situation.OfManaged("it has crashed since then", "fail CrashLooping @2s", func(c *situation.Cluster) {
			c.CrashApp("web")
			c.Objects.Workloads[0].Namespace, c.Objects.Workloads[0].LastReady = "apps", c.ServerTime.Add(-15*time.Second)
		}),
		situation.OfManaged("an app crashes with all that was pushed", "fail CrashLooping @2s", func(c *situation.Cluster) { c.CrashApp("web") }),
		situation.OfManaged("its Kustomization waits its turn", "fail CrashLooping ReconcilePending", func(c *situation.Cluster) {
			c.CrashApp("web")
			awaitDependency(c, "apps")
		}),
		situation.OfManaged("its Kustomization has yet to try the new commit", "fail CrashLooping ReconcilePending", func(c *situation.Cluster) {
			c.CrashApp("web")
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("its Kustomization has a new spec", "fail CrashLooping ReconcilePending", func(c *situation.Cluster) {
			c.CrashApp("web")
			c.Object("apps").Ready.Current = false
		}),
		situation.OfManaged("its Kustomization is applying", "fail CrashLooping", func(c *situation.Cluster) {
			c.CrashApp("web")
			startApplying(c, "apps")
		}),
		situation.OfManaged("its Kustomization has applied, and checks its health", "fail CrashLooping @2s", func(c *situation.Cluster) {
			c.CrashApp("web")
			startApplying(c, "apps").CheckingHealth = true
		}),
		situation.OfManaged("its Kustomization is in a routine reconcile", "fail CrashLooping ReconcilePending @2s", func(c *situation.Cluster) {
			c.CrashApp("web")
			c.Object("apps").Ready.Status = "Unknown"
		}),
		situation.OfManaged("its Kustomization applies the same commit with a new spec", "fail CrashLooping ReconcilePending", func(c *situation.Cluster) {
			c.CrashApp("web")
			c.Object("apps").Ready.Status, c.Object("apps").NewSpec = "Unknown", true
		}),
		situation.OfManaged("its Kustomization is suspended", "fail CrashLooping @2s", func(c *situation.Cluster) {
			c.CrashApp("web")
			fallBehind(c, c.Object("apps"))
			c.Object("apps").Suspended = true
		}),
		situation.OfManaged("only another Kustomization is behind", "fail CrashLooping ReconcilePending @2s", func(c *situation.Cluster) {
			c.CrashApp("web")
			fallBehind(c, c.Object("team-a"))
		}),
		situation.OfManaged("it has not restarted since the last apply", "fail CrashLooping", func(c *situation.Cluster) {
			c.CrashApp("web").At = c.Object("apps").Ready.Since.Add(-time.Second)
		}),
		situation.OfManaged("the values of its release are on their way", "fail CrashLooping ReconcilePending", func(c *situation.Cluster) {
			c.CrashApp("shop")
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("the chart of its release is being built", "fail CrashLooping ReconcilePending", func(c *situation.Cluster) {
			c.CrashApp("shop")
			startApplying(c, "apps-shop")
		}),
		situation.OfManaged("a release gave up, and new values are on their way", "fail ReleaseFailed ReconcilePending", func(c *situation.Cluster) {
			c.Fail("shop", "RollbackSucceeded", "rolled back").Stalled = true
			awaitDependency(c, "apps")
		}),
		situation.OfManaged("a version is gone, and a newer commit has yet to be tried", "fail APINotServed", func(c *situation.Cluster) {
			fallBehind(c, c.Fail("apps", "ReconciliationFailed", "Widget/apps/basket dry-run failed: the server could not find the requested resource"))
		}),
		situation.OfManaged("no commit mends a refused source", "fail ReferenceDenied @2s", func(c *situation.Cluster) {
			fallBehind(c, c.Fail("team-a", "AccessDenied", "no"))
		}),
		situation.OfManaged("a pruned release may be on its way back", "fail ObjectVanished ReconcilePending", func(c *situation.Cluster) {
			c.TakeBaseline()
			removeObject(c, "cart")
			c.Object("apps").Inventory = &[]model.Entry{}
			awaitDependency(c, "apps")
		}),
	})
}
