package rootsync_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

// appliedEarlier puts the expected revision in the root's history, at a time from when the present state was first applied.
func appliedEarlier(c *situation.Cluster, offset time.Duration) {
	root, first := c.Root.Value, c.ServerTime.Add(-time.Hour)
	c.Want.Revision, root.History[0].First = "0123456", first
	at := first.Add(offset)
	root.History = append(root.History, model.Reconcile{First: at, At: at, Status: model.ReasonSucceeded, Revision: "main@sha1:01234567"})
}

func TestRevisionSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("the expected revision", "pass", func(c *situation.Cluster) { c.Want.Revision = c.Root.Value.Revision }),
		situation.OfFlux("the commit behind an OCI artifact", "pass", func(c *situation.Cluster) {
			c.Want.Revision, c.Source.Value.OriginRevision = "0123456", "main@sha1:01234567"
		}),
		situation.OfFlux("the fix may be on its way while the root cannot be read", "fail ScaledToZero ReadFailed", func(c *situation.Cluster) {
			c.Want.Revision, c.Deployment(situation.Helm).Replicas = "0123456", 0
			situation.Spoil(&c.Root, model.Failed)
		}),
		situation.OfFlux("another revision", "fail RevisionMismatch", func(c *situation.Cluster) { c.Want.Revision = "0123456" }),
		situation.OfFlux("the expected revision was overtaken", "pass ~RevisionOvertaken", func(c *situation.Cluster) {
			c.Want.Revision = "0123456"
			c.Root.Value.History = append(c.Root.Value.History, model.Reconcile{Status: "ReconciliationSucceeded", Revision: "main@sha1:01234567"})
		}),
		situation.OfFlux("the expected revision failed and was overtaken", "fail RevisionMismatch", func(c *situation.Cluster) {
			c.Want.Revision = "0123456"
			c.Root.Value.History = append(c.Root.Value.History, model.Reconcile{Status: "ReconciliationFailed", Revision: "main@sha1:01234567"})
		}),
		situation.OfFlux("overtaken, or a rollback yet to land, under --strict", "fail RevisionOvertaken", func(c *situation.Cluster) {
			appliedEarlier(c, -time.Minute)
			c.Want.Strict = true
		}),
		situation.OfFlux("the expected revision was withdrawn", "fail RevisionMismatch", func(c *situation.Cluster) { appliedEarlier(c, time.Minute) }),
		situation.OfFlux("the clone shows that the applied commit contains it", "pass", func(c *situation.Cluster) {
			c.Want.Revision, c.Contains = "0123456", map[string]bool{c.Root.Value.Revision: true}
		}),
		situation.OfFlux("the clone lacks the applied commit", "unknown ExpectationUnverifiable", func(c *situation.Cluster) {
			c.Want.Revision, c.Want.HasRepo = "0123456", true
		}),
		situation.OfFlux("the clone shows that it does not, whatever history says", "fail RevisionMismatch", func(c *situation.Cluster) {
			appliedEarlier(c, -time.Minute)
			c.Contains = map[string]bool{c.Root.Value.Revision: false}
		}),
	})
}
