package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// The estate is that of a real cluster. Kustomization apps depends on infra, and
// applies Deployment web and the releases shop and cart. team-a is a tenant.
func managedSituation(name, want string, bend func(*cluster)) situation {
	return situation{"managed: " + name, want, func(t *testing.T, c *cluster) {
		*c = *managedCluster(t)
		bend(c)
	}}
}

func managedCluster(t testing.TB) *cluster {
	c := recorded(t, "healthy-estate")
	c.want.Managed = &expect.Scope{}
	return c
}

func (c *cluster) object(name string) *model.FluxObject {
	return &c.Objects.Flux[slices.IndexFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Name == name })]
}

func (c *cluster) fail(name, reason, message string) *model.FluxObject {
	o := c.object(name)
	c.failSync(o, reason, message)
	return o
}

// failRoot changes the root in both the places where a reading holds it.
func (c *cluster) failRoot(reason, message string) {
	c.failSync(c.Root.Value, reason, message)
	c.fail("flux-system", reason, message)
}

func (c *cluster) delete(name string, ago time.Duration) {
	c.object(name).Deleting, c.object(name).DeletedAt = true, c.ServerTime.Add(-ago)
}

func (c *cluster) awaitDependency(name string) *model.FluxObject {
	return c.fail(name, model.ReasonDependencyNotReady, "dependency is not ready")
}

func (c *cluster) removeObject(name string) {
	c.Objects.Flux = slices.DeleteFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Name == name })
}

func (c *cluster) app(name string) *model.Workload {
	owners := c.Objects.Workloads[0].Owners.Value
	return &owners[slices.IndexFunc(owners, func(w model.Workload) bool { return w.Name == name })]
}

func (c *cluster) removeApp(name string) {
	owners := &c.Objects.Workloads[0].Owners.Value
	*owners = slices.DeleteFunc(*owners, func(w model.Workload) bool { return w.Name == name })
}

// breakApp gives a workload a pod that cannot pull its image.
func (c *cluster) breakApp(name string) {
	w, lists := c.app(name), &c.Objects.Workloads[0]
	w.Current, w.Revision = false, ""
	lists.Pods.Value = append(lists.Pods.Value, model.Pod{
		Namespace: w.Namespace, Name: name + "-1", OwnerUID: w.UID, Containers: []model.PodContainer{{WaitingReason: "ErrImagePull"}},
	})
}

// takeBaseline judges the present state as the baseline command does, and has later readings compared with it.
func (c *cluster) takeBaseline() {
	c.Objects.Identity, c.want.Saving = model.ReadOf(model.ClusterID{Server: "a"}, nil), new(time.Duration)
	taken := c.judge()
	c.Objects.Before, c.want.Saving, c.want.HasBaseline = new(taken.Managed.Baseline(&taken.Outcome)), nil, true
}

// takeOver has a controller's process take its Lease some time ago, after every status was written.
func (c *cluster) takeOver(name string, ago time.Duration) {
	c.lease(name).Acquired, c.Root.Value.Ready.Since = c.ServerTime.Add(-ago), c.ServerTime
}

func (c *cluster) denyListing(kind *model.Kind, reason model.Reason) {
	c.Objects.Flux = slices.DeleteFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Is(kind) })
	for i, listing := range c.Objects.Listings {
		if listing.Of.Is(kind) {
			c.Objects.Listings[i].Err = failure(reason)
		}
	}
}

var estateSituations = []situation{
	managedSituation("everything works", "pass", func(*cluster) {}),
	managedSituation("a status is an earlier process's", "unknown ReconcilePending", func(c *cluster) { c.takeOver(helm, time.Minute) }),
	managedSituation("a source on lasting storage has no word to add", "pass", func(c *cluster) { c.takeOver(source, time.Minute) }),
	managedSituation("but its leader is given time to object", "unknown ReconcilePending", func(c *cluster) {
		c.takeOver(source, 0)
		c.object("shop").Reconciling = true
	}),
	managedSituation("the reason is only in the log", "fail ReleaseFailed", func(c *cluster) {
		c.takeOver(helm, time.Minute)
		c.log(helm, "Reconciler error: no such thing")
		c.Logs[model.ContainerKey(c.pod(helm), "manager")].Value.Current.Lines[0].Object = "apps/shop"
		c.object("cart").Written = c.ServerTime
	}),
	managedSituation("no controller watches the releases", "fail NotWatched @2s", func(c *cluster) { c.flag(helm, "watch-all-namespaces", "false") }),
	managedSituation("the arguments refuse a reference", "fail ReferenceDenied @2s", func(c *cluster) { c.flag(helm, "no-cross-namespace-refs", "true") }),
	managedSituation("Flux itself is down", "fail ScaledToZero @2s", func(c *cluster) {
		c.deployment(helm).Replicas = 0
		c.removePod(helm)
	}),
	managedSituation("a controller is gone", "fail ControllerMissing @30s", func(c *cluster) { c.remove(helm) }),
	managedSituation("a variable is not set, and a dependent waits", "fail BuildFailed @2s", func(c *cluster) {
		c.fail("infra", "BuildFailed", `variable not set (strict mode): "REGION"`)
		c.awaitDependency("apps")
	}),
	managedSituation("that failure is an earlier process's", "fail BuildFailed ReconcilePending", func(c *cluster) {
		c.fail("infra", "BuildFailed", `variable not set (strict mode): "REGION"`)
		c.pass(time.Minute)
		c.takeOver(kustomize, 0)
	}),
	managedSituation("a field is immutable", "fail ApplyFailed @2s", func(c *cluster) { c.fail("apps", "ReconciliationFailed", "Job/apps/migrate dry-run failed (Invalid)") }),
	managedSituation("a version that was applied is gone", "fail APINotServed @2s", func(c *cluster) {
		c.fail("apps", "ReconciliationFailed", "Widget/apps/basket dry-run failed: the server could not find the requested resource")
	}),
	managedSituation("a new kind's CRD may be on its way", "fail APINotServed", func(c *cluster) {
		c.fail("apps", "ReconciliationFailed", `Gadget/apps/a dry-run failed: no matches for kind "Gadget"`)
	}),
	managedSituation("dependents are in their turn", "unknown ReconcilePending", func(c *cluster) { c.awaitDependency("apps") }),
	managedSituation("they wait for each other", "fail DependencyCycle @2s", func(c *cluster) {
		c.awaitDependency("infra").DependsOn = []model.Ref{c.awaitDependency("apps").Ref}
	}),
	managedSituation("a dependency does not exist", "fail ObjectMissing @30s", func(c *cluster) {
		c.awaitDependency("cart")
		c.removeObject("shop")
	}),
	managedSituation("green over a broken pod", "fail ImagePullFailed", func(c *cluster) { c.breakApp("web") }),
	managedSituation("a health check fails on that pod", "fail ImagePullFailed", func(c *cluster) {
		c.breakApp("gateway")
		c.fail("infra", model.ReasonHealthCheckFailed, "timeout")
		c.awaitDependency("apps")
	}),
	managedSituation("a health check fails on something else", "fail WorkloadUnhealthy", func(c *cluster) { c.fail("infra", model.ReasonHealthCheckFailed, "timeout") }),
	managedSituation("an upgrade fails on its pod", "fail ImagePullFailed", func(c *cluster) {
		c.breakApp("shop")
		c.fail("shop", "UpgradeFailed", "timeout")
		c.awaitDependency("cart")
	}),
	managedSituation("a release was rolled back", "fail ReleaseFailed @2s", func(c *cluster) { c.fail("shop", "RollbackSucceeded", "rolled back").Stalled = true }),
	managedSituation("a release without an inventory is known by its labels", "fail ImagePullFailed", func(c *cluster) {
		c.object("shop").Inventory = nil
		c.breakApp("shop")
	}),
	managedSituation("labels alone do not tie a workload to a Kustomization", "pass", func(c *cluster) {
		c.object("team-a").Inventory = &[]model.Entry{}
		c.breakApp("api")
	}),
	managedSituation("green on a failing chart", "fail SyncFailed", func(c *cluster) { c.fail("apps-shop", "InvalidChartReference", "no such chart") }),
	managedSituation("behind its source", "unknown ReconcilePending", func(c *cluster) { c.object("team-a").Revision = olderRevision }),
	managedSituation("a workload was deleted", "fail ObjectMissing", func(c *cluster) { c.removeApp("web") }),
	managedSituation("a Job was cleaned up", "pass", func(c *cluster) { c.removeApp("migrate") }),
	managedSituation("the workloads are on another cluster", "pass", func(c *cluster) {
		c.object("team-a").Remote = true
		c.removeApp("api")
	}),
	managedSituation("what is ignored takes its workloads along", "pass", func(c *cluster) {
		c.want.Managed.Ignore = []string{"kustomization/team-*/*"}
		c.fail("team-a", "BuildFailed", "no")
		c.breakApp("api")
	}),
	managedSituation("--only names a namespace with nothing in it", "unknown ExpectationUnverifiable @30s", func(c *cluster) { c.want.Managed.Only = []string{"aps"} }),
	managedSituation("a kind may not be read", "unknown AccessDenied @2s", func(c *cluster) { c.denyListing(model.KindHelmRelease, model.Forbidden) }),

	managedSituation("the root newly fails its health check", "fail WorkloadUnhealthy", func(c *cluster) {
		c.takeBaseline()
		c.failRoot(model.ReasonHealthCheckFailed, "health check failed after 5.009s: timeout waiting for: [PersistentVolumeClaim/apps/ledger status: 'InProgress']")
	}),
	managedSituation("it failed that check before", "pass ~WorkloadUnhealthy", func(c *cluster) {
		c.failRoot(model.ReasonHealthCheckFailed, "health check failed after 5.009s: timeout waiting for: [PersistentVolumeClaim/apps/ledger status: 'InProgress']")
		c.takeBaseline()
	}),
	managedSituation("a release is being uninstalled", "unknown ReconcilePending", func(c *cluster) { c.delete("cart", time.Second) }),
	managedSituation("its deletion is stuck", "fail ObjectNotReady", func(c *cluster) { c.delete("cart", time.Minute) }),
	managedSituation("its uninstall fails", "fail ReleaseFailed", func(c *cluster) {
		c.delete("cart", time.Second)
		c.fail("cart", "UninstallFailed", "Helm uninstall failed for release apps/cart.v1 with chart app@1.0.0: context deadline exceeded").Written = c.ServerTime
	}),
	managedSituation("one DNS outage is one cause", "fail DNSFailed", func(c *cluster) {
		const message = "failed to download archive: GET http://source-controller.flux-system.svc.cluster.local./a.tar.gz giving up after 10 attempt(s): " +
			"dial tcp: lookup source-controller.flux-system.svc.cluster.local.: i/o timeout"
		c.failRoot("ArtifactFailed", message)
		c.fail("team-a", "ArtifactFailed", message)
		c.fail("cart", "ArtifactFailed", message)
	}),
	managedSituation("one lost role is one cause", "fail ControllerForbidden @30s", func(c *cluster) {
		const message = `Namespace/apps dry-run failed (Forbidden): namespaces "apps" is forbidden: User "system:serviceaccount:flux-system:kustomize-controller" cannot patch resource "namespaces"`
		c.failRoot("ReconciliationFailed", message)
		c.fail("team-a", "ReconciliationFailed", message)
	}),
	managedSituation("a baseline is taken over a fault", "pass ~ImagePullFailed", func(c *cluster) {
		c.breakApp("web")
		c.Objects.Identity, c.want.Saving = model.ReadOf(model.ClusterID{}, nil), new(time.Minute)
	}),
	managedSituation("but not over a failed read", "unknown ReadFailed", func(c *cluster) {
		c.denyListing(model.KindHelmRelease, model.Failed)
		c.Objects.Identity, c.want.Saving = model.ReadOf(model.ClusterID{}, nil), new(time.Duration)
	}),
	managedSituation("nor where there is no Flux", "fail FluxNotFound @30s", func(c *cluster) {
		c.remove("")
		c.Objects.Identity, c.want.Saving = model.ReadOf(model.ClusterID{}, nil), new(time.Duration)
	}),
	managedSituation("old breakage warns", "pass ~ImagePullFailed", func(c *cluster) {
		c.breakApp("web")
		c.takeBaseline()
	}),
	managedSituation("new breakage of the same kind fails", "fail ImagePullFailed ~ImagePullFailed", func(c *cluster) {
		c.breakApp("web")
		c.takeBaseline()
		c.breakApp("api")
	}),
	managedSituation("old breakage comes to light after a restart", "pass ~ImagePullFailed", func(c *cluster) {
		c.breakApp("gateway")
		c.takeBaseline()
		c.fail("infra", model.ReasonHealthCheckFailed, "timeout")
		c.awaitDependency("apps")
	}),
	managedSituation("a new object waits for old breakage", "unknown ReconcilePending ~BuildFailed", func(c *cluster) {
		c.fail("infra", "BuildFailed", "no")
		c.takeBaseline()
		c.Objects.Before.Objects = slices.DeleteFunc(c.Objects.Before.Objects, func(o model.BaselineObject) bool { return o.Name == "apps" })
		c.awaitDependency("apps")
	}),
	managedSituation("an old fault that leaves a dependency Ready excuses nothing from a reconcile", "unknown ReconcilePending ~ObjectMissing", func(c *cluster) {
		c.object("infra").Source.Name = "deleted"
		c.takeBaseline()
		c.takeOver(kustomize, time.Minute)
		c.object("infra").Written, c.object("team-a").Written = c.ServerTime, c.ServerTime
	}),
	managedSituation("what was merely busy at the baseline counts as working", "fail ReleaseFailed", func(c *cluster) {
		c.object("cart").Reconciling = true
		c.takeBaseline()
		c.fail("cart", "InstallFailed", "no")
	}),
	managedSituation("a baseline taken while Flux was down still gates", "fail ReleaseFailed", func(c *cluster) {
		holder := c.lease(helm).Holder
		c.lease(helm).Holder = ""
		c.takeBaseline()
		c.lease(helm).Holder = holder
		c.fail("cart", "UpgradeFailed", "no")
	}),
	managedSituation("a tenant was pruned", "fail ObjectVanished @30s", func(c *cluster) {
		c.takeBaseline()
		c.removeObject("team-a")
		c.removeApp("api")
	}),
	managedSituation("its removal is allowed, with all that it held", "pass", func(c *cluster) {
		c.takeBaseline()
		c.want.Managed.Ignore = []string{"Kustomization/flux-system/apps"}
		for _, name := range []string{"apps", "shop", "cart", "retired", "apps-shop", "apps-cart"} {
			c.removeObject(name)
		}
	}),
	managedSituation("a list that failed makes nothing vanish", "unknown ReadFailed", func(c *cluster) {
		c.takeBaseline()
		c.denyListing(model.KindHelmRelease, model.Failed)
	}),
}

func managedStory(t *testing.T) *story { return &story{cluster: managedCluster(t), t: t} }

func TestARoutineReconcileOfWhatWasSeenToWorkIsNoWait(t *testing.T) {
	s := managedStory(t)
	s.object("shop").Reconciling = true
	s.after(0, "unknown ReconcilePending")
	s.object("shop").Reconciling, s.object("cart").Reconciling, s.object("apps").Ready.Status = false, true, "Unknown"
	s.after(time.Second, "pass")
	s.object("cart").Generation++
	s.after(time.Second, "unknown ReconcilePending")
}

func TestABriefReadingTakesOnlyWhatIsUnmetAndNeverPasses(t *testing.T) {
	s := managedStory(t)
	tenant := *s.object("team-a")
	s.fail("team-a", "BuildFailed", "no")
	out := s.after(0, "fail BuildFailed")
	if unmet := sets.New(out.Unmet()...); !unmet.Equal(sets.New(tenant.Ref, tenant.Source)) {
		t.Errorf("would read %v again", unmet)
	}

	s.Snapshot = new(*s.Snapshot)
	s.Brief, s.Objects = true, model.Objects{Partial: true, Listings: []model.Listing{{Of: tenant.Ref}}, Flux: []model.FluxObject{tenant}}
	if mended := s.after(time.Second, "unknown"); mended.Due == 0 || len(mended.Findings) != len(out.Findings) {
		t.Errorf("due at %s, with %d findings of %d", mended.Due, len(mended.Findings), len(out.Findings))
	}
}

func TestADependentThatHasYetToBeReconciledWaitsForTheFailure(t *testing.T) {
	c := managedCluster(t)
	c.takeOver(kustomize, time.Minute)
	c.fail("infra", "BuildFailed", "no").Written = c.ServerTime
	if waiting := c.judge().Causes[0].Consequences; len(waiting) != 1 || waiting[0].Subject != c.object("apps").Ref {
		t.Errorf("what waits for infra is %v, want apps", waiting)
	}
}

func TestACauseSaysWhatChangedAndWhereToLook(t *testing.T) {
	c := managedCluster(t)
	c.breakApp("web")
	c.takeBaseline()
	c.app("web").Current, c.Objects.Workloads[0].Pods.Value = true, nil
	c.release("v2.9.4", "v1.9.4", "v1.9.4", "v1.6.3", "v1.9.3")
	c.fail("infra", "BuildFailed", "variable not set")
	c.awaitDependency("apps")

	out := c.judge()
	root := out.Causes[0].Roots[0]
	if history := strings.Join(root.History, "\n"); !strings.Contains(history, "It worked before. Since then: Flux from v2.8.8 to v2.9.4") || !strings.Contains(history, "variable") {
		t.Errorf("the history is %q", history)
	}
	if want := "estate/infra of GitRepository flux-system"; root.Origin != want {
		t.Errorf("the origin is %q", root.Origin)
	}
	states := map[string]string{}
	for _, s := range out.Managed.Statuses(&out.Outcome) {
		states[s.Name] = fmt.Sprint(s.Before, " to ", s.State)
	}
	for name, want := range map[string]string{"infra": "working to failing", "apps": "working to waiting", "web": "broken to working", "retired": "suspended to suspended"} {
		if states[name] != want {
			t.Errorf("%s went from %s, want %s", name, states[name], want)
		}
	}
}
