package managed_test

import (
	"fmt"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

// BenchmarkBrokenWorkloads has the most work for each workload: all are in one namespace
// and one inventory, and each has a pod that is not Ready, with a restart and an event.
func BenchmarkBrokenWorkloads(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(count, " workloads"), func(b *testing.B) {
			c := situation.Managed(b)
			parent := c.Fail("apps", model.ReasonHealthCheckFailed, "timeout")
			for i := range count {
				addRestartedApp(c, parent, fmt.Sprint("app-", i))
			}
			first := c.Judge()
			for b.Loop() {
				c.Step(first)
			}
		})
	}
}

func addRestartedApp(c *situation.Cluster, parent *model.FluxObject, name string) {
	lists := &c.Objects.Workloads[0]
	app := model.Workload{Namespace: "apps", Name: name, UID: name, Observed: true, Replicas: 1}
	pod := model.Pod{Namespace: app.Namespace, Name: name + "-1", UID: name + "-1", OwnerUID: app.UID, Containers: []model.PodContainer{
		{Restarts: 1, RunningSince: c.ServerTime},
	}}
	lists.Owners.Value, lists.Pods.Value = append(lists.Owners.Value, app), append(lists.Pods.Value, pod)
	*parent.Inventory = append(*parent.Inventory, model.Entry{Ref: app.Ref(), Version: "v1"})
	c.Events[pod.Namespace] = model.ReadOf(append(c.Events[pod.Namespace].Value, model.Event{PodUID: pod.UID, Reason: "BackOff"}), nil)
}
