package node

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// App is a workload with one pod that serves nothing, and so is cheap enough to have by the thousand.
type App struct {
	// Kind is Deployment, StatefulSet, DaemonSet or Job.
	Kind string
	metav1.ObjectMeta
}

// GroupVersionKind is the app's API.
func (a App) GroupVersionKind() schema.GroupVersionKind {
	if a.Kind == "Job" {
		return batchv1.SchemeGroupVersion.WithKind(a.Kind)
	}
	return appsv1.SchemeGroupVersion.WithKind(a.Kind)
}

// RunApp leaves the objects of an app that has worked for Uptime, or of a Job that
// has succeeded. Unlike the rest of a node, it may be called concurrently, and
// what it creates outlives the test.
func (n *Node) RunApp(ctx context.Context, app App) error {
	since := metav1.NewTime(n.Now().Add(-Uptime))
	template, apps := app.podTemplate(), n.client.AppsV1()
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	ownerKind, phase := app.GroupVersionKind(), corev1.PodRunning
	var (
		owner metav1.Object
		err   error
	)
	switch app.Kind {
	case "Deployment":
		ownerKind.Kind, template.Labels = "ReplicaSet", withTemplateHash(template.Labels)
		owner, err = n.runDeployment(ctx, app, since)
	case "StatefulSet":
		set := &appsv1.StatefulSet{ObjectMeta: app.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}}
		owner, err = createWithStatus(ctx, apps.StatefulSets(app.Namespace), set, func(s *appsv1.StatefulSet) {
			s.Status = appsv1.StatefulSetStatus{
				ObservedGeneration: 1, Replicas: 1, CurrentReplicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
				CurrentRevision: app.Name + "-" + appRevision, UpdateRevision: app.Name + "-" + appRevision,
			}
		})
	case "DaemonSet":
		set := &appsv1.DaemonSet{ObjectMeta: app.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
		owner, err = createWithStatus(ctx, apps.DaemonSets(app.Namespace), set, func(s *appsv1.DaemonSet) {
			s.Status = appsv1.DaemonSetStatus{
				ObservedGeneration: 1, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberReady: 1, NumberAvailable: 1,
			}
		})
	case "Job":
		template.Spec.RestartPolicy, phase = corev1.RestartPolicyNever, corev1.PodSucceeded
		job := &batchv1.Job{ObjectMeta: app.ObjectMeta, Spec: batchv1.JobSpec{Template: template}}
		owner, err = createWithStatus(ctx, n.client.BatchV1().Jobs(app.Namespace), job, func(j *batchv1.Job) {
			j.Status = batchv1.JobStatus{Succeeded: 1, StartTime: &since, CompletionTime: &since, Conditions: []batchv1.JobCondition{
				{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue, LastTransitionTime: since},
				{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: since},
			}}
		})
	default:
		err = fmt.Errorf("a %s is no app", app.Kind)
	}
	if err != nil {
		return err
	}
	return n.runPod(ctx, app, template, ownedBy(owner, ownerKind), phase)
}

// runPod leaves a pod that has passed its probes for Uptime.
func (n *Node) runPod(ctx context.Context, app App, template corev1.PodTemplateSpec, owners []metav1.OwnerReference, phase corev1.PodPhase) error {
	template.Name, template.OwnerReferences, template.Spec.NodeName = app.podName(), owners, n.name
	_, err := createWithStatus(ctx, n.client.CoreV1().Pods(app.Namespace), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
		func(created *corev1.Pod) {
			(&pod{Pod: created, paths: map[int32][]string{appPort: {appProbePath}}}).setRunning(metav1.NewTime(n.Now().Add(-Uptime)))
			created.Status.Phase = phase
		})
	return err
}

// CrashApp makes an app's pod crash-loop. Its owner's status has yet to follow.
func (n *Node) CrashApp(ctx context.Context, app App, crash Crash) error {
	pods := n.client.CoreV1().Pods(app.Namespace)
	live, err := pods.Get(ctx, app.podName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	live.Status.ContainerStatuses = nil
	(&pod{Pod: live, program: Program{Crash: &crash}}).setRunning(metav1.NewTime(n.Now()))
	_, err = pods.UpdateStatus(ctx, live, metav1.UpdateOptions{FieldManager: "kubelet"})
	return err
}

func (n *Node) runDeployment(ctx context.Context, app App, since metav1.Time) (*appsv1.ReplicaSet, error) {
	template, apps := app.podTemplate(), n.client.AppsV1()
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	deployment := &appsv1.Deployment{ObjectMeta: app.ObjectMeta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
	deployment, err := createWithStatus(ctx, apps.Deployments(app.Namespace), deployment, func(d *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, revisionAnnotation, "1")
		d.Status = deploymentStatus(d, 1, 1, since)
	})
	if err != nil {
		return nil, err
	}
	return n.runReplicaSet(ctx, deployment, "1")
}

func (n *Node) runReplicaSet(ctx context.Context, deployment *appsv1.Deployment, revision string) (*appsv1.ReplicaSet, error) {
	template := deployment.Spec.Template
	template.Labels = withTemplateHash(template.Labels)
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: deployment.Name + "-" + appRevision, Labels: template.Labels, Annotations: map[string]string{revisionAnnotation: revision},
			OwnerReferences: ownedBy(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment")),
		},
		Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}
	return createWithStatus(ctx, n.client.AppsV1().ReplicaSets(deployment.Namespace), replicaSet, func(rs *appsv1.ReplicaSet) {
		rs.Status = appsv1.ReplicaSetStatus{ObservedGeneration: 1, Replicas: 1, FullyLabeledReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	})
}

func withTemplateHash(podLabels labels.Set) labels.Set {
	return labels.Merge(podLabels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: appRevision})
}

type statusClient[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

func createWithStatus[T any](ctx context.Context, client statusClient[T], object T, setStatus func(T)) (T, error) {
	created, err := client.Create(ctx, object, metav1.CreateOptions{})
	if err != nil {
		return created, err
	}
	setStatus(created)
	return client.UpdateStatus(ctx, created, asControllerManager)
}
