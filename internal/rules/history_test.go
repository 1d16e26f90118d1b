package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// story judges a cluster as a test changes it.
type story struct {
	*cluster
	t    *testing.T
	last Judgement
}

func newStory(t *testing.T) *story { return &story{cluster: healthy(t), t: t} }

func (s *story) after(d time.Duration, want string) Judgement {
	s.t.Helper()
	s.pass(d)
	out := s.step(s.last)
	s.last = out
	if got := summarise(out); got != want {
		s.t.Fatalf("at %s: got %q, want %q", s.Elapsed, got, want)
	}
	return out
}

func TestAFailureStandsUntilItsCheckCanBeReadAgain(t *testing.T) {
	s := newStory(t)
	s.deployment(helm).Replicas = 0
	s.after(0, "fail ScaledToZero")

	deployments := s.Flux.Owners
	spoil(&s.Flux.Owners, model.Failed)
	if s.after(time.Minute, "fail ScaledToZero ReadFailed").Done {
		t.Error("a cause settled without being seen again")
	}
	s.Flux.Owners = deployments
	s.deployment(helm).Replicas = 1
	s.after(time.Second, "pass")

	spoil(&s.Flux.Pods, model.Failed)
	s.after(time.Second, "unknown ReadFailed")
}

func TestACuredFailureDoesNotStandBehindAnotherError(t *testing.T) {
	s := newStory(t)
	s.remove(helm)
	s.after(0, "fail ControllerMissing")
	s.cluster = healthy(t)
	spoil(&s.Root, model.Failed)
	s.stop(helm, "ContainerCreating")
	s.after(time.Second, "fail RolloutIncomplete ReadFailed")
	s.cluster = healthy(t)
	s.answer(helm, model.Read[model.Answer]{Err: failure(model.Unreachable)})
	s.after(2*time.Second, "unknown ProbeUnreachable")
}

func TestAMissingAddonIsSoughtByImageOnce(t *testing.T) {
	s := newStory(t)
	s.want.Addons = []string{balancer}
	for _, searched := range []bool{false, true} {
		s.AddonsByImage = searched
		if slices.Contains(s.after(0, "fail ControllerMissing").Needs, model.Need{Topic: model.AddonWorkloads}) == searched {
			t.Errorf("searched: %v", searched)
		}
	}
}

func TestACauseThatGoesAwayStartsSettlingAgain(t *testing.T) {
	s := newStory(t)
	s.Root.Value.Suspended = true
	s.after(0, "fail SyncSuspended")
	s.Root.Value.Suspended, s.Root.Value.Ready.Current = false, false
	s.after(time.Second, "unknown SyncPending")
	s.Root.Value.Suspended = true
	if out := s.after(2*time.Second, "fail SyncSuspended"); out.Done || out.Due != s.Elapsed+verdict.Quickly {
		t.Errorf("done: %v, due at %s", out.Done, out.Due)
	}
}

func TestABriefLookNeverPasses(t *testing.T) {
	s := newStory(t)
	s.Brief, s.Answers, s.Nodes = true, nil, nil
	if out := s.after(time.Second, "unknown"); out.Done || out.Due != time.Second || len(out.Needs) > 0 {
		t.Errorf("done: %v, due at %s, needs %+v", out.Done, out.Due, out.Needs)
	}
}

func TestABriefLookAsksAgainForAProbeThatFailed(t *testing.T) {
	s := newStory(t)
	s.answer(helm, answered(500, ""))
	s.after(0, "fail ProbeFailing")
	s.Brief, s.Answers = true, nil
	if needs := s.after(time.Second, "fail ProbeFailing").Needs; !slices.Contains(needs, model.Need{Topic: model.LivenessOf, Object: s.deployment(helm).Ref()}) {
		t.Errorf("needs %+v", needs)
	}
}

func TestAHealthyClusterNeedsNoLogsOrEvents(t *testing.T) {
	if needs := newStory(t).after(0, "pass").Needs; len(needs) > 0 {
		t.Errorf("needs %+v", needs)
	}
}

func TestLeasesAreSeenToAdvanceWhenTheDateIsOff(t *testing.T) {
	for _, skew := range []time.Duration{10 * time.Minute, -10 * time.Minute} {
		for _, frozen := range []bool{false, true} {
			s := newStory(t)
			for _, lease := range s.leases() {
				lease.ReadAt = lease.ReadAt.Add(skew)
			}
			s.after(0, "unknown LeaseUnconfirmed")
			if frozen {
				s.silent = []string{s.lease(helm).Name}
				s.after(8*time.Second, "fail LeaseStale")
			} else {
				s.after(5*time.Second, "pass")
			}
		}
	}
}

func TestACrashKeepsItsCauseWhileItsLogIsGone(t *testing.T) {
	s := newStory(t)
	s.crash(helm, 2, 0, "unknown flag: --x")
	s.after(0, "fail BadArgument")
	clear(s.Logs)
	s.after(time.Second, "fail BadArgument")
}

func TestASyncFailureStandsWhileItIsRetried(t *testing.T) {
	s := newStory(t)
	s.failSync(s.Root.Value, "BuildFailed", "no such file")
	s.after(0, "fail SyncFailed")
	s.reconciling(0)
	s.after(time.Second, "fail SyncFailed")
	s.Root.Value.Ready.Status = "True"
	s.after(time.Second, "pass")
}

func TestGitRevertsTheExpectedVersion(t *testing.T) {
	s := newStory(t)
	s.want.Version = "v2.8.8"
	s.lease(helm).Holder = ""
	s.after(0, "fail NoLeader")
	s.lease(helm).Holder = s.pod(helm).Name + "_1"
	s.tag(helm, ":v1.5.3")
	s.deployment(helm).ImageWriters = []model.Writer{{Manager: kustomize}}
	s.after(time.Second, "fail GitBehindCluster")
}

func TestReconcileAsksTheSourceAndThenTheRoot(t *testing.T) {
	s := newStory(t)
	s.want.Reconcile = true
	root, source := s.Root.Value, s.Source.Value
	asks := func(want string, object *model.FluxObject) {
		t.Helper()
		if got := s.after(time.Second, want).RequestReconcile; (len(got) == 0) != (object == nil) || (object != nil && !slices.Equal(got, []model.Ref{object.Ref})) {
			t.Fatalf("at %s: asked %v", s.Elapsed, got)
		}
	}
	asks("unknown SyncPending", source)
	s.Requests.Source, source.Requested, source.Handled = model.ReadOf("ours", nil), "ours", "an earlier one"
	asks("unknown SyncPending", nil)
	source.Handled = "ours"
	asks("unknown SyncPending", root)
	s.Requests.Root, root.Requested, root.Handled = model.ReadOf("ours", nil), "a later one", "an earlier one"
	asks("unknown SyncPending", nil)
	root.Handled = "a later one"
	asks("pass", nil)

	// Those answers say nothing about a new leader.
	s.lease(kustomize).Acquired, root.Ready.Since = s.ServerTime, s.ServerTime
	asks("unknown SyncPending", source)
}

const (
	unproven       = "unknown StabilityUnproven"
	unstable       = "fail Unstable"
	stabilityWants = unproven + " " + unstable
)

func stableStory(t *testing.T) *story {
	s := newStory(t)
	s.want.StableFor = 30 * time.Second
	s.after(0, unproven)
	return s
}

func TestARoutineReconcileOrAFailedReadDoesNotBreakTheWindow(t *testing.T) {
	s := stableStory(t)
	s.reconciling(0)
	s.after(time.Second, "unknown SyncPending")
	s.Root.Value.Ready.Status = "True"
	pods := s.Flux.Pods
	spoil(&s.Flux.Pods, model.Failed)
	s.after(time.Second, "unknown ReadFailed")
	s.Flux.Pods = pods
	s.after(27*time.Second, unproven)
	s.after(time.Second, "pass")
}

func TestANewLeaderStartsTheWindowAgain(t *testing.T) {
	s := stableStory(t)
	s.lease(helm).Holder += "-new"
	s.after(20*time.Second, unstable)
	s.after(29*time.Second, unstable)
	s.after(time.Second, "pass")
}

func TestARestartInsideTheWindowFailsForGood(t *testing.T) {
	s := stableStory(t)
	s.restart(helm, 0, time.Hour)
	s.after(10*time.Second, "fail CrashLooping")
	s.after(time.Hour, "fail CrashLooping ~Restarted")
}

func TestAFrozenAPIServerIsNoFaultOfTheLeases(t *testing.T) {
	s := newStory(t)
	s.after(0, "pass")
	for _, lease := range s.leases() {
		s.silent, lease.ReadTook = append(s.silent, lease.Name), 6*time.Second
	}
	s.after(9*time.Second, "unknown LeaseUnconfirmed")

	for _, lease := range s.leases() {
		lease.Stamped, lease.ReadTook = lease.ReadAt, 0
	}
	s.silent = []string{s.lease(helm).Name}
	s.after(7*time.Second, "pass")
	s.after(7*time.Second, "fail LeaseStale")
}

func TestRolloutsUnderWayAreNotListedBesideASettledCause(t *testing.T) {
	s := newStory(t)
	s.crash(helm, 2, 0, "unknown flag: --x")
	s.lease(notification).Holder = ""
	s.after(0, "fail BadArgument NoLeader")
	s.after(verdict.Quickly, "fail BadArgument")
}

func TestAdviceSaysWhereTheSettingLives(t *testing.T) {
	for want, install := range map[string]func(*cluster){
		"in Git":           func(*cluster) {},
		"the Helm release": func(c *cluster) { c.label("app.kubernetes.io/managed-by", "Helm") },
		"the FluxInstance": func(c *cluster) { c.addOperator(t) },
	} {
		c := healthy(t)
		install(c)
		c.crash(helm, 2, 0, "unknown flag: --x")
		if f := c.judge().Causes[0].Roots[0]; !strings.Contains(f.Advice, want) || slices.Contains(f.Command, "edit") {
			t.Errorf("want %q, got %q and %v", want, f.Advice, f.Command)
		}
	}
}

func TestWhyAPodDoesNotLeadOutlastsALogThatCannotBeRead(t *testing.T) {
	s := newStory(t)
	s.lease(helm).Holder = ""
	s.log(helm, `leases is forbidden: User "system:serviceaccount:flux-system:helm-controller" cannot get`)
	s.after(0, "fail ControllerForbidden")

	s.Logs[model.ContainerKey(s.pod(helm), "manager")] = model.Read[model.Logs]{Err: failure(model.Unreachable)}
	if s.after(time.Minute, "fail ControllerForbidden").Done {
		t.Error("a cause settled without being seen again")
	}
	s.log(helm, "attempting to acquire leader lease")
	s.after(time.Second, "fail NoLeader")
}

func TestAdviceFitsTheFault(t *testing.T) {
	for want, bend := range map[string]func(*cluster){
		"The process itself says that it is not healthy": func(c *cluster) { c.answer(helm, answered(500, "")) },
		"Restore the RoleBinding in flux-system": func(c *cluster) {
			c.lease(helm).Holder = ""
			c.log(helm, `leases.coordination.k8s.io "a" is forbidden: User "system:serviceaccount:flux-system:helm-controller" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "flux-system"`)
		},
		"Run a kustomize-controller for the shard shard1": func(c *cluster) {
			c.flag(kustomize, "watch-label-selector", "!sharding.fluxcd.io/key")
			c.lease(kustomize).Name += "-42da7484"
			c.Root.Value.Labels["sharding.fluxcd.io/key"] = "shard1"
		},
	} {
		c := healthy(t)
		bend(c)
		if advice := c.judge().Causes[0].Roots[0].Advice; !strings.Contains(advice, want) {
			t.Errorf("got %q, want %q", advice, want)
		}
	}
}
