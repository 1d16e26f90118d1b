package rules

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const olderRevision = "main@sha1:0000"

// crashApp gives a workload a pod that has just crashed for the fifth time.
func (c *cluster) crashApp(name string) *model.Exit {
	c.breakApp(name)
	pods, exit := c.Objects.Workloads[0].Pods.Value, &model.Exit{Code: 1, At: c.ServerTime}
	pods[len(pods)-1].Containers[0] = model.PodContainer{WaitingReason: "CrashLoopBackOff", Restarts: 4, LastExit: exit}
	return exit
}

// fallBehind leaves a Kustomization at the commit before its source's.
func (c *cluster) fallBehind(o *model.FluxObject) {
	o.Revision, o.Attempted = olderRevision, olderRevision
	o.Ready.Since = c.Source.Value.ArtifactBuilt.Add(-time.Second)
}

func (c *cluster) startApplying(name string) *model.FluxObject {
	o := c.object(name)
	o.Ready.Status, o.Reconciling, o.Revision = "Unknown", true, olderRevision
	return o
}

var arrivalSituations = []situation{
	managedSituation("an app crashes with all that was pushed", "fail CrashLooping @2s", func(c *cluster) { c.crashApp("web") }),
	managedSituation("its Kustomization waits its turn", "fail CrashLooping ReconcilePending", func(c *cluster) {
		c.crashApp("web")
		c.awaitDependency("apps")
	}),
	managedSituation("its Kustomization has yet to try the new commit", "fail CrashLooping ReconcilePending", func(c *cluster) {
		c.crashApp("web")
		c.fallBehind(c.object("apps"))
	}),
	managedSituation("its Kustomization has a new spec", "fail CrashLooping ReconcilePending", func(c *cluster) {
		c.crashApp("web")
		c.object("apps").Ready.Current = false
	}),
	managedSituation("its Kustomization is applying", "fail CrashLooping", func(c *cluster) {
		c.crashApp("web")
		c.startApplying("apps")
	}),
	managedSituation("its Kustomization has applied, and checks its health", "fail CrashLooping @2s", func(c *cluster) {
		c.crashApp("web")
		c.startApplying("apps").CheckingHealth = true
	}),
	managedSituation("its Kustomization is in a routine reconcile", "fail CrashLooping ReconcilePending @2s", func(c *cluster) {
		c.crashApp("web")
		c.object("apps").Ready.Status = "Unknown"
	}),
	managedSituation("its Kustomization applies the same commit with a new spec", "fail CrashLooping ReconcilePending", func(c *cluster) {
		c.crashApp("web")
		c.object("apps").Ready.Status, c.object("apps").NewSpec = "Unknown", true
	}),
	managedSituation("its Kustomization is suspended", "fail CrashLooping @2s", func(c *cluster) {
		c.crashApp("web")
		c.fallBehind(c.object("apps"))
		c.object("apps").Suspended = true
	}),
	managedSituation("only another Kustomization is behind", "fail CrashLooping ReconcilePending @2s", func(c *cluster) {
		c.crashApp("web")
		c.fallBehind(c.object("team-a"))
	}),
	managedSituation("it has not restarted since the last apply", "fail CrashLooping", func(c *cluster) {
		c.crashApp("web").At = c.object("apps").Ready.Since.Add(-time.Second)
	}),
	managedSituation("the values of its release are on their way", "fail CrashLooping ReconcilePending", func(c *cluster) {
		c.crashApp("shop")
		c.fallBehind(c.object("apps"))
	}),
	managedSituation("the chart of its release is being built", "fail CrashLooping ReconcilePending", func(c *cluster) {
		c.crashApp("shop")
		c.startApplying("apps-shop")
	}),
	managedSituation("a release gave up, and new values are on their way", "fail ReleaseFailed ReconcilePending", func(c *cluster) {
		c.fail("shop", "RollbackSucceeded", "rolled back").Stalled = true
		c.awaitDependency("apps")
	}),
	managedSituation("a version is gone, and a newer commit has yet to be tried", "fail APINotServed", func(c *cluster) {
		c.fallBehind(c.fail("apps", "ReconciliationFailed", "Widget/apps/basket dry-run failed: the server could not find the requested resource"))
	}),
	managedSituation("no commit mends a refused source", "fail ReferenceDenied @2s", func(c *cluster) {
		c.fallBehind(c.fail("team-a", "AccessDenied", "no"))
	}),
	managedSituation("a pruned release may be on its way back", "fail ObjectVanished ReconcilePending", func(c *cluster) {
		c.takeBaseline()
		c.removeObject("cart")
		c.object("apps").Inventory = &[]model.Entry{}
		c.awaitDependency("apps")
	}),
}
