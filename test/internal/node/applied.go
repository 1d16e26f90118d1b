package node

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RunApplied is RunApp for a Deployment that has been applied, or applied anew. Its one pod replaces any earlier
// one, its claims are bound, and the Service of its name gets an endpoint.
func (n *Node) RunApplied(ctx context.Context, namespace, name string) error {
	since, apps, pods := metav1.NewTime(n.Now().Add(-Uptime)), n.client.AppsV1(), n.client.CoreV1().Pods(namespace)
	deployment, err := apps.Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	revision := fmt.Sprint(deployment.Generation)
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, revisionAnnotation, revision)
	deployment.Status = deploymentStatus(deployment, 1, 1, since)
	if _, err := apps.Deployments(namespace).UpdateStatus(ctx, deployment, asControllerManager); err != nil {
		return err
	}
	earlier, now := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)}, *metav1.NewDeleteOptions(0)
	if err := apps.ReplicaSets(namespace).DeleteCollection(ctx, now, earlier); err != nil {
		return err
	}
	if err := pods.DeleteCollection(ctx, now, earlier); err != nil {
		return err
	}
	replicaSet, err := n.runReplicaSet(ctx, deployment, revision)
	if err != nil {
		return err
	}
	app := App{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	template := replicaSet.Spec.Template
	if err := n.runPod(ctx, app, template, ownedBy(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")), corev1.PodRunning); err != nil {
		return err
	}
	for _, volume := range template.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			bound := []byte(`{"status": {"phase": "Bound"}}`)
			if _, err := n.client.CoreV1().PersistentVolumeClaims(namespace).Patch(ctx, claim.ClaimName, types.MergePatchType, bound, metav1.PatchOptions{}, "status"); err != nil {
				return err
			}
		}
	}
	return client.IgnoreAlreadyExists(n.serveApp(ctx, app))
}
