package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// newPod is how long a healthy pod is still worth a closer look.
const newPod = 10 * time.Second

type workloadKind struct {
	rule access.Rule
	list func(context.Context, *kube.Client, kube.Request, func(evidence.Workload)) (kube.Stamp, *evidence.Error)
}

// workloadKinds is keyed by kind.
var workloadKinds = map[string]workloadKind{
	evidence.KindDeployment:  {access.ListDeployments, listing(convert.Deployment)},
	evidence.KindStatefulSet: {access.ListStatefulSets, listing(convert.StatefulSet)},
	evidence.KindDaemonSet:   {access.ListDaemonSets, listing(convert.DaemonSet)},
	evidence.KindReplicaSet:  {access.ListReplicaSets, listing(convert.LoneReplicaSet)},
	evidence.KindJob:         {access.ListJobs, listing(convert.Job)},
	evidence.KindPod:         {access.ListPods, listing(convert.LonePod)},
}

func listing[T any](toWorkload func(*T) evidence.Workload) func(context.Context, *kube.Client, kube.Request, func(evidence.Workload)) (kube.Stamp, *evidence.Error) {
	return func(ctx context.Context, client *kube.Client, r kube.Request, each func(evidence.Workload)) (kube.Stamp, *evidence.Error) {
		return kube.List(ctx, client, r, func(item *T) { each(toWorkload(item)) })
	}
}

// asApp drops what only the rules on controllers read.
func asApp(w evidence.Workload) evidence.Workload {
	w.Labels, w.PodLabels, w.Containers = nil, nil, nil
	if w.Current {
		w.StatusMessage = ""
	}
	return w
}

// withPods takes workloads by the namespace that they were listed in, which may be all.
func (o *Observer) withPods(ctx context.Context, byNamespace map[string][]evidence.Workload, now time.Time) []evidence.Workloads {
	return waiters.Each(maxAtOnce, slices.Sorted(maps.Keys(byNamespace)), func(namespace string) evidence.Workloads {
		w := evidence.Workloads{Namespace: namespace, Owners: evidence.ReadOf(byNamespace[namespace], nil)}
		o.readAppPods(ctx, &w, now)
		return w
	})
}

// readAppPods adds the pods that could show a fault of the workloads in w, and no others.
func (o *Observer) readAppPods(ctx context.Context, w *evidence.Workloads, now time.Time) {
	owners := sets.New[string]()
	for i := range w.Owners.Value {
		owners.Insert(w.Owners.Value[i].UID)
	}
	var (
		replicaSets    []evidence.ReplicaSet
		pods           []evidence.Pod
		setErr, podErr *evidence.Error
	)
	together(
		unless(!slices.ContainsFunc(w.Owners.Value, func(w evidence.Workload) bool { return w.Kind == "" }), func() {
			// Most ReplicaSets are history, with no pods.
			r := kube.Request{Rule: access.ListReplicaSets, Namespace: w.Namespace, Query: withFields("status.replicas!=0")}
			_, setErr = kube.List(ctx, o.client, r, func(live *appsv1.ReplicaSet) {
				if rs := convert.ReplicaSet(live); owners.Has(rs.OwnerUID) {
					replicaSets = append(replicaSets, rs)
				}
			})
		}),
		unless(len(owners) == 0, func() {
			r := kube.Request{Rule: access.ListPods, Namespace: w.Namespace, Query: withFields("status.phase!=Succeeded")}
			_, podErr = kube.List(ctx, o.client, r, func(live *corev1.Pod) {
				if pod := convert.Pod(live); noteworthy(&pod, now) {
					pods = append(pods, pod)
				}
			})
		}),
	)

	for _, rs := range replicaSets {
		owners.Insert(rs.UID)
	}
	pods = slices.DeleteFunc(pods, func(pod evidence.Pod) bool { return !owners.HasAny(pod.OwnerUID, pod.UID) })
	withPods := sets.New[string]()
	for i := range pods {
		withPods.Insert(pods[i].OwnerUID)
	}
	replicaSets = slices.DeleteFunc(replicaSets, func(rs evidence.ReplicaSet) bool { return !withPods.Has(rs.UID) })
	w.ReplicaSets, w.Pods = evidence.ReadOf(replicaSets, setErr), evidence.ReadOf(pods, podErr)
}

// noteworthy leaves out the pods that have run steadily from their start.
func noteworthy(pod *evidence.Pod, now time.Time) bool {
	return !pod.Ready || slices.ContainsFunc(pod.Containers, func(c evidence.PodContainer) bool {
		return c.Restarts > 0 || now.Sub(c.RunningSince).Abs() < newPod
	})
}
