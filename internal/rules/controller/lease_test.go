package controller_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func TestLeasesAreSeenToAdvanceWhenTheDateIsOff(t *testing.T) {
	for _, skew := range []time.Duration{10 * time.Minute, -10 * time.Minute} {
		for _, frozen := range []bool{false, true} {
			s := situation.Healthy(t)
			for _, lease := range s.Leases() {
				lease.ReadAt = lease.ReadAt.Add(skew)
			}
			s.After(0, "unknown LeaseUnconfirmed")
			if frozen {
				s.Silent = []string{s.Lease(situation.Helm).Name}
				s.After(8*time.Second, "fail LeaseStale")
			} else {
				s.After(5*time.Second, "pass")
			}
		}
	}
}

func TestAFrozenAPIServerIsNoFaultOfTheLeases(t *testing.T) {
	s := situation.Healthy(t)
	s.After(0, "pass")
	for _, lease := range s.Leases() {
		s.Silent, lease.ReadTook = append(s.Silent, lease.Name), 6*time.Second
	}
	s.After(9*time.Second, "unknown LeaseUnconfirmed")

	for _, lease := range s.Leases() {
		lease.Stamped, lease.ReadTook = lease.ReadAt, 0
	}
	s.Silent = []string{s.Lease(situation.Helm).Name}
	s.After(7*time.Second, "pass")
	s.After(7*time.Second, "fail LeaseStale")
}

func TestWhyAPodDoesNotLeadOutlastsALogThatCannotBeRead(t *testing.T) {
	s := situation.Healthy(t)
	s.Lease(situation.Helm).Holder = ""
	s.Log(situation.Helm, `leases is forbidden: User "system:serviceaccount:flux-system:helm-controller" cannot get`)
	s.After(0, "fail ControllerForbidden")

	s.Logs[model.ContainerKey(s.Pod(situation.Helm), "manager")] = model.Read[model.Logs]{Err: situation.Failure(model.Unreachable)}
	if s.After(time.Minute, "fail ControllerForbidden").Done {
		t.Error("a cause settled without being seen again")
	}
	s.Log(situation.Helm, "attempting to acquire leader lease")
	s.After(time.Second, "fail NoLeader")
}

func TestLeaseSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("released", "fail NoLeader", func(c *situation.Cluster) { c.Lease(situation.Helm).Holder = "" }),
		situation.OfFlux("never created", "fail NoLeader", func(c *situation.Cluster) { c.Lease(situation.Helm).Name = "5b6ca942.fluxcd.io" }),
		situation.OfFlux("held by a deleted pod", "fail NoLeader", func(c *situation.Cluster) { c.Lease(situation.Helm).Holder = "helm-controller-7c9d5f6b8-x2x9k_1" }),
		situation.OfFlux("held by a process that was killed", "fail NoLeader", func(c *situation.Cluster) {
			c.Manager(situation.Helm).RunningSince = c.Lease(situation.Helm).Renewed.Add(time.Second)
		}),
		situation.OfFlux("taken just before the runtime noted the start", "pass", func(c *situation.Cluster) {
			c.Lease(situation.Helm).Acquired = c.Manager(situation.Helm).RunningSince.Add(-time.Millisecond)
		}),
		situation.OfFlux("held by a laptop", "fail LeaseHolderForeign", func(c *situation.Cluster) { c.Lease(situation.Helm).Holder = "laptop_1" }),
		situation.OfFlux("held by a shard", "fail LeaseHolderForeign", func(c *situation.Cluster) {
			c.Lease(situation.Helm).Holder = "helm-controller-shard1-7c9d5f6b8-x2x9k_1"
		}),
		situation.OfFlux("held by a terminating pod after the rollout", "fail LeaseHolderOutdated", func(c *situation.Cluster) {
			c.Outdate(situation.Helm)
			c.Pod(situation.Helm).Deleting = true
		}),
		situation.OfFlux("a rolling update of source-controller deadlocks", "fail LeaseHolderOutdated @2s", func(c *situation.Cluster) {
			added := c.Outdate(situation.Source)
			c.Pod(added).Ready, c.Manager(added).Ready = false, false
		}),
		situation.OfFlux("late", "unknown LeaseUnconfirmed", func(c *situation.Cluster) { c.Lease(situation.Helm).Stamped = c.ServerTime.Add(-9 * time.Second) }),
		situation.OfFlux("stale", "fail LeaseStale", func(c *situation.Cluster) {
			c.Silent = []string{c.Lease(situation.Helm).Name}
			c.Pass(15 * time.Second)
		}),
		situation.OfFlux("stale, and the log says why", "fail APIServerUnreachable", func(c *situation.Cluster) {
			c.Silent = []string{c.Lease(situation.Helm).Name}
			c.Pass(15 * time.Second)
			c.Log(situation.Helm, "Failed to update lease: context deadline exceeded")
		}),
		situation.OfFlux("sharded, with only the old Lease held", "fail NoLeader", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "watch-label-selector", "sharding.fluxcd.io/key=shard2")
		}),
		situation.OfFlux("sharded", "pass", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "watch-label-selector", "sharding.fluxcd.io/key=shard2")
			c.Lease(situation.Helm).Name += "-b5f72efd"
		}),
		situation.OfFlux("sharded by a variable from a ConfigMap", "pass", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "watch-label-selector", "key=$(SHARD)")
			c.Lease(situation.Helm).Name += "-12345678"
		}),
		situation.OfFlux("a pod with its own host name", "pass", func(c *situation.Cluster) {
			c.Pod(situation.Helm).Hostname, c.Lease(situation.Helm).Holder = "helm", "helm_1"
		}),
		situation.OfFlux("on the host network", "pass", func(c *situation.Cluster) {
			c.Pod(situation.Helm).HostNetwork, c.Lease(situation.Helm).Holder = true, "node-1.example.com_1"
		}),
		situation.OfFlux("on the host network of a machine with another name", "pass ~LeaseHolderUnverified", func(c *situation.Cluster) {
			c.Pod(situation.Helm).HostNetwork, c.Lease(situation.Helm).Holder = true, "ip-10-0-0-1_1"
		}),
		situation.OfFlux("election off", "pass", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "enable-leader-election", "false")
			c.Lease(situation.Helm).Holder = ""
		}),
		situation.OfFlux("election off, with two replicas", "fail SeveralLeaders @2s", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "enable-leader-election", "false")
			c.Deployment(situation.Helm).Replicas = 2
			c.AddPod(situation.Helm)
		}),
		situation.OfFlux("election off, in a rolling update", "fail LeaseHolderOutdated", func(c *situation.Cluster) {
			c.Flag(situation.Helm, "enable-leader-election", "false")
			c.Outdate(situation.Helm)
		}),
		situation.OfFlux("a standby source-controller", "pass", func(c *situation.Cluster) {
			c.Deployment(situation.Source).Replicas, c.Deployment(situation.Source).Current = 2, false
			standby := c.AddPod(situation.Source)
			c.Pod(standby).Ready, c.Manager(standby).Ready = false, false
		}),
	})
}
