package collect

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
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
	within := sets.KeySet(byNamespace)
	for ref := range d.applied {
		if !d.Objects.Partial && ref.Namespace != "" && isCustom(ref) && d.Want.Managed != nil && d.Want.Managed.Reads(ref.Namespace) {
			within.Insert(ref.Namespace)
		}
	}
	var mu sync.Mutex
	namespaces, lastReady := sets.List(within), map[string]time.Time{}
	pods, _ := readAll(ctx, d.client, inEach(namespaces, model.KindPod, waiters.Query{FieldSelector: "status.phase!=Succeeded"}),
		func(_ waiters.Query, object runtime.Object) ([]model.Pod, error) {
			live, err := kube.As[corev1.Pod](object)
			if err != nil {
				return nil, err
			}
			pod := convert.Pod(live)
			mu.Lock()
			defer mu.Unlock()
			if ready := convert.FirstReady(live); ready.After(lastReady[pod.Namespace]) {
				lastReady[pod.Namespace] = ready
			}
			if d.runsSteadily(&pod) {
				return nil, nil
			}
			// Some operators run their servers as bare pods.
			if owner := convert.Owner(live); isCustom(owner) && d.applied.HasAny(owner.InEitherScope()...) && live.Spec.RestartPolicy == corev1.RestartPolicyAlways && !pod.Deleting && !pod.Finished {
				lone, _ := d.convert(live, false)
				byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], *lone.workload)
				owners.Insert(pod.UID)
			}
			return []model.Pod{pod}, nil
		})
	replicaSets := d.readReplicaSetsOf(ctx, pods, owners)
	for i, namespace := range namespaces {
		for _, rs := range replicaSets[namespace].Value {
			owners.Insert(rs.UID)
		}
		if len(byNamespace[namespace]) == 0 {
			// Without the list, an operator's pods would pass for healthy.
			if pods[i].Err != nil {
				d.Objects.Listings = append(d.Objects.Listings, model.Listing{Of: model.KindPod.Ref(namespace, "*"), Err: pods[i].Err})
			}
			continue
		}
		pods[i].Value = slices.DeleteFunc(pods[i].Value, func(pod model.Pod) bool { return !owners.HasAny(pod.OwnerUID, pod.UID) })
		d.Objects.Workloads = append(d.Objects.Workloads, model.Workloads{
			Namespace: namespace, Owners: model.ReadOf(byNamespace[namespace], nil), ReplicaSets: replicaSets[namespace], Pods: pods[i],
			LastReady: lastReady[namespace],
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
		return uptime.Abs() < max(timing.Startup, d.Want.MinPodUptime+timing.Slack) || (c.Restarts > 0 && uptime < restartedPod) || (!c.Init && !c.Running())
	})
}
