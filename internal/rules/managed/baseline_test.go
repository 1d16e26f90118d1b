package managed_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

// takeOldBaseline notes what version 1 did.
func takeOldBaseline(c *situation.Cluster) {
	c.TakeBaseline()
	before := c.Objects.Before
	before.NotesFaults = false
	before.Objects = slices.DeleteFunc(before.Objects, func(o model.BaselineObject) bool { return !model.KindOf(o.Ref).Required })
	for i, o := range before.Objects {
		before.Objects[i] = model.BaselineObject{Ref: o.Ref, State: o.State, Parent: o.Parent, Revision: o.Revision}
	}
}

// rename gives the tenant's Kustomization another name, with the same inventory.
func rename(c *situation.Cluster, name string) {
	c.Object(name).Name += "-new"
}

const renderFailure = `Helm upgrade failed for release apps/shop with chart app@1.0.0: template: app/templates/deployment.yaml:9:20: executing "app/templates/deployment.yaml" at <.Values.a.b>: nil pointer evaluating interface {}.b`

func TestBaselineSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("another fault in what was broken", "fail Unschedulable", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.TakeBaseline()
			c.AppPod("web").Unschedulable, c.AppPod("web").Containers[0].WaitingReason = "0/1 nodes are available", ""
		}),
		situation.OfManaged("the same fault under a new template", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.TakeBaseline()
			c.App("web").Revision, c.AppPod("web").Revision = "2", "2"
		}),
		situation.OfManaged("an old crash is now seen to be for want of memory", "pass ~OutOfMemory", func(c *situation.Cluster) {
			exit := c.CrashApp("web")
			c.TakeBaseline()
			exit.Reason = "OOMKilled"
		}),
		situation.OfManaged("a release newly fails to render over its old pod's fault", "fail ReleaseFailed ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("shop")
			c.TakeBaseline()
			c.Fail("shop", "UpgradeFailed", renderFailure)
		}),
		situation.OfManaged("a health check newly fails on something else than the old fault", "fail WorkloadUnhealthy ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("gateway")
			c.TakeBaseline()
			c.Fail("infra", model.ReasonHealthCheckFailed, "health check failed after 30s: timeout waiting for: [Deployment/infra/gateway status: 'InProgress', Ingress/infra/a status: 'InProgress']")
		}),
		situation.OfManaged("a baseline waits for a fault that may mend", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.Objects.Identity, c.Want.Saving, c.Want.AwaitsRecovery = model.ReadOf(model.ClusterID{}, nil), new(time.Minute), true
		}),
		situation.OfManaged("but not for one that cannot", "pass ~BuildFailed", func(c *situation.Cluster) {
			c.Fail("team-a", "BuildFailed", "kustomize build failed: accumulating resources")
			c.Objects.Identity, c.Want.Saving, c.Want.AwaitsRecovery = model.ReadOf(model.ClusterID{}, nil), new(time.Minute), true
		}),
		situation.OfManaged("the baseline was taken at the expected revision", "unknown ExpectationUnverifiable ~ImagePullFailed @2s", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.TakeBaseline()
			c.Want.Revision = c.Root.Value.Revision
		}),
		situation.OfManaged("version 1 excuses any fault of what was broken", "pass ~ApplyFailed", func(c *situation.Cluster) {
			c.Fail("team-a", "BuildFailed", "no")
			takeOldBaseline(c)
			c.Fail("team-a", "ReconciliationFailed", "no")
		}),
		situation.OfManaged("version 1 could not hold a custom resource", "pass ~ObjectNotReady", func(c *situation.Cluster) {
			takeOldBaseline(c)
			c.Apply(certificate).Progress = model.InProgress
		}),
		situation.OfManaged("a Kustomization was renamed", "pass", func(c *situation.Cluster) {
			c.TakeBaseline()
			rename(c, "team-a")
		}),
		situation.OfManaged("the rename pruned its app, which was made again", "fail ObjectVanished @30s", func(c *situation.Cluster) {
			c.TakeBaseline()
			rename(c, "team-a")
			c.App("api").UID = "another"
		}),
		situation.OfManaged("a ResourceSet has closed a preview", "pass", func(c *situation.Cluster) {
			previews := model.FluxObject{
				Ref: model.KindResourceSet.Ref("team-a", "previews"), Ready: model.Condition{Status: model.True, Current: true},
				Inventory: &[]model.Entry{{Ref: c.Object("team-a").Ref}},
			}
			c.Objects.Flux = append(c.Objects.Flux, previews)
			c.TakeBaseline()
			c.Object("previews").Inventory = &[]model.Entry{}
			removeObject(c, "team-a")
			removeApp(c, "api")
		}),
	})
}

func TestHistoryNamesChangedArguments(t *testing.T) {
	c := situation.Managed(t)
	c.TakeBaseline()
	c.Objects.Before.Arguments[situation.Kustomize] = maps.Clone(c.Objects.Before.Arguments[situation.Kustomize])
	c.Flag(situation.Kustomize, "default-service-account", "")
	c.Fail("team-a", "ReconciliationFailed", `Deployment/team-a/api dry-run failed (Forbidden): deployments.apps "api" is forbidden: User "system:serviceaccount:team-a:default" cannot patch resource "deployments"`)
	root := c.Judge().Causes[0].Roots[0]
	if !strings.Contains(root.History[0], "kustomize-controller gained --default-service-account") {
		t.Errorf("the history is %q", root.History)
	}
	if !strings.Contains(root.Advice, "team-a/default, which kustomize-controller's --default-service-account chose") {
		t.Errorf("the advice is %q", root.Advice)
	}
}

func TestARolledBackReleaseKeepsThePodsCause(t *testing.T) {
	s := situation.Managed(t)
	s.BreakApp("shop")
	s.Object("shop").Ready = model.Condition{Status: "Unknown", Message: "Running 'upgrade' action with timeout of 15s", Current: true, Since: s.ServerTime}
	s.After(0, "fail ImagePullFailed")
	s.App("shop").Current, s.Objects.Workloads[0].Pods.Value = true, nil
	s.Fail("shop", "RollbackSucceeded", "Helm rollback to previous release apps/shop.v1 with chart app@1.0.0 succeeded")
	if evidence := s.After(time.Second, "fail ReleaseFailed").Causes[0].Roots[0].Evidence; !strings.Contains(strings.Join(evidence, " "), "Deployment/apps/shop had ImagePullFailed") {
		t.Errorf("the evidence is %q", evidence)
	}
}
