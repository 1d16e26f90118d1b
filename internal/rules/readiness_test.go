package rules

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const leaseDenied = `Error retrieving lease lock: leases "x" is forbidden: User "system:serviceaccount:flux-system:helm-controller" cannot get`

var podSituations = []situation{
	{"a new spec with the old status", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) { c.deployment(helm).Observed = false }},
	{"a new spec replaces a pod that rejects its flag", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) {
		c.crash(helm, 2, 0, "unknown flag: --x")
		c.deployment(helm).Observed = false
	}},
	{"a pod is being created", "fail RolloutIncomplete", func(_ *testing.T, c *cluster) { c.stop(source, "ContainerCreating") }},
	{"a rollout is paused", "fail RolloutPaused @2s", func(_ *testing.T, c *cluster) { c.deployment(helm).Paused, c.deployment(helm).Updated = true, 0 }},
	{"Pod Security refuses the pod", "fail PodCreationRefused", func(_ *testing.T, c *cluster) {
		c.removePod(helm)
		c.deployment(helm).CreateFailure = `violates PodSecurity "restricted"`
	}},
	{"no node has room", "fail Unschedulable", func(_ *testing.T, c *cluster) {
		c.stop(source, "")
		c.pod(source).Unschedulable = "0/1 nodes are available"
	}},
	{"the image's name is invalid", "fail ImagePullFailed @2s", func(_ *testing.T, c *cluster) { c.stop(helm, "InvalidImageName") }},
	{"a sidecar's image cannot be pulled", "fail ImagePullFailed", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.pod(helm).Containers = append(c.pod(helm).Containers, model.PodContainer{WaitingReason: "ErrImagePull"})
	}},
	{"an init container has finished", "pass", func(_ *testing.T, c *cluster) {
		done := model.PodContainer{Container: model.Container{Init: true}, LastExit: &model.Exit{}}
		c.pod(helm).Containers = append(c.pod(helm).Containers, done)
	}},
	{"an unknown flag", "fail BadArgument @2s", func(_ *testing.T, c *cluster) { c.crash(helm, 2, 0, "Usage of helm-controller:", "unknown flag: --x") }},
	{"an unknown short flag", "fail BadArgument @2s", func(_ *testing.T, c *cluster) { c.crash(source, 2, 0, "unknown shorthand flag: 'x' in -x") }},
	{"a bad value", "fail BadArgument @2s", func(_ *testing.T, c *cluster) { c.crash(helm, 2, 0, `invalid argument "many" for "--concurrent" flag`) }},
	{"an unknown feature gate", "fail BadArgument @2s", func(_ *testing.T, c *cluster) {
		c.crash(kustomize, 1, 0, "unable to load feature gates: feature-gate 'X' not supported")
	}},
	{"out of memory", "fail OutOfMemory @2s", func(_ *testing.T, c *cluster) {
		c.crash(source, 137, time.Second)
		c.manager(source).LastExit.Reason = "OOMKilled"
	}},
	{"out of memory once, and back at work", "fail OutOfMemory", func(_ *testing.T, c *cluster) {
		c.restart(helm, 5*time.Second, time.Hour)
		c.manager(helm).LastExit.Reason = "OOMKilled"
	}},
	{"a silent process is killed by its liveness probe", "fail APIServerUnreachable", func(_ *testing.T, c *cluster) { c.crash(helm, 2, 30*time.Second) }},
	{"a silent process has no open port", "fail APIServerUnreachable", func(_ *testing.T, c *cluster) {
		c.unready(helm)
		c.log(helm)
		c.answer(helm, answered(0, "connection refused"))
	}},
	{"a proxy is in the way of the API server", "fail APIServerUnreachable", func(_ *testing.T, c *cluster) {
		c.crash(helm, 1, 0, `unable to start manager: Get "https://10.96.0.1:443/api": proxyconnect tcp: no such host`)
	}},
	{"a Ready pod may not read its Lease", "fail ControllerForbidden @30s", func(_ *testing.T, c *cluster) {
		c.lease(helm).Holder = ""
		c.log(helm, leaseDenied, leaseDenied)
	}},
	{"its role was a moment late", "fail ControllerForbidden", func(_ *testing.T, c *cluster) {
		c.lease(helm).Holder = ""
		c.log(helm, leaseDenied)
	}},
	{"a denial to a tenant is not the controller's", "fail NoLeader", func(_ *testing.T, c *cluster) {
		c.lease(kustomize).Holder = ""
		c.log(kustomize, leaseDenied, leaseDenied)
	}},
	{"a panic", "fail CrashLooping @30s", func(_ *testing.T, c *cluster) { c.crash(helm, 2, 40*time.Second, "panic: runtime error") }},
	{"it needs an API that Kubernetes dropped", "fail KubernetesIncompatible @2s", func(_ *testing.T, c *cluster) {
		c.crash(helm, 1, 0, `no matches for kind "Ingress" in version "networking.k8s.io/v1beta1"`)
	}},
	{"a recent restart", "fail CrashLooping", func(_ *testing.T, c *cluster) { c.restart(kustomize, 10*time.Second, time.Hour) }},
	{"Ready between crashes two minutes apart", "fail CrashLooping", func(_ *testing.T, c *cluster) { c.restart(helm, 90*time.Second, 2*time.Minute) }},
	{"a slow loop", "fail CrashLooping", func(_ *testing.T, c *cluster) {
		c.restart(helm, 2*time.Minute, 10*time.Minute)
		c.manager(helm).Restarts = 6
	}},
	{"an old restart", "pass ~Restarted", func(_ *testing.T, c *cluster) { c.restart(helm, 10*time.Minute, 2*time.Minute) }},
	{"an old restart, with --strict", "fail Restarted", func(_ *testing.T, c *cluster) {
		c.restart(helm, 10*time.Minute, time.Hour)
		c.want.Strict = true
	}},
	{"an old restart on a node whose clock is ahead", "pass ~Restarted", func(_ *testing.T, c *cluster) {
		c.restart(helm, -5*time.Minute, time.Hour)
		for _, lease := range c.leases() {
			lease.Renewed = lease.Renewed.Add(10 * time.Minute)
		}
	}},
	{"the node is not Ready", "fail NodeNotReady", func(_ *testing.T, c *cluster) {
		c.Nodes["node-1"] = model.ReadOf(model.Node{Problem: "Ready is False"}, nil)
	}},
	{"the kubelet has stopped, and all still says Ready", "fail NodeNotReady", func(_ *testing.T, c *cluster) {
		c.silent = []string{"node-1"}
		c.pass(25 * time.Second)
	}},
}
