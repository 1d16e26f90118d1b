// Package convert turns Kubernetes objects into their snapshot forms, leaving
// behind every field that is not judged.
package convert

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const annotationRevision = "deployment.kubernetes.io/revision"

// Deployment converts a Deployment and computes its kstatus.
func Deployment(d *appsv1.Deployment) evidence.Workload {
	out := evidence.Workload{
		Namespace:    d.Namespace,
		Name:         d.Name,
		UID:          string(d.UID),
		Labels:       d.Labels,
		Deleting:     d.DeletionTimestamp != nil,
		Paused:       d.Spec.Paused,
		Observed:     d.Status.ObservedGeneration >= d.Generation,
		Revision:     d.Annotations[annotationRevision],
		Replicas:     ptr.Deref(d.Spec.Replicas, 1),
		Updated:      d.Status.UpdatedReplicas,
		Selector:     metav1.FormatLabelSelector(d.Spec.Selector),
		PodLabels:    d.Spec.Template.Labels,
		Containers:   containers(d.Namespace, &d.Spec.Template.Spec),
		ImageWriters: imageWriters(d.ManagedFields),
		Pinned:       pinned(d.Annotations) || pinned(d.Labels),
	}
	for _, c := range d.Status.Conditions {
		refused := c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue
		if refused || c.Reason == "ReplicaSetCreateError" {
			out.CreateFailure = c.Message
		}
	}

	// The items of a list come without their kind.
	typed := appsv1.Deployment{ObjectMeta: d.ObjectMeta, Spec: d.Spec, Status: d.Status}
	typed.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	typed.ManagedFields = nil
	if result, err := waiters.Compute(&typed); err != nil {
		out.StatusMessage = err.Error()
	} else {
		out.Current, out.StatusMessage = result.Status == status.CurrentStatus, result.Message
	}
	return out
}

// ReplicaSet converts a ReplicaSet.
func ReplicaSet(rs *appsv1.ReplicaSet) evidence.ReplicaSet {
	out := evidence.ReplicaSet{Name: rs.Name, UID: string(rs.UID), OwnerUID: ownerUID(rs), Revision: rs.Annotations[annotationRevision]}
	for _, c := range rs.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			out.CreateFailure = c.Message
		}
	}
	return out
}

func ownerUID(object metav1.Object) string {
	return string(ptr.Deref(metav1.GetControllerOfNoCopy(object), metav1.OwnerReference{}).UID)
}

func pinned(marks map[string]string) bool {
	policy := strings.ToLower(marks["kustomize.toolkit.fluxcd.io/ssa"])
	return strings.EqualFold(marks["kustomize.toolkit.fluxcd.io/reconcile"], "disabled") || policy == "ignore" || policy == "ifnotpresent"
}
