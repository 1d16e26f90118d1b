package rules

import (
	"fmt"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// BenchmarkBrokenEstate has the most work for each workload: all are in one namespace
// and one inventory, and each has a pod that is not Ready, with a restart and an event.
func BenchmarkBrokenEstate(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(count, " workloads"), func(b *testing.B) {
			c := managedCluster(b)
			parent := c.fail("apps", fluxapi.ReasonHealthCheckFailed, "timeout")
			for i := range count {
				c.addRestartedApp(parent, fmt.Sprint("app-", i))
			}
			first := c.judge()
			for b.Loop() {
				c.step(first)
			}
		})
	}
}

func (c *cluster) addRestartedApp(parent *snapshot.FluxObject, name string) {
	lists := &c.Estate.Workloads[0]
	app := evidence.Workload{Namespace: "apps", Name: name, UID: name, Observed: true, Replicas: 1}
	pod := evidence.Pod{Namespace: app.Namespace, Name: name + "-1", UID: name + "-1", OwnerUID: app.UID, Containers: []evidence.PodContainer{
		{Restarts: 1, RunningSince: c.ServerTime},
	}}
	lists.Owners.Value, lists.Pods.Value = append(lists.Owners.Value, app), append(lists.Pods.Value, pod)
	*parent.Inventory = append(*parent.Inventory, snapshot.Entry{Ref: app.Ref(), Group: "apps", Version: "v1"})
	c.Events[pod.Namespace] = evidence.ReadOf(append(c.Events[pod.Namespace].Value, evidence.Event{PodUID: pod.UID, Reason: "BackOff"}), nil)
}
