package controller_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

const unproven = "unknown StabilityUnproven"

const unstable = "fail Unstable"

func stableStory(t *testing.T) *situation.Cluster {
	s := situation.Healthy(t)
	s.Want.StableFor = 30 * time.Second
	s.After(0, unproven)
	return s
}

func TestARoutineReconcileOrAFailedReadDoesNotBreakTheWindow(t *testing.T) {
	s := stableStory(t)
	s.Reconciling(0)
	s.After(time.Second, "unknown SyncPending")
	s.Root.Value.Ready.Status = "True"
	pods := s.Flux.Pods
	situation.Spoil(&s.Flux.Pods, model.Failed)
	s.After(time.Second, "unknown ReadFailed")
	s.Flux.Pods = pods
	s.After(27*time.Second, unproven)
	s.After(time.Second, "pass")
}

func TestANewLeaderStartsTheWindowAgain(t *testing.T) {
	s := stableStory(t)
	s.Lease(situation.Helm).Holder += "-new"
	s.After(20*time.Second, unstable)
	s.After(29*time.Second, unstable)
	s.After(time.Second, "pass")
}

func TestARestartInsideTheWindowFailsForGood(t *testing.T) {
	s := stableStory(t)
	s.Restart(situation.Helm, 0, time.Hour)
	s.After(10*time.Second, "fail CrashLooping")
	s.After(time.Hour, "fail CrashLooping ~Restarted")
}
