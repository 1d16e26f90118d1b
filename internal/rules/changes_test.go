package rules

import (
	"slices"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var (
	ledger     = model.KindClaim.Ref("apps", "ledger")
	webApp     = model.KindDeployment.Ref("apps", "web")
	appsLayer  = model.KindKustomization.Ref("flux-system", "apps")
	lostLedger = model.Prediction{Code: "DataPruned", Subject: ledger, RemovedWith: []model.Ref{appsLayer}}
)

func predicted(name, want string, change *model.Change, bends ...func(*cluster)) situation {
	return situation{"preflight of a clone: " + name, want, func(_ *testing.T, c *cluster) {
		c.want.Change, c.Change = &expect.Change{DryRun: expect.DryRunAuto, SkipFluxHealth: true}, change
		for _, bend := range bends {
			bend(c)
		}
	}}
}

func foreseen(predictions ...model.Prediction) *model.Change {
	return &model.Change{Predictions: predictions}
}

var predictionSituations = []situation{
	predicted("nothing is wrong", "pass", &model.Change{NotChecked: []string{"a chart"}}, func(c *cluster) { c.want.Strict = true }),
	predicted("the change was not worked out", "unknown ReadFailed", nil),
	predicted("a read is denied", "unknown AccessDenied @2s", &model.Change{Errors: []*model.Error{failure(model.Forbidden)}}),
	predicted("a claim is pruned", "fail DataPruned @1s", foreseen(lostLedger)),
	predicted("a pod needs that claim", "fail DataPruned @1s", foreseen(lostLedger, model.Prediction{Code: "PodConfigMissing", Subject: webApp, Missing: ledger})),
	predicted("a trailer allows it", "pass", &model.Change{Predictions: []model.Prediction{lostLedger}, Trailers: []string{"PersistentVolumeClaim/apps/*"}}),
	predicted("a trailer allows what takes it along", "pass", &model.Change{Predictions: []model.Prediction{lostLedger}, Trailers: []string{appsLayer.String()}}),
	predicted("a trailer excuses no other fault", "fail ApplyFailed @1s",
		&model.Change{Predictions: []model.Prediction{{Code: "ApplyFailed", Subject: webApp}}, Trailers: []string{webApp.String()}}),
	predicted("both builds have the fault", "pass ~BuildFailed", foreseen(model.Prediction{Code: "BuildFailed", Subject: appsLayer, Old: true})),
	predicted("a field is misspelt", "pass ~FieldIgnored", foreseen(model.Prediction{Code: "FieldIgnored", Subject: webApp})),
	predicted("a value is misspelt", "pass ~ValueIgnored", foreseen(model.Prediction{Code: "ValueIgnored", Subject: cartRelease})),
	predicted("a file is not listed", "pass ~FileNotUsed", foreseen(model.Prediction{Code: "FileNotUsed", Subject: appsLayer})),
	predicted("a build is over a limit", "unknown ExpectationUnverifiable @1s", foreseen(model.Prediction{Code: "ExpectationUnverifiable", Subject: appsLayer})),
	predicted("the change may mend a broken root", "pass", &model.Change{}, func(c *cluster) { c.failSync(c.Root.Value, "BuildFailed", "no") }),
}

// merge has a commit arrive that does one thing to an object of the Kustomization apps.
func (c *cluster) merge(change model.ObjectChange) {
	c.push(pushedRevision)
	change.By = appsLayer
	c.Change = &model.Change{Objects: []model.ObjectChange{change}, Touched: []model.Ref{appsLayer}}
	if c.want.Change = (&expect.Change{}); !c.want.HasBaseline {
		c.want.Change.Since = "0000000"
	}
}

func (c *cluster) prune(ref model.Ref) {
	c.removeObject(ref.Name)
	c.removeApp(ref.Name)
	kept := []model.Entry{}
	for _, entry := range c.object("apps").Entries() {
		if entry.Ref != ref {
			kept = append(kept, entry)
		}
	}
	c.object("apps").Inventory = &kept
}

// removal is how a pruned object is judged, with a baseline and with --since alike.
func removal(name, want string, subject model.Ref, stillInTree bool, trailers ...string) (both []situation) {
	for way, before := range []func(*cluster){(*cluster).takeBaseline, func(*cluster) {}} {
		both = append(both, managedSituation(name+[]string{", by a baseline", ", by --since"}[way], want, func(c *cluster) {
			before(c)
			c.prune(subject)
			c.merge(model.ObjectChange{Action: model.Delete, Subject: subject, StillInTree: stillInTree})
			c.Change.Trailers = trailers
		}))
	}
	return both
}

var cartRelease = model.KindHelmRelease.Ref("apps", "cart")

var commitSituations = slices.Concat(
	removal("a commit retires a release", "pass", cartRelease, false),
	removal("a release falls out of the build", "fail ObjectVanished @2s", cartRelease, true),
	removal("a trailer says that is meant", "pass", cartRelease, true, cartRelease.String()),
	removal("a workload falls out of the build", "pass ~ObjectVanished", webApp, true),
	[]situation{
		managedSituation("the commits change a workload that fails", "fail ImagePullFailed", func(c *cluster) {
			c.breakApp("web")
			c.merge(model.ObjectChange{Action: model.Update, Subject: webApp})
		}),
		managedSituation("the commits change its neighbour", "pass ~ImagePullFailed", func(c *cluster) {
			c.breakApp("web")
			c.merge(model.ObjectChange{Action: model.Update, Subject: model.KindDeployment.Ref("apps", "batch")})
		}),
		managedSituation("the commits change a release whose workload fails", "fail ImagePullFailed", func(c *cluster) {
			c.breakApp("cart")
			c.merge(model.ObjectChange{Action: model.Update, Subject: cartRelease})
		}),
		managedSituation("the commits leave a failing tenant alone", "pass ~BuildFailed", func(c *cluster) {
			c.merge(model.ObjectChange{Action: model.Update, Subject: webApp})
			c.fail("team-a", "BuildFailed", "no")
		}),
		managedSituation("the commits are sound, and Flux is down", "fail ScaledToZero @2s", func(c *cluster) {
			c.merge(model.ObjectChange{Action: model.Update, Subject: webApp})
			c.deployment(helm).Replicas = 0
			c.removePod(helm)
		}),
	},
)
