// Package convert turns Kubernetes objects into their forms in the model, leaving
// behind every field that is not judged.
package convert

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Workload converts an object of a kind that runs pods. It returns nil for any other.
func Workload(live runtime.Object) *model.Workload {
	switch live := live.(type) {
	case *appsv1.Deployment:
		return new(Deployment(live))
	case *appsv1.StatefulSet:
		return new(StatefulSet(live))
	case *appsv1.DaemonSet:
		return new(DaemonSet(live))
	case *appsv1.ReplicaSet:
		return new(LoneReplicaSet(live))
	case *batchv1.Job:
		return new(Job(live))
	case *corev1.Pod:
		return new(LonePod(live))
	default:
		return nil
	}
}

func refOf(live *unstructured.Unstructured) model.Ref {
	return model.Ref{Group: live.GroupVersionKind().Group, Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName()}
}
