package rules

import (
	"testing"
	"time"
)

var leaseSituations = []situation{
	{"released", "fail NoLeader", func(_ *testing.T, c *cluster) { c.lease(helm).Holder = "" }},
	{"never created", "fail NoLeader", func(_ *testing.T, c *cluster) { c.lease(helm).Name = "5b6ca942.fluxcd.io" }},
	{"held by a deleted pod", "fail NoLeader", func(_ *testing.T, c *cluster) { c.lease(helm).Holder = "helm-controller-7c9d5f6b8-x2x9k_1" }},
	{"held by a process that was killed", "fail NoLeader", func(_ *testing.T, c *cluster) { c.manager(helm).RunningSince = c.lease(helm).Renewed.Add(time.Second) }},
	{"taken just before the runtime noted the start", "pass", func(_ *testing.T, c *cluster) {
		c.lease(helm).Acquired = c.manager(helm).RunningSince.Add(-time.Millisecond)
	}},
	{"held by a laptop", "fail LeaseHolderForeign", func(_ *testing.T, c *cluster) { c.lease(helm).Holder = "laptop_1" }},
	{"held by a shard", "fail LeaseHolderForeign", func(_ *testing.T, c *cluster) { c.lease(helm).Holder = "helm-controller-shard1-7c9d5f6b8-x2x9k_1" }},
	{"held by a terminating pod after the rollout", "fail LeaseHolderOutdated", func(_ *testing.T, c *cluster) {
		c.outdate(helm)
		c.pod(helm).Deleting = true
	}},
	{"a rolling update of source-controller deadlocks", "fail LeaseHolderOutdated @2s", func(_ *testing.T, c *cluster) {
		added := c.outdate(source)
		c.pod(added).Ready, c.manager(added).Ready = false, false
	}},
	{"late", "unknown LeaseUnconfirmed", func(_ *testing.T, c *cluster) { c.lease(helm).Stamped = c.ServerTime.Add(-9 * time.Second) }},
	{"stale", "fail LeaseStale", func(_ *testing.T, c *cluster) {
		c.silent = []string{c.lease(helm).Name}
		c.pass(15 * time.Second)
	}},
	{"stale, and the log says why", "fail APIServerUnreachable", func(_ *testing.T, c *cluster) {
		c.silent = []string{c.lease(helm).Name}
		c.pass(15 * time.Second)
		c.log(helm, "Failed to update lease: context deadline exceeded")
	}},
	{"sharded, with only the old Lease held", "fail NoLeader", func(_ *testing.T, c *cluster) { c.flag(helm, "watch-label-selector", "sharding.fluxcd.io/key=shard2") }},
	{"sharded", "pass", func(_ *testing.T, c *cluster) {
		c.flag(helm, "watch-label-selector", "sharding.fluxcd.io/key=shard2")
		c.lease(helm).Name += "-b5f72efd"
	}},
	{"sharded by a variable from a ConfigMap", "pass", func(_ *testing.T, c *cluster) {
		c.flag(helm, "watch-label-selector", "key=$(SHARD)")
		c.lease(helm).Name += "-12345678"
	}},
	{"a pod with its own host name", "pass", func(_ *testing.T, c *cluster) { c.pod(helm).Hostname, c.lease(helm).Holder = "helm", "helm_1" }},
	{"on the host network", "pass", func(_ *testing.T, c *cluster) {
		c.pod(helm).HostNetwork, c.lease(helm).Holder = true, "node-1.example.com_1"
	}},
	{"on the host network of a machine with another name", "pass ~LeaseHolderUnverified", func(_ *testing.T, c *cluster) { c.pod(helm).HostNetwork, c.lease(helm).Holder = true, "ip-10-0-0-1_1" }},
	{"election off", "pass", func(_ *testing.T, c *cluster) {
		c.flag(helm, "enable-leader-election", "false")
		c.lease(helm).Holder = ""
	}},
	{"election off, with two replicas", "fail SeveralLeaders @2s", func(_ *testing.T, c *cluster) {
		c.flag(helm, "enable-leader-election", "false")
		c.deployment(helm).Replicas = 2
		c.addPod(helm)
	}},
	{"election off, in a rolling update", "fail LeaseHolderOutdated", func(_ *testing.T, c *cluster) {
		c.flag(helm, "enable-leader-election", "false")
		c.outdate(helm)
	}},
	{"a standby source-controller", "pass", func(_ *testing.T, c *cluster) {
		c.deployment(source).Replicas, c.deployment(source).Current = 2, false
		standby := c.addPod(source)
		c.pod(standby).Ready, c.manager(standby).Ready = false, false
	}},
}
