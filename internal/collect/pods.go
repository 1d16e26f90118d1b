package collect

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/collect/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const (
	// restartedPod is how long after a restart a Ready pod can still show a fault.
	restartedPod = 2 * time.Hour
	// maxSelected keeps a selector well within the length of a URL.
	maxSelected = 200
)

// addWithPods puts workloads in the snapshot, with the pods that could show a fault of theirs and no others.
func (d *draft) addWithPods(ctx context.Context, workloads []model.Workload) {
	byNamespace, owners := map[string][]model.Workload{}, sets.New[string]()
	for _, w := range workloads {
		byNamespace[w.Namespace] = append(byNamespace[w.Namespace], w)
		owners.Insert(w.UID)
	}
	namespaces := slices.Sorted(maps.Keys(byNamespace))
	pods, _ := readAll(ctx, d.client, inEach(namespaces, model.KindPod, waiters.Query{FieldSelector: "status.phase!=Succeeded"}),
		func(_ waiters.Query, live runtime.Object) (kept []model.Pod, _ error) {
			if pod, ok := live.(*corev1.Pod); ok {
				kept = slices.DeleteFunc([]model.Pod{convert.Pod(pod)}, func(pod model.Pod) bool { return d.runsSteadily(&pod) })
			}
			return kept, nil
		})
	replicaSets := d.readReplicaSetsOf(ctx, pods, owners)
	for i, namespace := range namespaces {
		for _, rs := range replicaSets[namespace].Value {
			owners.Insert(rs.UID)
		}
		pods[i].Value = slices.DeleteFunc(pods[i].Value, func(pod model.Pod) bool { return !owners.HasAny(pod.OwnerUID, pod.UID) })
		d.Objects.Workloads = append(d.Objects.Workloads, model.Workloads{
			Namespace: namespace, Owners: model.ReadOf(byNamespace[namespace], nil), ReplicaSets: replicaSets[namespace], Pods: pods[i],
		})
	}
}

// readReplicaSetsOf asks only for those of some pods, as most are history. The result is keyed by namespace.
func (d *draft) readReplicaSetsOf(ctx context.Context, pods []model.Read[[]model.Pod], owners sets.Set[string]) map[string]model.Read[[]model.ReplicaSet] {
	podOwners, templates, within := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, read := range pods {
		for _, pod := range read.Value {
			if template := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; template != "" {
				podOwners.Insert(pod.OwnerUID)
				templates.Insert(template)
				within.Insert(pod.Namespace)
			}
		}
	}
	var query waiters.Query
	if len(templates) <= maxSelected {
		query.LabelSelector = appsv1.DefaultDeploymentUniqueLabelKey + " in (" + strings.Join(sets.List(templates), ",") + ")"
	}
	namespaces, byNamespace := sets.List(within), map[string]model.Read[[]model.ReplicaSet]{}
	reads, _ := readAll(ctx, d.client, inEach(namespaces, model.KindReplicaSet, query), func(_ waiters.Query, live runtime.Object) (kept []model.ReplicaSet, _ error) {
		if rs, ok := live.(*appsv1.ReplicaSet); ok && podOwners.Has(string(rs.UID)) {
			kept = slices.DeleteFunc([]model.ReplicaSet{convert.ReplicaSet(rs)}, func(rs model.ReplicaSet) bool { return !owners.Has(rs.OwnerUID) })
		}
		return kept, nil
	})
	for i, read := range reads {
		byNamespace[namespaces[i]] = read
	}
	return byNamespace
}

// inEach repeats a query on a built-in kind for each namespace.
func inEach(namespaces []string, kind *model.Kind, query waiters.Query) (queries []waiters.Query) {
	for _, query.Namespace = range namespaces {
		query.Resource = builtIn(kind)
		queries = append(queries, query)
	}
	return queries
}

func (d *draft) runsSteadily(pod *model.Pod) bool {
	return pod.Ready && !slices.ContainsFunc(pod.Containers, func(c model.PodContainer) bool {
		uptime := d.ServerTime.Sub(c.RunningSince)
		return uptime.Abs() < timing.Startup || (c.Restarts > 0 && uptime < restartedPod) || (!c.Init && !c.Running())
	})
}
