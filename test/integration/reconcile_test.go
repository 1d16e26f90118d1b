package integration

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// writes lists the plugin's writes as "METHOD resource".
func (p *plugin) writes() []string {
	var writes []string
	for _, request := range p.link.Requests(link.Writes) {
		writes = append(writes, request.Method+" "+request.Resource)
	}
	return writes
}

// answerRequests plays two idle controllers for a run with --reconcile.
func (c *cluster) answerRequests(running *process) {
	c.t.Helper()
	running.await("a request to the source", c.flux.Sync.SourceRequested)
	c.flux.Sync.Fetch(flux.FirstCommit)
	running.await("a request to the root", c.flux.Sync.RootRequested)
	c.flux.Sync.Apply()
}

func TestReconcileAsksTheSourceAndThenTheRoot(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	sync := c.flux.Sync
	// The answers to earlier requests must not count.
	sync.RequestSource()
	sync.RequestRoot()
	c.push(flux.FirstCommit)
	running := c.startVerify("--reconcile")

	running.await("a request to the source", sync.SourceRequested)
	running.expectStillWaiting()
	expectMentions(t, "the progress", running.stderr.String(), "SyncPending", flux.Source)
	expectEqual(t, "the root was asked before the source had answered", sync.RootRequested(), false)
	sync.Fetch(secondCommit)

	running.await("a request to the root", sync.RootRequested)
	running.expectStillWaiting()
	sync.Apply()

	v := running.verdict().expectPass()
	expectEqual(t, "applied revision", v.Sync.AppliedRevision, sync.Revision(secondCommit))
	expectEqual(t, "writes", c.writes(), []string{"PATCH gitrepositories", "PATCH kustomizations"})
	expectSameOnReplay(t, v)
}

func TestReconcileRefusesASuspendedRoot(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.flux.Sync.Suspend()

	c.verify("--reconcile").expectFail("SyncSuspended")

	expectEqual(t, "writes", c.writes(), nil)
}

func TestReconcileAcceptsTheAnswerToALaterRequest(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	sync := c.flux.Sync
	running := c.startVerify("--reconcile")

	running.await("a request to the source", sync.SourceRequested)
	sync.RequestSource()
	sync.Fetch(flux.FirstCommit)
	running.await("a request to the root", sync.RootRequested)
	sync.RequestRoot()
	sync.Apply()

	running.verdict().expectPass()
}

func TestReconcileRepeatsARequestThatFailed(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.link.SetRules(link.Rule{Match: link.Writes, Fault: link.Drop})
	running := c.startVerify("--reconcile")
	running.await("a failed write", func() bool { return len(c.link.Requests(link.Faulted)) > 0 })
	c.link.SetRules()

	c.answerRequests(running)

	running.verdict().expectPass()
}

func TestRefusedReconcileIsNotRepeated(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.link.SetRules(link.RefuseUpgrades(), link.Rule{Match: link.Writes, Fault: link.Forbid})
	running := c.startVerify("--reconcile", "--fail-fast=false")
	running.awaitProgress("AccessDenied")

	running.expectStillWaiting()

	expectEqual(t, "writes", c.writes(), []string{"PATCH gitrepositories"})
}
