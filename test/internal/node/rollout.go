package node

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
)

// This file does the controller manager's bookkeeping for a rollout.

const revisionAnnotation = "deployment.kubernetes.io/revision"

var asControllerManager = metav1.UpdateOptions{FieldManager: "kube-controller-manager"}

// updateReplicaSet scales the current ReplicaSet, or replaces it if the pod template has changed.
func (w *Workload) updateReplicaSet(deployment *appsv1.Deployment) {
	wanted := w.newReplicaSet(deployment)
	if w.replicaSet != nil && w.replicaSet.Name == wanted.Name {
		w.scaleReplicaSet(*deployment.Spec.Replicas)
		return
	}
	if w.replicaSet != nil {
		w.scaleReplicaSet(0)
		w.updateReplicaSetStatus()
	}
	w.revision++
	wanted.Annotations = map[string]string{revisionAnnotation: strconv.Itoa(w.revision)}
	replicaSets := w.node.client.AppsV1().ReplicaSets(deployment.Namespace)
	// A rollback comes back to a template that has a ReplicaSet already.
	w.node.delete(replicaSets, wanted.Name)
	var err error
	w.replicaSet, err = replicaSets.Create(w.node.t.Context(), wanted, metav1.CreateOptions{})
	w.node.check(err)
	w.node.deleteAtEnd(replicaSets, wanted.Name)
}

func (w *Workload) newReplicaSet(deployment *appsv1.Deployment) *appsv1.ReplicaSet {
	template := *deployment.Spec.Template.DeepCopy()
	sum := fnv.New32a()
	w.node.check(json.NewEncoder(sum).Encode(template))
	hash := rand.SafeEncodeString(fmt.Sprint(sum.Sum32()))
	hashLabel := labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	template.Labels = labels.Merge(template.Labels, hashLabel)

	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name:            deployment.Name + "-" + hash,
			Labels:          template.Labels,
			OwnerReferences: ownedBy(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment")),
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: deployment.Spec.Replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels.Merge(deployment.Spec.Selector.MatchLabels, hashLabel)},
			Template: template,
		},
	}
}

func (w *Workload) scaleReplicaSet(replicas int32) {
	w.replicaSet.Spec.Replicas = ptr.To(replicas)
	var err error
	w.replicaSet, err = w.node.client.AppsV1().ReplicaSets(w.replicaSet.Namespace).
		Update(w.node.t.Context(), w.replicaSet, asControllerManager)
	w.node.check(err)
}

func (w *Workload) updateReplicaSetStatus() {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: w.replicaSet.Generation}
	for _, p := range w.pods {
		status.Replicas++
		status.FullyLabeledReplicas++
		if p.ready() {
			status.ReadyReplicas++
			status.AvailableReplicas++
		}
	}
	w.replicaSet.Status = status
	var err error
	w.replicaSet, err = w.node.client.AppsV1().ReplicaSets(w.replicaSet.Namespace).
		UpdateStatus(w.node.t.Context(), w.replicaSet, asControllerManager)
	w.node.check(err)
}

func (w *Workload) updateStatus(deployment *appsv1.Deployment, at metav1.Time) {
	w.updateReplicaSetStatus()
	// The real controller, too, sets the annotation through the status subresource.
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, revisionAnnotation, strconv.Itoa(w.revision))
	deployment.Status = deploymentStatus(deployment, w.replicaSet.Status.Replicas, w.replicaSet.Status.ReadyReplicas, at)
	_, err := w.node.client.AppsV1().Deployments(deployment.Namespace).
		UpdateStatus(w.node.t.Context(), deployment, asControllerManager)
	w.node.check(err)
}

func deploymentStatus(deployment *appsv1.Deployment, replicas, ready int32, at metav1.Time) appsv1.DeploymentStatus {
	available := appsv1.DeploymentCondition{
		Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable",
		LastUpdateTime: at, LastTransitionTime: at,
	}
	progressing := appsv1.DeploymentCondition{
		Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable",
		LastUpdateTime: at, LastTransitionTime: at,
	}
	if ready < replicas {
		available.Status, available.Reason = corev1.ConditionFalse, "MinimumReplicasUnavailable"
		progressing.Reason = "ReplicaSetUpdated"
	}
	return appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Replicas:           replicas, UpdatedReplicas: replicas,
		ReadyReplicas: ready, AvailableReplicas: ready, UnavailableReplicas: replicas - ready,
		Conditions: []appsv1.DeploymentCondition{available, progressing},
	}
}

func ownedBy(owner metav1.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}
}
