package observe

import (
	"context"
	"maps"
	"slices"
	"strings"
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

const (
	// A Ready pod can still show a fault for newPod after its start, and for restartedPod after a restart.
	newPod       = 10 * time.Second
	restartedPod = 2 * time.Hour
	// maxSelected keeps a selector well within the length of a URL.
	maxSelected = 200
)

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
	if len(owners) == 0 {
		return
	}
	var pods []evidence.Pod
	podOwners, templates := sets.New[string](), sets.New[string]()
	r := kube.Request{Rule: access.ListPods, Namespace: w.Namespace, Query: withFields("status.phase!=Succeeded")}
	_, podErr := kube.List(ctx, o.client, r, func(live *corev1.Pod) {
		if pod := convert.Pod(live); noteworthy(&pod, now) {
			podOwners.Insert(pod.OwnerUID)
			templates.Insert(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
			pods = append(pods, pod)
		}
	})

	// Most ReplicaSets are history, so only those of the pods are asked for.
	if templates.Delete(""); len(templates) > 0 && podErr == nil {
		r := kube.Request{Rule: access.ListReplicaSets, Namespace: w.Namespace}
		if len(templates) <= maxSelected {
			r.Query = labelled(appsv1.DefaultDeploymentUniqueLabelKey + " in (" + strings.Join(sets.List(templates), ",") + ")")
		}
		w.ReplicaSets, _ = list(ctx, o.client, r, convert.ReplicaSet)
		w.ReplicaSets.Value = slices.DeleteFunc(w.ReplicaSets.Value, func(rs evidence.ReplicaSet) bool { return !owners.Has(rs.OwnerUID) || !podOwners.Has(rs.UID) })
	}
	for _, rs := range w.ReplicaSets.Value {
		owners.Insert(rs.UID)
	}
	w.Pods = evidence.ReadOf(slices.DeleteFunc(pods, func(pod evidence.Pod) bool { return !owners.HasAny(pod.OwnerUID, pod.UID) }), podErr)
}

// noteworthy leaves out the pods that run steadily.
func noteworthy(pod *evidence.Pod, now time.Time) bool {
	return !pod.Ready || slices.ContainsFunc(pod.Containers, func(c evidence.PodContainer) bool {
		uptime := now.Sub(c.RunningSince)
		return uptime.Abs() < newPod || (c.Restarts > 0 && uptime < restartedPod) || (!c.Init && !c.Running())
	})
}
