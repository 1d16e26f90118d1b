package managed_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

// lackSecret has a merge give web a pod that needs a Secret, as its clone foresees.
func lackSecret(c *situation.Cluster) *model.Prediction {
	c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.WebApp})
	c.BreakApp("web")
	c.AppPod("web").Containers[0] = model.PodContainer{WaitingReason: "CreateContainerConfigError", WaitingMessage: `secret "web" not found`}
	c.Change.Foreseen = []model.Prediction{{Code: "PodConfigMissing", Subject: situation.WebApp, Missing: webSecret}}
	return &c.Change.Foreseen[0]
}

// pruneClaim has a merge delete a claim of an applier.
func pruneClaim(c *situation.Cluster, by model.Ref) {
	claim := model.KindClaim.Ref("apps", "ledger")
	c.Merge(model.ObjectChange{Action: model.Delete, Subject: claim, By: by})
	c.Change.Predictions = []model.Prediction{{Code: "DataPruned", Subject: claim}}
}

func TestForeseenSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("nothing in Git provides a Secret", "fail PodConfigMissing @2s", func(c *situation.Cluster) { lackSecret(c) }),
		situation.OfManaged("the change has yet to be delivered", "fail PodConfigMissing ReconcilePending", func(c *situation.Cluster) {
			lackSecret(c)
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("the cluster shows no fault", "pass", func(c *situation.Cluster) {
			lackSecret(c)
			c.StartPod("web", true, time.Minute)
			c.Objects.Workloads[0].Pods.Value = c.Objects.Workloads[0].Pods.Value[:1]
		}),
		situation.OfManaged("the pod is only starting", "fail RolloutIncomplete", func(c *situation.Cluster) {
			lackSecret(c)
			c.AppPod("web").Containers[0], c.App("web").RolledOut, c.App("web").StatusMessage = model.PodContainer{}, false, "Available: 0/1"
		}),
		situation.OfManaged("the pod waits for a node", "fail Unschedulable", func(c *situation.Cluster) {
			lackSecret(c)
			c.AppPod("web").Containers[0], c.AppPod("web").Unschedulable = model.PodContainer{}, "0/1 nodes are available"
		}),
		situation.OfManaged("both builds have the fault of what is only reached", "pass ~PodConfigMissing", func(c *situation.Cluster) {
			lackSecret(c).Old = true
			c.Change.Objects, c.Change.Affected = nil, []model.Ref{situation.WebApp}
		}),
		situation.OfManaged("both have it, and the workload was edited", "fail PodConfigMissing @2s", func(c *situation.Cluster) { lackSecret(c).Old = true }),
		situation.OfManaged("a new controller builds neither side", "fail BuildFailed @2s", func(c *situation.Cluster) {
			c.Merge(model.ObjectChange{Action: model.Update, Subject: model.KindDeployment.Ref("flux-system", "kustomize-controller")})
			infra := c.Fail("infra", "BuildFailed", "variable not set").Ref
			c.Change.Affected, c.Change.Foreseen = []model.Ref{infra}, []model.Prediction{{Code: "BuildFailed", Subject: infra, Old: true}}
		}),
		situation.OfManaged("nothing in Git provides a route's backend", "fail ServiceWithoutEndpoints @2s", func(c *situation.Cluster) {
			route, service := c.Apply(model.KindHTTPRoute.Ref("apps", "web")), model.KindService.Ref("apps", "web")
			route.Routing.Links = []model.Link{{To: service, Target: model.Read[*model.LinkTarget]{OK: true}}}
			c.Merge(model.ObjectChange{Action: model.Delete, Subject: service})
			c.Change.Affected, c.Change.Foreseen = []model.Ref{route.Ref}, []model.Prediction{{Code: "ObjectMissing", Subject: route.Ref, Missing: service}}
		}),
		situation.OfManaged("a release's chart is not there", "fail SyncFailed @2s", func(c *situation.Cluster) {
			c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.CartRelease})
			c.Fail("apps-cart", "ChartPullError", "chart pull error: failed to download chart for remote reference: example.com/charts/app:1.9.9: not found")
			c.Change.Foreseen = []model.Prediction{{Code: "SyncFailed", Subject: situation.CartRelease}}
		}),
		situation.OfManaged("a release goes on trying what is immutable", "fail ReleaseFailed @2s", func(c *situation.Cluster) {
			c.Merge(model.ObjectChange{Action: model.Update, Subject: situation.CartRelease})
			c.Fail("cart", "UpgradeFailed", `Helm upgrade failed: StatefulSet.apps "cart" is invalid: spec: Forbidden`)
			c.Change.Foreseen = []model.Prediction{{Code: "ApplyFailed", Subject: model.KindStatefulSet.Ref("apps", "cart"), Stops: situation.CartRelease}}
		}),
		situation.OfManaged("with no clone, its registry says so", "fail SyncFailed @30s", func(c *situation.Cluster) {
			c.Fail("apps-cart", "ChartPullError", "chart pull error: failed to download chart for remote reference: example.com/charts/app:1.9.9: not found")
		}),

		situation.OfManaged("a claim went with the merge", "fail DataPruned @1s", func(c *situation.Cluster) { pruneClaim(c, situation.AppsLayer) }),
		situation.OfManaged("its Kustomization has yet to take the merge", "fail DataPruned ReconcilePending", func(c *situation.Cluster) {
			pruneClaim(c, situation.AppsLayer)
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("its release has yet to get its new values", "fail DataPruned ReconcilePending", func(c *situation.Cluster) {
			pruneClaim(c, situation.CartRelease)
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("its Kustomization is suspended", "fail DataPruned NotDelivered @1s", func(c *situation.Cluster) {
			pruneClaim(c, situation.AppsLayer)
			fallBehind(c, c.Object("apps"))
			c.Object("apps").Suspended = true
		}),
	})
}
