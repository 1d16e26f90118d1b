package changes_test

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

var ledger = model.KindClaim.Ref("apps", "ledger")

var lostLedger = model.Prediction{Code: "DataPruned", Subject: ledger, RemovedWith: []model.Ref{situation.AppsLayer}}

func predicted(name, want string, change *model.Change, bends ...func(*situation.Cluster)) situation.Situation {
	return situation.OfFlux(name, want, func(c *situation.Cluster) {
		c.Want.Change, c.Change = &expect.Change{DryRun: expect.DryRunAuto, SkipFluxHealth: true}, change
		for _, bend := range bends {
			bend(c)
		}
	})
}

func foreseen(predictions ...model.Prediction) *model.Change {
	return &model.Change{Predictions: predictions}
}

func TestPredictionSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		predicted("nothing is wrong", "pass", &model.Change{NotChecked: []string{"a chart"}}, func(c *situation.Cluster) { c.Want.Strict = true }),
		predicted("the change was not worked out", "unknown ReadFailed", nil),
		predicted("a read is denied", "unknown AccessDenied @2s", &model.Change{Errors: []*model.Error{situation.Failure(model.Forbidden)}}),
		predicted("a claim is pruned", "fail DataPruned @1s", foreseen(lostLedger)),
		predicted("a pod needs that claim", "fail DataPruned @1s", foreseen(lostLedger, model.Prediction{Code: "PodConfigMissing", Subject: situation.WebApp, Missing: ledger})),
		predicted("a trailer allows it", "pass", &model.Change{Predictions: []model.Prediction{lostLedger}, Trailers: []string{"PersistentVolumeClaim/apps/*"}}),
		predicted("a trailer allows what takes it along", "pass", &model.Change{Predictions: []model.Prediction{lostLedger}, Trailers: []string{situation.AppsLayer.String()}}),
		predicted("a trailer excuses no other fault", "fail ApplyFailed @1s",
			&model.Change{Predictions: []model.Prediction{{Code: "ApplyFailed", Subject: situation.WebApp}}, Trailers: []string{situation.WebApp.String()}}),
		predicted("both builds have the fault", "pass ~BuildFailed", foreseen(model.Prediction{Code: "BuildFailed", Subject: situation.AppsLayer, Old: true})),
		predicted("a field is misspelt", "pass ~FieldIgnored", foreseen(model.Prediction{Code: "FieldIgnored", Subject: situation.WebApp})),
		predicted("a value is misspelt", "pass ~ValueIgnored", foreseen(model.Prediction{Code: "ValueIgnored", Subject: situation.CartRelease})),
		predicted("a Secret is decrypted", "fail SecretExposed @1s", foreseen(model.Prediction{Code: "SecretExposed", Subject: situation.CartRelease})),
		predicted("a file is not listed", "pass ~FileNotUsed", foreseen(model.Prediction{Code: "FileNotUsed", Subject: situation.AppsLayer})),
		predicted("a build is over a limit", "unknown ExpectationUnverifiable @1s", foreseen(model.Prediction{Code: "ExpectationUnverifiable", Subject: situation.AppsLayer})),
		predicted("the change may mend a broken root", "pass", &model.Change{}, func(c *situation.Cluster) { c.FailSync(c.Root.Value, "BuildFailed", "no") }),
	})
}
