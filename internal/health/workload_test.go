package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// leaveOldPod gives the StatefulSet db a pod of an earlier template, which cannot pull its image.
func leaveOldPod(c *situation.Cluster) *model.Pod {
	c.BreakApp("db")
	pod, w := c.AppPod("db"), c.App("db")
	w.Revision, w.RolledOut, w.StatusMessage = "present", true, "Ready: 0/1"
	pod.Revision, pod.Containers[0].Image = "reverted", "example.com/db:17"
	return pod
}

// recoverApp gives web a pod that exited three times after some time, and is Ready now.
func recoverApp(c *situation.Cluster, lived, uptime time.Duration) {
	container := &c.StartPod("web", true, uptime).Containers[0]
	container.Restarts, container.LastExit = 3, &model.Exit{Code: 1, Lived: lived, At: c.ServerTime.Add(-uptime)}
	c.Want.Timeout = time.Minute
}

func lackConfig(c *situation.Cluster, message string) {
	c.BreakApp("web")
	c.AppPod("web").Containers[0] = model.PodContainer{WaitingReason: "CreateContainerConfigError", WaitingMessage: message}
}

func failMount(c *situation.Cluster, at time.Time) {
	c.BreakApp("web")
	pod := c.AppPod("web")
	pod.UID, pod.Containers[0].WaitingReason = "web-1", "ContainerCreating"
	c.App("web").RolledOut, c.App("web").StatusMessage = false, "Available: 0/1"
	c.Events["apps"] = model.ReadOf([]model.Event{{PodUID: pod.UID, Reason: "FailedMount", Message: `MountVolume.SetUp failed for volume "config" : configmap "web" not found`, Last: at}}, nil)
}

func TestWorkloadSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfManaged("a revert leaves a StatefulSet's pod stuck", "fail ImagePullFailed @30s", func(c *situation.Cluster) { leaveOldPod(c) }),
		situation.OfManaged("the stuck pod only fails its probe, beside others that serve", "fail RolloutIncomplete", func(c *situation.Cluster) {
			leaveOldPod(c).Containers[0].WaitingReason = ""
			c.App("db").Replicas, c.App("db").Available = 3, 2
		}),
		situation.OfManaged("the old pod is being replaced", "fail RolloutIncomplete", func(c *situation.Cluster) { leaveOldPod(c).Deleting = true }),

		situation.OfManaged("an app has just started once more", "fail CrashLooping", func(c *situation.Cluster) { recoverApp(c, time.Second, 4*time.Second) }),
		situation.OfManaged("it has outlived the runs that waited for its database", "unknown StabilityUnproven", func(c *situation.Cluster) { recoverApp(c, time.Second, 10*time.Second) }),
		situation.OfManaged("its probe has passed for a few seconds", "unknown StabilityUnproven", func(c *situation.Cluster) { recoverApp(c, time.Second, 6*time.Second) }),
		situation.OfManaged("the deadline comes first", "pass ~StabilityUnproven", func(c *situation.Cluster) {
			recoverApp(c, time.Second, 6*time.Second)
			c.Want.Timeout = 0
		}),
		situation.OfManaged("it comes after a run that got past its start", "unknown StabilityUnproven", func(c *situation.Cluster) {
			recoverApp(c, 8*time.Second, 20*time.Second)
			c.Want.Timeout = 0
		}),
		situation.OfManaged("it has no probe", "fail CrashLooping", func(c *situation.Cluster) {
			recoverApp(c, time.Second, 6*time.Second)
			c.AppPod("web").Containers[0].Unprobed = true
		}),
		situation.OfManaged("it has lasted", "pass", func(c *situation.Cluster) { recoverApp(c, time.Second, 35*time.Second) }),
		situation.OfManaged("its last run was as long as this one", "fail CrashLooping", func(c *situation.Cluster) { recoverApp(c, 25*time.Second, 35*time.Second) }),

		situation.OfManaged("a ConfigMap lacks a key", "fail PodConfigMissing @30s", func(c *situation.Cluster) { lackConfig(c, "couldn't find key url in ConfigMap apps/web") }),
		situation.OfManaged("an image's user is root, and may not be", "fail RolloutIncomplete @2s", func(c *situation.Cluster) {
			lackConfig(c, "container has runAsNonRoot and image will run as root")
			c.App("web").RolledOut, c.App("web").StatusMessage = false, "Available: 0/1"
		}),
		situation.OfManaged("a Secret may yet be made", "fail PodConfigMissing", func(c *situation.Cluster) { lackConfig(c, `secret "web" not found`) }),
		situation.OfManaged("what makes the key may be outside --only", "fail PodConfigMissing", func(c *situation.Cluster) {
			lackConfig(c, "couldn't find key url in ConfigMap apps/web")
			c.Want.Managed.Only = []string{"apps"}
		}),
		situation.OfManaged("a mount goes on failing", "fail PodConfigMissing @30s", func(c *situation.Cluster) { failMount(c, c.ServerTime.Add(verdict.Slowly)) }),
		situation.OfManaged("the kubelet has not tried it again", "fail PodConfigMissing", func(c *situation.Cluster) { failMount(c, c.ServerTime) }),
		situation.OfManaged("a claim names a class that does not exist", "fail ObjectNotReady @30s", func(c *situation.Cluster) {
			claim := c.Apply(model.KindClaim.Ref("apps", "ledger"))
			claim.Progress, claim.StorageClass, claim.LacksClass = model.InProgress, "fast", true
		}),
	})
}

func TestAStuckPodIsNamedWithWhatFreesIt(t *testing.T) {
	c := situation.Managed(t)
	leaveOldPod(c).Containers[0].WaitingReason = ""
	root := c.Judge().Causes[0].Roots[0]
	if evidence := strings.Join(root.Evidence, "\n"); !strings.Contains(evidence, "db-1 is of an earlier template, with the image example.com/db:17") {
		t.Errorf("the evidence is %q", evidence)
	}
	if command := strings.Join(root.Command, " "); command != "kubectl -n apps delete pod db-1" {
		t.Errorf("the command is %q", command)
	}
}
