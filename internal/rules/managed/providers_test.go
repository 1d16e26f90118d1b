package managed_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
)

func dependOnNothing(c *situation.Cluster) {
	awaitDependency(c, "team-a").DependsOn = []model.Ref{model.KindKustomization.Ref("flux-system", "library")}
}

func TestProviderSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("a Kustomization depends on nothing", "fail ObjectMissing @30s", dependOnNothing),
		situation.OfManaged("another has yet to apply the commit", "fail ObjectMissing ReconcilePending", func(c *situation.Cluster) {
			dependOnNothing(c)
			fallBehind(c, c.Object("apps"))
		}),
		situation.OfManaged("another waits only for the first", "fail ObjectMissing @30s", func(c *situation.Cluster) {
			dependOnNothing(c)
			awaitDependency(c, "infra").DependsOn = []model.Ref{c.Object("team-a").Ref}
		}),
		situation.OfManaged("an operator has yet to make a Service's pods", "fail ObjectNotReady ServiceWithoutEndpoints", func(c *situation.Cluster) {
			c.Apply(certificate).Progress = model.InProgress
			c.Apply(model.KindService.Ref("apps", "web")).Selects = model.ReadOf(false, nil)
		}),
		situation.OfManaged("an old fault provides nothing", "fail ObjectMissing ~ImagePullFailed @30s", func(c *situation.Cluster) {
			c.BreakApp("web")
			c.TakeBaseline()
			dependOnNothing(c)
		}),
	})
}

func TestAnAbsenceSettlesOnlyAfterAQuietSpell(t *testing.T) {
	c := situation.Managed(t)
	dependOnNothing(c)
	c.Apply(certificate).Progress = model.InProgress
	c.After(0, "fail ObjectMissing ObjectNotReady")
	c.After(time.Minute, "fail ObjectMissing ObjectNotReady")
	c.Objects.Others[len(c.Objects.Others)-1].Progress = model.Current
	if c.After(timing.Retry-time.Second, "fail ObjectMissing").Done || !c.After(time.Second, "fail ObjectMissing").Done {
		t.Errorf("it should settle %s after the last provider", timing.Retry)
	}
}
