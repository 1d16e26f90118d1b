package collect

import (
	"context"
	"slices"
	"strings"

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

// maxLoggedPods is how many pods of a workload have their logs searched. Often only the one that leads makes requests.
const maxLoggedPods = 3

// readRunning returns the running pods of each need's workload, the oldest first. A reading itself leaves out the steady ones.
func (d *draft) readRunning(ctx context.Context, needs []model.Need) []model.Read[[]model.Pod] {
	type ownedPod struct {
		workload model.Ref
		pod      model.Pod
	}
	workloads, within := sets.New[model.Ref](), sets.New[string]()
	for _, need := range needs {
		workloads.Insert(need.Object)
		within.Insert(need.Object.Namespace)
	}
	namespaces := sets.List(within)
	lists, _ := readAll(ctx, d.client, inEach(namespaces, model.KindPod, waiters.Query{FieldSelector: "status.phase=Running"}),
		func(_ waiters.Query, object runtime.Object) ([]ownedPod, error) {
			live, err := kube.As[corev1.Pod](object)
			if err != nil || live.DeletionTimestamp != nil || !workloads.Has(workloadOf(live)) {
				return nil, err
			}
			return []ownedPod{{workloadOf(live), convert.Pod(live)}}, nil
		})
	pods := map[model.Ref][]model.Pod{}
	for _, list := range lists {
		slices.SortStableFunc(list.Value, func(a, b ownedPod) int { return a.pod.Created.Compare(b.pod.Created) })
		for _, owned := range list.Value {
			pods[owned.workload] = append(pods[owned.workload], owned.pod)
		}
	}
	reads := make([]model.Read[[]model.Pod], len(needs))
	for i, need := range needs {
		at, _ := slices.BinarySearch(namespaces, need.Object.Namespace)
		reads[i] = model.ReadOf(pods[need.Object], lists[at].Err)
	}
	return reads
}

// workloadOf goes past a Deployment's ReplicaSet, which is named for it and the template.
func workloadOf(pod *corev1.Pod) model.Ref {
	owner := convert.Owner(pod)
	deployment, named := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	switch {
	case owner.Is(model.KindReplicaSet) && named:
		return model.KindDeployment.Ref(pod.Namespace, deployment)
	case model.KindOf(owner).Name == "":
		return model.KindPod.Ref(pod.Namespace, pod.Name)
	default:
		return owner
	}
}

func (d *draft) readStarts(ctx context.Context, needs []model.Need) {
	for i, pods := range d.readRunning(ctx, needs) {
		var starts []model.PodStart
		for _, pod := range pods.Value {
			if running := slices.DeleteFunc(pod.Containers, func(c model.PodContainer) bool { return !c.Running() }); len(running) > 0 {
				first := slices.MinFunc(running, func(a, b model.PodContainer) int { return a.RunningSince.Compare(b.RunningSince) })
				starts = append(starts, model.PodStart{Pod: pod.Name, Node: pod.Node, At: first.RunningSince})
			}
		}
		store(d, &d.Starts, needs[i].Object.String(), model.ReadOf(starts, pods.Err))
	}
}

func (d *draft) readDenials(ctx context.Context, needs []model.Need) {
	reads := map[string]func() model.Read[[]model.DenialLog]{}
	// Where the kubelets cannot be reached, each log would take its whole time.
	ctx, cancel := context.WithTimeout(ctx, timing.Startup)
	defer cancel()
	for i, pods := range d.readRunning(ctx, needs) {
		reads[needs[i].Object.String()] = func() model.Read[[]model.DenialLog] {
			if pods.Err != nil {
				return model.Read[[]model.DenialLog]{Err: pods.Err}
			}
			return d.searchLogs(ctx, pods.Value[:min(len(pods.Value), maxLoggedPods)])
		}
	}
	fill(d, &d.Denials, reads)
}

func (d *draft) searchLogs(ctx context.Context, pods []model.Pod) model.Read[[]model.DenialLog] {
	ctx, cancel := d.client.WithRequestTimeout(ctx)
	defer cancel()
	var logs []model.DenialLog
	for _, pod := range pods {
		for _, container := range pod.Containers {
			if !container.Running() {
				continue
			}
			tail, err := d.readTail(ctx, &pod, container.Name, false)
			if err.Has(model.NotFound) {
				break // The pod has just gone.
			} else if err != nil {
				return model.Read[[]model.DenialLog]{Err: err}
			}
			found := model.DenialLog{Pod: pod.Name, Container: container.Name, Node: pod.Node, Account: pod.Account(), Created: pod.Created, Denials: convert.Denials(tail, pod.User())}
			if strings.Count(tail, "\n") >= logTailLines {
				found.From = convert.LogStart(tail)
			}
			logs = append(logs, found)
		}
	}
	return model.ReadOf(logs, nil)
}
