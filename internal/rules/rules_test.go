package rules_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

func TestAFailureStandsUntilItsCheckCanBeReadAgain(t *testing.T) {
	s := situation.Healthy(t)
	s.Deployment(situation.Helm).Replicas = 0
	s.After(0, "fail ScaledToZero")

	deployments := s.Flux.Owners
	situation.Spoil(&s.Flux.Owners, model.Failed)
	if s.After(time.Minute, "fail ScaledToZero ReadFailed").Done {
		t.Error("a cause settled without being seen again")
	}
	s.Flux.Owners = deployments
	s.Deployment(situation.Helm).Replicas = 1
	s.After(time.Second, "pass")

	situation.Spoil(&s.Flux.Pods, model.Failed)
	s.After(time.Second, "unknown ReadFailed")
}

func TestACuredFailureDoesNotStandBehindAnotherError(t *testing.T) {
	s := situation.Healthy(t)
	s.Remove(situation.Helm)
	s.After(0, "fail ControllerMissing")
	s.Snapshot = situation.Healthy(t).Snapshot
	situation.Spoil(&s.Root, model.Failed)
	s.Stop(situation.Helm, "ContainerCreating")
	s.After(time.Second, "fail RolloutIncomplete ReadFailed")
	s.Snapshot = situation.Healthy(t).Snapshot
	s.Answer(situation.Helm, model.Read[model.Answer]{Err: situation.Failure(model.Unreachable)})
	s.After(2*time.Second, "unknown ProbeUnreachable")
}

func TestACauseThatGoesAwayStartsSettlingAgain(t *testing.T) {
	s := situation.Healthy(t)
	s.Root.Value.Suspended = true
	s.After(0, "fail SyncSuspended")
	s.Root.Value.Suspended, s.Root.Value.Ready.Current = false, false
	s.After(time.Second, "unknown SyncPending")
	s.Root.Value.Suspended = true
	if out := s.After(2*time.Second, "fail SyncSuspended"); out.Done || out.Due != s.Elapsed+verdict.Quickly {
		t.Errorf("done: %v, due at %s", out.Done, out.Due)
	}
}

func TestABriefLookNeverPasses(t *testing.T) {
	s := situation.Healthy(t)
	s.Brief, s.Answers, s.Nodes = true, nil, nil
	if out := s.After(time.Second, "unknown"); out.Done || out.Due != time.Second || len(out.Needs) > 0 {
		t.Errorf("done: %v, due at %s, needs %+v", out.Done, out.Due, out.Needs)
	}
}

func TestAHealthyClusterNeedsNoLogsOrEvents(t *testing.T) {
	if needs := situation.Healthy(t).After(0, "pass").Needs; len(needs) > 0 {
		t.Errorf("needs %+v", needs)
	}
}

func TestRolloutsUnderWayAreNotListedBesideASettledCause(t *testing.T) {
	s := situation.Healthy(t)
	s.Crash(situation.Helm, 2, 0, "unknown flag: --x")
	s.Lease(situation.Notification).Holder = ""
	s.After(0, "fail BadArgument NoLeader")
	s.After(verdict.Quickly, "fail BadArgument")
}

func TestAdviceFitsTheFault(t *testing.T) {
	for want, bend := range map[string]func(*situation.Cluster){
		"The process itself says that it is not healthy": func(c *situation.Cluster) { c.Answer(situation.Helm, situation.Answered(500, "")) },
		"Restore the RoleBinding in flux-system": func(c *situation.Cluster) {
			c.Lease(situation.Helm).Holder = ""
			c.Log(situation.Helm, `leases.coordination.k8s.io "a" is forbidden: User "system:serviceaccount:flux-system:helm-controller" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "flux-system"`)
		},
		"Run a kustomize-controller for the shard shard1": func(c *situation.Cluster) {
			c.Flag(situation.Kustomize, "watch-label-selector", "!sharding.fluxcd.io/key")
			c.Lease(situation.Kustomize).Name += "-42da7484"
			c.Root.Value.Labels["sharding.fluxcd.io/key"] = "shard1"
		},
	} {
		c := situation.Healthy(t)
		bend(c)
		if advice := c.Judge().Causes[0].Roots[0].Advice; !strings.Contains(advice, want) {
			t.Errorf("got %q, want %q", advice, want)
		}
	}
}
