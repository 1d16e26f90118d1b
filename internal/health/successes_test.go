package health_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func TestAKustomizationThatIsNeverIdle(t *testing.T) {
	const pending = "unknown ReconcilePending"
	type reconcile struct{ ended, want string }
	for name, tc := range map[string]struct {
		checkingHealth bool
		reconciles     []reconcile
	}{
		"works after two successes": {false, []reconcile{{model.ReasonSucceeded, pending}, {model.ReasonSucceeded, "pass"}}},
		"starts again after a failure": {false, []reconcile{
			{model.ReasonSucceeded, pending}, {"PruneFailed", pending}, {model.ReasonSucceeded, pending}, {model.ReasonSucceeded, "pass"},
		}},
		"is not proven while its health checks run": {true, []reconcile{{model.ReasonSucceeded, pending}, {model.ReasonSucceeded, pending}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := situation.Managed(t)
			o := s.Object("team-a")
			o.Ready.Status, o.Reconciling, o.CheckingHealth = "Unknown", true, tc.checkingHealth
			for range 3 {
				s.After(time.Second, pending)
			}
			for _, r := range tc.reconciles {
				o.History = append(o.History, model.Reconcile{At: s.ServerTime, Status: r.ended, Revision: o.Revision})
				s.After(time.Second, r.want)
			}
		})
	}
}

func TestARootThatIsNeverIdle(t *testing.T) {
	s := situation.Healthy(t)
	s.Reconciling(0)
	s.Root.Value.Generation = 1
	for _, want := range []string{"unknown SyncPending", "unknown SyncPending", "pass"} {
		s.Root.Value.History = []model.Reconcile{{At: s.ServerTime, Status: model.ReasonSucceeded}}
		s.After(time.Second, want)
	}
}
