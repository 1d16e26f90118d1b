package integration

import (
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
)

const (
	secondCommit = "7df2d57aefe84de713e41e17068648a130479676"
	thirdCommit  = "7a2c09a8ed59ff64c94beb2cc1aef2dd6d216fd5"
)

// push takes a commit through the root sync.
func (c *cluster) push(commit string) {
	c.flux.Sync.Fetch(commit)
	c.flux.Sync.Apply()
}

func TestUpgradePassesOnlyAtItsEnd(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, flux.Options{Release: "v2.8.3"}, 0)
	running := c.startVerify("--expect-version=v2.8.8")
	running.expectStillWaiting() // the old version is wholly healthy

	c.push(secondCommit)
	running.expectStillWaiting() // the root is Ready at the new commit, and no new pod runs

	c.flux.RollOut("v2.8.8")
	running.expectStillWaiting() // the root's status is the word of the old controllers

	c.flux.Workload(flux.Helm).Resign()
	c.push(secondCommit)
	running.expectStillWaiting() // every Deployment is done, and one Lease is empty

	c.flux.Workload(flux.Helm).Lead()
	v := running.verdict().expectPass()
	expectEqual(t, "version", v.Flux.Version, "v2.8.8")
	expectEqual(t, "leaders", v.leaders(), c.leaders())
}

func TestNoFixCanArriveWithoutSourceController(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.flux.Workload(flux.Source).Scale(0)

	v := c.verify("--expect-revision=" + secondCommit)

	v.expectFail("ScaledToZero").mentions("revert")
	expectEqual(t, "endedBy", v.EndedBy, "settled")
}

func TestExpectRevision(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.failsWith("RevisionMismatch", "--expect-revision="+secondCommit)

	running := c.startVerify("--expect-revision=" + secondCommit[:7])
	c.flux.Sync.Fetch(secondCommit)
	running.expectStillWaiting() // fetched is not applied
	c.flux.Sync.Apply()
	running.verdict().expectPass()

	c.push(thirdCommit)
	c.verify("--expect-revision=" + c.flux.Sync.Revision(secondCommit)).expectPass("RevisionOvertaken")
}

func TestRevisionThatFailedToApplyDoesNotCount(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.flux.Sync.Fetch(secondCommit)
	c.flux.Sync.FailApply("ReconciliationFailed", "dry-run failed")
	c.push(thirdCommit)

	c.failsWith("RevisionMismatch", "--expect-revision="+secondCommit)
}

func TestStableFor(t *testing.T) {
	t.Parallel()

	t.Run("passes when nothing changes", func(t *testing.T) {
		t.Parallel()
		running := healthyCluster(t).startVerify("--stable-for=3s")

		v := running.verdict().expectPass()

		if v.DurationSeconds < 3 {
			t.Errorf("passed after %v s", v.DurationSeconds)
		}
	})
	t.Run("starts again on a change of leader", func(t *testing.T) {
		t.Parallel()
		c := healthyCluster(t)
		running := c.startVerify("--stable-for=1h", "--timeout=2h")
		running.awaitProgress("StabilityUnproven")

		c.flux.Workload(flux.Helm).Lead()

		running.awaitProgress("Unstable")
	})
}

func TestGitIsAboutToUndoTheVersion(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, flux.Options{Release: "v2.8.3"}, 0)
	c.flux.RollOutByHand("v2.8.8")

	c.failsWith("GitBehindCluster", "--expect-version=v2.8.8")
}
