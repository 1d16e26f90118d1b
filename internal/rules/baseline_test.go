package rules

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// takeOldBaseline notes what version 1 did.
func (c *cluster) takeOldBaseline() {
	c.takeBaseline()
	before := c.Objects.Before
	before.NotesFaults = false
	before.Objects = slices.DeleteFunc(before.Objects, func(o model.BaselineObject) bool { return !model.KindOf(o.Ref).Required })
	for i, o := range before.Objects {
		before.Objects[i] = model.BaselineObject{Ref: o.Ref, State: o.State, Parent: o.Parent, Revision: o.Revision}
	}
}

func (c *cluster) appPod(name string) *model.Pod {
	pods := c.Objects.Workloads[0].Pods.Value
	return &pods[slices.IndexFunc(pods, func(p model.Pod) bool { return p.Name == name+"-1" })]
}

// rename gives the tenant's Kustomization another name, with the same inventory.
func (c *cluster) rename(name string) {
	c.object(name).Name += "-new"
}

const renderFailure = `Helm upgrade failed for release apps/shop with chart app@1.0.0: template: app/templates/deployment.yaml:9:20: executing "app/templates/deployment.yaml" at <.Values.a.b>: nil pointer evaluating interface {}.b`

var baselineSituations = []situation{
	managedSituation("another fault in what was broken", "fail Unschedulable", func(c *cluster) {
		c.breakApp("web")
		c.takeBaseline()
		c.appPod("web").Unschedulable, c.appPod("web").Containers[0].WaitingReason = "0/1 nodes are available", ""
	}),
	managedSituation("the same fault under a new template", "fail ImagePullFailed", func(c *cluster) {
		c.breakApp("web")
		c.takeBaseline()
		c.app("web").Revision, c.appPod("web").Revision = "2", "2"
	}),
	managedSituation("an old crash is now seen to be for want of memory", "pass ~OutOfMemory", func(c *cluster) {
		exit := c.crashApp("web")
		c.takeBaseline()
		exit.Reason = "OOMKilled"
	}),
	managedSituation("a release newly fails to render over its old pod's fault", "fail ReleaseFailed ~ImagePullFailed", func(c *cluster) {
		c.breakApp("shop")
		c.takeBaseline()
		c.fail("shop", "UpgradeFailed", renderFailure)
	}),
	managedSituation("a health check newly fails on something else than the old fault", "fail WorkloadUnhealthy ~ImagePullFailed", func(c *cluster) {
		c.breakApp("gateway")
		c.takeBaseline()
		c.fail("infra", model.ReasonHealthCheckFailed, "health check failed after 30s: timeout waiting for: [Deployment/infra/gateway status: 'InProgress', Ingress/infra/a status: 'InProgress']")
	}),
	managedSituation("a baseline waits for a fault that may mend", "fail ImagePullFailed", func(c *cluster) {
		c.breakApp("web")
		c.Objects.Identity, c.want.Saving, c.want.AwaitsRecovery = model.ReadOf(model.ClusterID{}, nil), new(time.Minute), true
	}),
	managedSituation("but not for one that cannot", "pass ~BuildFailed", func(c *cluster) {
		c.fail("team-a", "BuildFailed", "kustomize build failed: accumulating resources")
		c.Objects.Identity, c.want.Saving, c.want.AwaitsRecovery = model.ReadOf(model.ClusterID{}, nil), new(time.Minute), true
	}),
	managedSituation("the baseline was taken at the expected revision", "unknown ExpectationUnverifiable ~ImagePullFailed @2s", func(c *cluster) {
		c.breakApp("web")
		c.takeBaseline()
		c.want.Revision = c.Root.Value.Revision
	}),
	managedSituation("version 1 excuses any fault of what was broken", "pass ~ApplyFailed", func(c *cluster) {
		c.fail("team-a", "BuildFailed", "no")
		c.takeOldBaseline()
		c.fail("team-a", "ReconciliationFailed", "no")
	}),
	managedSituation("version 1 could not hold a custom resource", "pass ~ObjectNotReady", func(c *cluster) {
		c.takeOldBaseline()
		c.apply(certificate).Progress = model.InProgress
	}),
	managedSituation("a Kustomization was renamed", "pass", func(c *cluster) {
		c.takeBaseline()
		c.rename("team-a")
	}),
	managedSituation("the rename pruned its app, which was made again", "fail ObjectVanished @30s", func(c *cluster) {
		c.takeBaseline()
		c.rename("team-a")
		c.app("api").UID = "another"
	}),
	managedSituation("a ResourceSet has closed a preview", "pass", func(c *cluster) {
		previews := model.FluxObject{
			Ref: model.KindResourceSet.Ref("team-a", "previews"), Ready: model.Condition{Status: model.True, Current: true},
			Inventory: &[]model.Entry{{Ref: c.object("team-a").Ref}},
		}
		c.Objects.Flux = append(c.Objects.Flux, previews)
		c.takeBaseline()
		c.object("previews").Inventory = &[]model.Entry{}
		c.removeObject("team-a")
		c.removeApp("api")
	}),
}

func TestHistoryNamesChangedArguments(t *testing.T) {
	c := managedCluster(t)
	c.takeBaseline()
	c.Objects.Before.Arguments[kustomize] = maps.Clone(c.Objects.Before.Arguments[kustomize])
	c.flag(kustomize, "default-service-account", "")
	c.fail("team-a", "ReconciliationFailed", `Deployment/team-a/api dry-run failed (Forbidden): deployments.apps "api" is forbidden: User "system:serviceaccount:team-a:default" cannot patch resource "deployments"`)
	root := c.judge().Causes[0].Roots[0]
	if !strings.Contains(root.History[0], "kustomize-controller gained --default-service-account") {
		t.Errorf("the history is %q", root.History)
	}
	if !strings.Contains(root.Advice, "team-a/default, which kustomize-controller's --default-service-account chose") {
		t.Errorf("the advice is %q", root.Advice)
	}
}

func TestARolledBackReleaseKeepsThePodsCause(t *testing.T) {
	s := managedStory(t)
	s.breakApp("shop")
	s.object("shop").Ready = model.Condition{Status: "Unknown", Message: "Running 'upgrade' action with timeout of 15s", Current: true, Since: s.ServerTime}
	s.after(0, "fail ImagePullFailed")
	s.app("shop").Current, s.Objects.Workloads[0].Pods.Value = true, nil
	s.fail("shop", "RollbackSucceeded", "Helm rollback to previous release apps/shop.v1 with chart app@1.0.0 succeeded")
	if evidence := s.after(time.Second, "fail ReleaseFailed").Causes[0].Roots[0].Evidence; !strings.Contains(strings.Join(evidence, " "), "Deployment/apps/shop had ImagePullFailed") {
		t.Errorf("the evidence is %q", evidence)
	}
}
