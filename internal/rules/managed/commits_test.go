package managed_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func prune(c *situation.Cluster, ref model.Ref) {
	removeObject(c, ref.Name)
	removeApp(c, ref.Name)
	kept := []model.Entry{}
	for _, entry := range c.Object("apps").Entries() {
		if entry.Ref != ref {
			kept = append(kept, entry)
		}
	}
	c.Object("apps").Inventory = &kept
}

// removal is how a pruned object is judged, with a baseline and with --since alike.
func removal(name, want string, subject model.Ref, stillInTree bool, trailers ...string) (both []situation.Situation) {
	for way, before := range []func(*situation.Cluster){(*situation.Cluster).TakeBaseline, func(*situation.Cluster) {}} {
		both = append(both, situation.OfManaged(name+[]string{", by a baseline", ", by --since"}[way], want, func(c *situation.Cluster) {
			before(c)
			prune(c, subject)
			c.Merge(model.ObjectChange{Action: model.Delete, Subject: subject, StillInTree: stillInTree})
			c.Change.Trailers = trailers
		}))
	}
	return both
}

func TestCommitSituations(t *testing.T) {
	situation.Run(t, slices.Concat(
		removal("a commit retires a release", "pass", situation.CartRelease, false),
		removal("a release falls out of the build", "fail ObjectVanished @2s", situation.CartRelease, true),
		removal("a trailer says that is meant", "pass", situation.CartRelease, true, situation.CartRelease.String()),
		removal("a workload falls out of the build", "pass ~ObjectVanished", situation.WebApp, true),
		[]situation.Situation{
			situation.OfManaged("the commits change a workload that fails", "fail ImagePullFailed", func(c *situation.Cluster) {
				c.BreakApp("web")
				c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.WebApp})
			}),
			situation.OfManaged("the commits change its neighbour", "pass ~ImagePullFailed", func(c *situation.Cluster) {
				c.BreakApp("web")
				c.Merge(model.ObjectChange{Action: model.Update, Subject: model.KindDeployment.Ref("apps", "batch")})
			}),
			situation.OfManaged("the commits change a release whose workload fails", "fail ImagePullFailed", func(c *situation.Cluster) {
				c.BreakApp("cart")
				c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.CartRelease})
			}),
			situation.OfManaged("the commits leave a failing tenant alone", "pass ~BuildFailed", func(c *situation.Cluster) {
				c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.WebApp})
				c.Fail("team-a", "BuildFailed", "no")
			}),
			situation.OfManaged("the commits are sound, and Flux is down", "fail ScaledToZero @2s", func(c *situation.Cluster) {
				c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.WebApp})
				c.Deployment(situation.Helm).Replicas = 0
				c.RemovePod(situation.Helm)
			}),
		},
	))
}

// upgradeCart has a merge change a ConfigMap of the release cart, whose chart was rendered.
func upgradeCart(c *situation.Cluster) {
	c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.CartRelease}, model.ObjectChange{Action: model.Update, Subject: settings, By: situation.CartRelease})
	c.Change.Built = []model.Ref{situation.AppsLayer, situation.CartRelease}
}

// moveAgent has a merge leave the DaemonSet agent with no node.
func moveAgent(c *situation.Cluster, action model.Action, stopped ...model.Stop) {
	c.Merge(model.ObjectChange{Action: action, Subject: c.App("agent").Ref()})
	c.App("agent").Replicas, c.Stops = 0, map[string]model.Read[[]model.Stop]{c.App("agent").Namespace: model.ReadOf(stopped, nil)}
}

func TestReachSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("a chart's workload that the commits leave alone was broken", "pass ~ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("cart")
			upgradeCart(c)
		}),
		situation.OfManaged("the commits reach it", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("cart")
			upgradeCart(c)
			c.Change.Affected = []model.Ref{c.App("cart").Ref()}
		}),
		situation.OfManaged("something random in the chart gave it a new pod", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("cart")
			upgradeCart(c)
			c.AppPod("cart").Created = c.ServerTime
		}),
		situation.OfManaged("the upgrade fails on it", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.BreakApp("cart")
			upgradeCart(c)
			c.Fail("cart", "UpgradeFailed", "timeout")
		}),
		situation.OfManaged("a release with no inventory has yet to delete a workload", "pass", func(c *situation.Cluster) {
			c.Object("cart").Inventory = nil
			c.Merge(model.ObjectChange{Action: model.Delete, Subject: c.App("cart").Ref(), By: situation.CartRelease, StillInTree: true})
		}),

		situation.OfManaged("the commits take a DaemonSet off every node", "fail Unschedulable @30s", func(c *situation.Cluster) {
			moveAgent(c, model.Update, model.Stop{Pod: "agent-x2x9k", At: c.ServerTime})
		}),
		situation.OfManaged("its pods have yet to be stopped", "fail Unschedulable @30s", func(c *situation.Cluster) {
			moveAgent(c, model.Update)
			c.App("agent").Misscheduled = true
		}),
		situation.OfManaged("it had no node before either", "pass", func(c *situation.Cluster) {
			moveAgent(c, model.Update, model.Stop{Pod: "agent-x2x9k", At: c.ServerTime.Add(-time.Minute)})
		}),
		situation.OfManaged("it is new, and its nodes may be yet to come", "pass ~Unschedulable", func(c *situation.Cluster) { moveAgent(c, model.Create) }),
	})
}
