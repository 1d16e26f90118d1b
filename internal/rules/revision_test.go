package rules

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// appliedEarlier puts the expected revision in the root's history, at a time from when the present state was first applied.
func (c *cluster) appliedEarlier(offset time.Duration) {
	root, first := c.Root.Value, c.ServerTime.Add(-time.Hour)
	c.want.Revision, root.History[0].First = "0123456", first
	at := first.Add(offset)
	root.History = append(root.History, model.Reconcile{First: at, At: at, Status: model.ReasonSucceeded, Revision: "main@sha1:01234567"})
}

var revisionSituations = []situation{
	{"the expected revision", "pass", func(_ *testing.T, c *cluster) { c.want.Revision = c.Root.Value.Revision }},
	{"the commit behind an OCI artifact", "pass", func(_ *testing.T, c *cluster) {
		c.want.Revision, c.Source.Value.OriginRevision = "0123456", "main@sha1:01234567"
	}},
	{"the fix may be on its way while the root cannot be read", "fail ScaledToZero ReadFailed", func(_ *testing.T, c *cluster) {
		c.want.Revision, c.deployment(helm).Replicas = "0123456", 0
		spoil(&c.Root, model.Failed)
	}},
	{"another revision", "fail RevisionMismatch", func(_ *testing.T, c *cluster) { c.want.Revision = "0123456" }},
	{"the expected revision was overtaken", "pass ~RevisionOvertaken", func(_ *testing.T, c *cluster) {
		c.want.Revision = "0123456"
		c.Root.Value.History = append(c.Root.Value.History, model.Reconcile{Status: "ReconciliationSucceeded", Revision: "main@sha1:01234567"})
	}},
	{"the expected revision failed and was overtaken", "fail RevisionMismatch", func(_ *testing.T, c *cluster) {
		c.want.Revision = "0123456"
		c.Root.Value.History = append(c.Root.Value.History, model.Reconcile{Status: "ReconciliationFailed", Revision: "main@sha1:01234567"})
	}},
	{"overtaken, or a rollback yet to land, under --strict", "fail RevisionOvertaken", func(_ *testing.T, c *cluster) {
		c.appliedEarlier(-time.Minute)
		c.want.Strict = true
	}},
	{"the expected revision was withdrawn", "fail RevisionMismatch", func(_ *testing.T, c *cluster) { c.appliedEarlier(time.Minute) }},
	{"the clone shows that the applied commit contains it", "pass", func(_ *testing.T, c *cluster) {
		c.want.Revision, c.Contains = "0123456", map[string]bool{c.Root.Value.Revision: true}
	}},
	{"the clone lacks the applied commit", "unknown ExpectationUnverifiable", func(_ *testing.T, c *cluster) {
		c.want.Revision, c.want.HasRepo = "0123456", true
	}},
	{"the clone shows that it does not, whatever history says", "fail RevisionMismatch", func(_ *testing.T, c *cluster) {
		c.appliedEarlier(-time.Minute)
		c.Contains = map[string]bool{c.Root.Value.Revision: false}
	}},
}
