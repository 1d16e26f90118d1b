package managed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

// failRoot changes the root in both the places where a reading holds it.
func failRoot(c *situation.Cluster, reason, message string) {
	c.FailSync(c.Root.Value, reason, message)
	c.Fail("flux-system", reason, message)
}

func markDeleted(c *situation.Cluster, name string, ago time.Duration) {
	c.Object(name).Deleting, c.Object(name).DeletedAt = true, c.ServerTime.Add(-ago)
}

func awaitDependency(c *situation.Cluster, name string) *model.FluxObject {
	return c.Fail(name, model.ReasonDependencyNotReady, "dependency is not ready")
}

func removeObject(c *situation.Cluster, name string) {
	c.Objects.Flux = slices.DeleteFunc(c.Objects.Flux, func(o model.FluxObject) bool { return o.Name == name })
}

func removeApp(c *situation.Cluster, name string) {
	owners := &c.Objects.Workloads[0].Owners.Value
	*owners = slices.DeleteFunc(*owners, func(w model.Workload) bool { return w.Name == name })
}

// takeOver has a controller's process take its Lease some time ago, after every status was written.
func takeOver(c *situation.Cluster, name string, ago time.Duration) {
	c.Lease(name).Acquired, c.Root.Value.Ready.Since = c.ServerTime.Add(-ago), c.ServerTime
}

func TestObjectSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("everything works", "pass", func(*situation.Cluster) {}),
		situation.OfManaged("a status is an earlier process's", "unknown ReconcilePending", func(c *situation.Cluster) { takeOver(c, situation.Helm, time.Minute) }),
		situation.OfManaged("a source on lasting storage has no word to add", "pass", func(c *situation.Cluster) { takeOver(c, situation.Source, time.Minute) }),
		situation.OfManaged("but its leader is given time to object", "unknown ReconcilePending", func(c *situation.Cluster) {
			takeOver(c, situation.Source, 0)
			c.Object("shop").Reconciling = true
		}),
		situation.OfManaged("the reason is only in the log", "fail ReleaseFailed", func(c *situation.Cluster) {
			takeOver(c, situation.Helm, time.Minute)
			c.Log(situation.Helm, "Reconciler error: no such thing")
			c.Logs[model.ContainerKey(c.Pod(situation.Helm), "manager")].Value.Current.Lines[0].Object = "apps/shop"
			c.Object("cart").Written = c.ServerTime
		}),
		situation.OfManaged("no controller watches the releases", "fail NotWatched @2s", func(c *situation.Cluster) { c.Flag(situation.Helm, "watch-all-namespaces", "false") }),
		situation.OfManaged("the arguments refuse a reference", "fail ReferenceDenied @2s", func(c *situation.Cluster) { c.Flag(situation.Helm, "no-cross-namespace-refs", "true") }),
		situation.OfManaged("Flux itself is down", "fail ScaledToZero @2s", func(c *situation.Cluster) {
			c.Deployment(situation.Helm).Replicas = 0
			c.RemovePod(situation.Helm)
		}),
		situation.OfManaged("a controller is gone", "fail ControllerMissing @30s", func(c *situation.Cluster) { c.Remove(situation.Helm) }),
		situation.OfManaged("a variable is not set, and a dependent waits", "fail BuildFailed @2s", func(c *situation.Cluster) {
			c.Fail("infra", "BuildFailed", `variable not set (strict mode): "REGION"`)
			awaitDependency(c, "apps")
		}),
		situation.OfManaged("that failure is an earlier process's", "fail BuildFailed ReconcilePending", func(c *situation.Cluster) {
			c.Fail("infra", "BuildFailed", `variable not set (strict mode): "REGION"`)
			c.Pass(time.Minute)
			takeOver(c, situation.Kustomize, 0)
		}),
		situation.OfManaged("a field is immutable", "fail ApplyFailed @2s", func(c *situation.Cluster) {
			c.Fail("apps", "ReconciliationFailed", "Job/apps/migrate dry-run failed (Invalid)")
		}),
		situation.OfManaged("a version that was applied is gone", "fail APINotServed @2s", func(c *situation.Cluster) {
			c.Fail("apps", "ReconciliationFailed", "Widget/apps/basket dry-run failed: the server could not find the requested resource")
		}),
		situation.OfManaged("a new kind's CRD may be on its way", "fail APINotServed", func(c *situation.Cluster) {
			c.Fail("apps", "ReconciliationFailed", `Gadget/apps/a dry-run failed: no matches for kind "Gadget"`)
		}),
		situation.OfManaged("dependents are in their turn", "unknown ReconcilePending", func(c *situation.Cluster) { awaitDependency(c, "apps") }),
		situation.OfManaged("they wait for each other", "fail DependencyCycle @2s", func(c *situation.Cluster) {
			awaitDependency(c, "infra").DependsOn = []model.Ref{awaitDependency(c, "apps").Ref}
		}),
		situation.OfManaged("a dependency does not exist", "fail ObjectMissing @30s", func(c *situation.Cluster) {
			awaitDependency(c, "cart")
			removeObject(c, "shop")
		}),
		situation.OfManaged("green over a broken pod", "fail ImagePullFailed", func(c *situation.Cluster) { c.BreakApp("web") }),
		situation.OfManaged("a health check fails on that pod", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("gateway")
			c.Fail("infra", model.ReasonHealthCheckFailed, "timeout")
			awaitDependency(c, "apps")
		}),
		situation.OfManaged("a health check fails on something else", "fail WorkloadUnhealthy", func(c *situation.Cluster) { c.Fail("infra", model.ReasonHealthCheckFailed, "timeout") }),
		situation.OfManaged("an upgrade fails on its pod", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("shop")
			c.Fail("shop", "UpgradeFailed", "timeout")
			awaitDependency(c, "cart")
		}),
		situation.OfManaged("a release was rolled back", "fail ReleaseFailed @2s", func(c *situation.Cluster) { c.Fail("shop", "RollbackSucceeded", "rolled back").Stalled = true }),
		situation.OfManaged("a release without an inventory is known by its labels", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.Object("shop").Inventory = nil
			c.BreakApp("shop")
		}),
		situation.OfManaged("labels alone do not tie a workload to a Kustomization", "pass", func(c *situation.Cluster) {
			c.Object("team-a").Inventory = &[]model.Entry{}
			c.BreakApp("api")
		}),
		situation.OfManaged("green on a failing chart", "fail SyncFailed", func(c *situation.Cluster) { c.Fail("apps-shop", "InvalidChartReference", "no such chart") }),
		situation.OfManaged("behind its source", "unknown ReconcilePending", func(c *situation.Cluster) { c.Object("team-a").Revision = olderRevision }),
		situation.OfManaged("a workload was deleted", "fail ObjectMissing", func(c *situation.Cluster) { removeApp(c, "web") }),
		situation.OfManaged("a Job was cleaned up", "pass", func(c *situation.Cluster) { removeApp(c, "migrate") }),
		situation.OfManaged("the workloads are on another cluster", "pass", func(c *situation.Cluster) {
			c.Object("team-a").Remote = true
			removeApp(c, "api")
		}),
		situation.OfManaged("what is ignored takes its workloads along", "pass", func(c *situation.Cluster) {
			c.Want.Managed.Ignore = []string{"kustomization/team-*/*"}
			c.Fail("team-a", "BuildFailed", "no")
			c.BreakApp("api")
		}),
		situation.OfManaged("--only names a namespace with nothing in it", "unknown ExpectationUnverifiable @30s", func(c *situation.Cluster) { c.Want.Managed.Only = []string{"aps"} }),
		situation.OfManaged("a kind may not be read", "unknown AccessDenied @2s", func(c *situation.Cluster) { c.DenyListing(model.KindHelmRelease, model.Forbidden) }),

		situation.OfManaged("the root newly fails its health check", "fail WorkloadUnhealthy", func(c *situation.Cluster) {
			c.TakeBaseline()
			failRoot(c, model.ReasonHealthCheckFailed, "health check failed after 5.009s: timeout waiting for: [PersistentVolumeClaim/apps/ledger status: 'InProgress']")
		}),
		situation.OfManaged("it failed that check before", "pass ~WorkloadUnhealthy", func(c *situation.Cluster) {
			failRoot(c, model.ReasonHealthCheckFailed, "health check failed after 5.009s: timeout waiting for: [PersistentVolumeClaim/apps/ledger status: 'InProgress']")
			c.TakeBaseline()
		}),
		situation.OfManaged("a release is being uninstalled", "unknown ReconcilePending", func(c *situation.Cluster) { markDeleted(c, "cart", time.Second) }),
		situation.OfManaged("its deletion is stuck", "fail ObjectNotReady", func(c *situation.Cluster) { markDeleted(c, "cart", time.Minute) }),
		situation.OfManaged("its uninstall fails", "fail ReleaseFailed", func(c *situation.Cluster) {
			markDeleted(c, "cart", time.Second)
			c.Fail("cart", "UninstallFailed", "Helm uninstall failed for release apps/cart.v1 with chart app@1.0.0: context deadline exceeded").Written = c.ServerTime
		}),
		situation.OfManaged("one DNS outage is one cause", "fail DNSFailed", func(c *situation.Cluster) {
			const message = "failed to download archive: GET http://source-controller.flux-system.svc.cluster.local./a.tar.gz giving up after 10 attempt(s): " +
				"dial tcp: lookup source-controller.flux-system.svc.cluster.local.: i/o timeout"
			failRoot(c, "ArtifactFailed", message)
			c.Fail("team-a", "ArtifactFailed", message)
			c.Fail("cart", "ArtifactFailed", message)
		}),
		situation.OfManaged("one lost role is one cause", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			const message = `Namespace/apps dry-run failed (Forbidden): namespaces "apps" is forbidden: User "system:serviceaccount:flux-system:kustomize-controller" cannot patch resource "namespaces"`
			failRoot(c, "ReconciliationFailed", message)
			c.Fail("team-a", "ReconciliationFailed", message)
		}),
		situation.OfManaged("a baseline is taken over a fault", "pass ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.Objects.Identity, c.Want.Saving = model.ReadOf(model.ClusterID{}, nil), new(time.Minute)
		}),
		situation.OfManaged("but not over a failed read", "unknown ReadFailed", func(c *situation.Cluster) {
			c.DenyListing(model.KindHelmRelease, model.Failed)
			c.Objects.Identity, c.Want.Saving = model.ReadOf(model.ClusterID{}, nil), new(time.Duration)
		}),
		situation.OfManaged("nor where there is no Flux", "fail FluxNotFound @30s", func(c *situation.Cluster) {
			c.Remove("")
			c.Objects.Identity, c.Want.Saving = model.ReadOf(model.ClusterID{}, nil), new(time.Duration)
		}),
		situation.OfManaged("old breakage warns", "pass ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.TakeBaseline()
		}),
		situation.OfManaged("new breakage of the same kind fails", "fail ImagePullFailed ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.TakeBaseline()
			c.BreakApp("api")
		}),
		situation.OfManaged("old breakage comes to light after a restart", "pass ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("gateway")
			c.TakeBaseline()
			c.Fail("infra", model.ReasonHealthCheckFailed, "timeout")
			awaitDependency(c, "apps")
		}),
		situation.OfManaged("a new object waits for old breakage", "unknown ReconcilePending ~BuildFailed", func(c *situation.Cluster) {
			c.Fail("infra", "BuildFailed", "no")
			c.TakeBaseline()
			c.Objects.Before.Objects = slices.DeleteFunc(c.Objects.Before.Objects, func(o model.BaselineObject) bool { return o.Name == "apps" })
			awaitDependency(c, "apps")
		}),
		situation.OfManaged("an old fault that leaves a dependency Ready excuses nothing from a reconcile", "unknown ReconcilePending ~ObjectMissing", func(c *situation.Cluster) {
			c.Object("infra").Source.Name = "deleted"
			c.TakeBaseline()
			takeOver(c, situation.Kustomize, time.Minute)
			c.Object("infra").Written, c.Object("team-a").Written = c.ServerTime, c.ServerTime
		}),
		situation.OfManaged("what was merely busy at the baseline counts as working", "fail ReleaseFailed", func(c *situation.Cluster) {
			c.Object("cart").Reconciling = true
			c.TakeBaseline()
			c.Fail("cart", "InstallFailed", "no")
		}),
		situation.OfManaged("a baseline taken while Flux was down still gates", "fail ReleaseFailed", func(c *situation.Cluster) {
			holder := c.Lease(situation.Helm).Holder
			c.Lease(situation.Helm).Holder = ""
			c.TakeBaseline()
			c.Lease(situation.Helm).Holder = holder
			c.Fail("cart", "UpgradeFailed", "no")
		}),
		situation.OfManaged("a tenant was pruned", "fail ObjectVanished @30s", func(c *situation.Cluster) {
			c.TakeBaseline()
			removeObject(c, "team-a")
			removeApp(c, "api")
		}),
		situation.OfManaged("its removal is allowed, with all that it held", "pass", func(c *situation.Cluster) {
			c.TakeBaseline()
			c.Want.Managed.Ignore = []string{"Kustomization/flux-system/apps"}
			for _, name := range []string{"apps", "shop", "cart", "retired", "apps-shop", "apps-cart"} {
				removeObject(c, name)
			}
		}),
		situation.OfManaged("a list that failed makes nothing vanish", "unknown ReadFailed", func(c *situation.Cluster) {
			c.TakeBaseline()
			c.DenyListing(model.KindHelmRelease, model.Failed)
		}),
	})
}

func TestARoutineReconcileOfWhatWasSeenToWorkIsNoWait(t *testing.T) {
	s := situation.Managed(t)
	s.Object("shop").Reconciling = true
	s.After(0, "unknown ReconcilePending")
	s.Object("shop").Reconciling, s.Object("cart").Reconciling, s.Object("apps").Ready.Status = false, true, "Unknown"
	s.After(time.Second, "pass")
	s.Object("cart").Generation++
	s.After(time.Second, "unknown ReconcilePending")
}

func TestABriefReadingTakesOnlyWhatIsUnmetAndNeverPasses(t *testing.T) {
	s := situation.Managed(t)
	tenant := *s.Object("team-a")
	s.Fail("team-a", "BuildFailed", "no")
	out := s.After(0, "fail BuildFailed")
	if unmet := sets.New(out.Unmet()...); !unmet.Equal(sets.New(tenant.Ref, tenant.Source)) {
		t.Errorf("would read %v again", unmet)
	}

	s.Snapshot = new(*s.Snapshot)
	s.Brief, s.Objects = true, model.Objects{Partial: true, Listings: []model.Listing{{Of: tenant.Ref}}, Flux: []model.FluxObject{tenant}}
	if mended := s.After(time.Second, "unknown"); mended.Due == 0 || len(mended.Findings) != len(out.Findings) {
		t.Errorf("due at %s, with %d findings of %d", mended.Due, len(mended.Findings), len(out.Findings))
	}
}

func TestADependentThatHasYetToBeReconciledWaitsForTheFailure(t *testing.T) {
	c := situation.Managed(t)
	takeOver(c, situation.Kustomize, time.Minute)
	c.Fail("infra", "BuildFailed", "no").Written = c.ServerTime
	if waiting := c.Judge().Causes[0].Consequences; len(waiting) != 1 || waiting[0].Subject != c.Object("apps").Ref {
		t.Errorf("what waits for infra is %v, want apps", waiting)
	}
}

func TestACauseSaysWhatChangedAndWhereToLook(t *testing.T) {
	c := situation.Managed(t)
	c.BreakApp("web")
	c.TakeBaseline()
	c.App("web").Current, c.Objects.Workloads[0].Pods.Value = true, nil
	c.Release("v2.9.4", "v1.9.4", "v1.9.4", "v1.6.3", "v1.9.3")
	c.Fail("infra", "BuildFailed", "variable not set")
	awaitDependency(c, "apps")

	out := c.Judge()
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
