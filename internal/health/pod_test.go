package health_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

//go:generate go test -run Situations . -update

func TestACrashKeepsItsCauseWhileItsLogIsGone(t *testing.T) {
	s := situation.Healthy(t)
	s.Crash(situation.Helm, 2, 0, "unknown flag: --x")
	s.After(0, "fail BadArgument")
	clear(s.Logs)
	s.After(time.Second, "fail BadArgument")
}

const leaseDenied = `Error retrieving lease lock: leases "x" is forbidden: User "system:serviceaccount:flux-system:helm-controller" cannot get`

func TestPodSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("a new spec with the old status", "fail RolloutIncomplete", func(c *situation.Cluster) { c.Deployment(situation.Helm).Observed = false }),
		situation.OfFlux("a new spec replaces a pod that rejects its flag", "fail RolloutIncomplete", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 2, 0, "unknown flag: --x")
			c.Deployment(situation.Helm).Observed = false
		}),
		situation.OfFlux("a pod is being created", "fail RolloutIncomplete", func(c *situation.Cluster) { c.Stop(situation.Source, "ContainerCreating") }),
		situation.OfFlux("a rollout is paused", "fail RolloutPaused @2s", func(c *situation.Cluster) {
			c.Deployment(situation.Helm).Paused, c.Deployment(situation.Helm).Updated = true, 0
		}),
		situation.OfFlux("Pod Security refuses the pod", "fail PodCreationRefused", func(c *situation.Cluster) {
			c.RemovePod(situation.Helm)
			c.Deployment(situation.Helm).CreateFailure = `violates PodSecurity "restricted"`
		}),
		situation.OfFlux("no node has room", "fail Unschedulable", func(c *situation.Cluster) {
			c.Stop(situation.Source, "")
			c.Pod(situation.Source).Unschedulable = "0/1 nodes are available"
		}),
		situation.OfFlux("the image's name is invalid", "fail ImagePullFailed @2s", func(c *situation.Cluster) { c.Stop(situation.Helm, "InvalidImageName") }),
		situation.OfFlux("a sidecar's image cannot be pulled", "fail ImagePullFailed", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.Pod(situation.Helm).Containers = append(c.Pod(situation.Helm).Containers, model.PodContainer{WaitingReason: "ErrImagePull"})
		}),
		situation.OfFlux("an init container has finished", "pass", func(c *situation.Cluster) {
			done := model.PodContainer{Container: model.Container{Init: true}, LastExit: &model.Exit{}}
			c.Pod(situation.Helm).Containers = append(c.Pod(situation.Helm).Containers, done)
		}),
		situation.OfFlux("an unknown flag", "fail BadArgument @2s", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 2, 0, "Usage of helm-controller:", "unknown flag: --x")
		}),
		situation.OfFlux("an unknown short flag", "fail BadArgument @2s", func(c *situation.Cluster) { c.Crash(situation.Source, 2, 0, "unknown shorthand flag: 'x' in -x") }),
		situation.OfFlux("a bad value", "fail BadArgument @2s", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 2, 0, `invalid argument "many" for "--concurrent" flag`)
		}),
		situation.OfFlux("an unknown feature gate", "fail BadArgument @2s", func(c *situation.Cluster) {
			c.Crash(situation.Kustomize, 1, 0, "unable to load feature gates: feature-gate 'X' not supported")
		}),
		situation.OfFlux("out of memory", "fail OutOfMemory @2s", func(c *situation.Cluster) {
			c.Crash(situation.Source, 137, time.Second)
			c.Manager(situation.Source).LastExit.Reason = "OOMKilled"
		}),
		situation.OfFlux("out of memory once, and back at work", "fail OutOfMemory", func(c *situation.Cluster) {
			c.Restart(situation.Helm, 5*time.Second, time.Hour)
			c.Manager(situation.Helm).LastExit.Reason = "OOMKilled"
		}),
		situation.OfFlux("a silent process is killed by its liveness probe", "fail APIServerUnreachable", func(c *situation.Cluster) { c.Crash(situation.Helm, 2, 30*time.Second) }),
		situation.OfFlux("a silent process has no open port", "fail APIServerUnreachable", func(c *situation.Cluster) {
			c.Unready(situation.Helm)
			c.Log(situation.Helm)
			c.Answer(situation.Helm, situation.Answered(0, "connection refused"))
		}),
		situation.OfFlux("a proxy is in the way of the API server", "fail APIServerUnreachable", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 1, 0, `unable to start manager: Get "https://10.96.0.1:443/api": proxyconnect tcp: no such host`)
		}),
		situation.OfFlux("a Ready pod may not read its Lease", "fail ControllerForbidden @30s", func(c *situation.Cluster) {
			c.Lease(situation.Helm).Holder = ""
			c.Log(situation.Helm, leaseDenied, leaseDenied)
		}),
		situation.OfFlux("its role was a moment late", "fail ControllerForbidden", func(c *situation.Cluster) {
			c.Lease(situation.Helm).Holder = ""
			c.Log(situation.Helm, leaseDenied)
		}),
		situation.OfFlux("a denial to a tenant is not the controller's", "fail NoLeader", func(c *situation.Cluster) {
			c.Lease(situation.Kustomize).Holder = ""
			c.Log(situation.Kustomize, leaseDenied, leaseDenied)
		}),
		situation.OfFlux("a panic", "fail CrashLooping @30s", func(c *situation.Cluster) { c.Crash(situation.Helm, 2, 40*time.Second, "panic: runtime error") }),
		situation.OfFlux("it needs an API that Kubernetes dropped", "fail KubernetesIncompatible @2s", func(c *situation.Cluster) {
			c.Crash(situation.Helm, 1, 0, `no matches for kind "Ingress" in version "networking.k8s.io/v1beta1"`)
		}),
		situation.OfFlux("a recent restart", "fail CrashLooping", func(c *situation.Cluster) { c.Restart(situation.Kustomize, 10*time.Second, time.Hour) }),
		situation.OfFlux("Ready between crashes two minutes apart", "fail CrashLooping", func(c *situation.Cluster) { c.Restart(situation.Helm, 90*time.Second, 2*time.Minute) }),
		situation.OfFlux("a slow loop", "fail CrashLooping", func(c *situation.Cluster) {
			c.Restart(situation.Helm, 2*time.Minute, 10*time.Minute)
			c.Manager(situation.Helm).Restarts = 6
		}),
		situation.OfFlux("an old restart", "pass ~Restarted", func(c *situation.Cluster) { c.Restart(situation.Helm, 10*time.Minute, 2*time.Minute) }),
		situation.OfFlux("an old restart, with --strict", "fail Restarted", func(c *situation.Cluster) {
			c.Restart(situation.Helm, 10*time.Minute, time.Hour)
			c.Want.Strict = true
		}),
		situation.OfFlux("an old restart on a node whose clock is ahead", "pass ~Restarted", func(c *situation.Cluster) {
			c.Restart(situation.Helm, -5*time.Minute, time.Hour)
			for _, lease := range c.Leases() {
				lease.Renewed = lease.Renewed.Add(10 * time.Minute)
			}
		}),
		situation.OfFlux("the node is not Ready", "fail NodeNotReady", func(c *situation.Cluster) {
			c.Nodes["node-1"] = model.ReadOf(model.Node{Problem: "Ready is False"}, nil)
		}),
		situation.OfFlux("the kubelet has stopped, and all still says Ready", "fail NodeNotReady", func(c *situation.Cluster) {
			c.Silent = []string{"node-1"}
			c.Pass(25 * time.Second)
		}),
	})
}
