package reads_test

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

func TestAccessSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("Deployments are denied", "unknown AccessDenied @2s", func(c *situation.Cluster) { situation.Spoil(&c.Flux.Owners, model.Forbidden) }),
		situation.OfFlux("credentials are rejected", "unknown AccessDenied @2s", func(c *situation.Cluster) { situation.Spoil(&c.Flux.Pods, model.Unauthorized) }),
		situation.OfFlux("one list keeps failing", "unknown ReadFailed", func(c *situation.Cluster) { situation.Spoil(&c.Flux.Leases, model.Failed) }),
		situation.OfFlux("nothing answers", "unknown ClusterUnreachable @30s", func(c *situation.Cluster) {
			situation.Spoil(&c.Kubernetes, model.Unreachable)
			situation.Spoil(&c.APIs, model.Unreachable)
			situation.Spoil(&c.Flux.Owners, model.Unreachable)
		}),
	})
}
