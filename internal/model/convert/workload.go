package convert

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const annotationRevision = "deployment.kubernetes.io/revision"

// Deployment converts a Deployment.
func Deployment(d *appsv1.Deployment) model.Workload {
	out := workload(d, d.Spec.Selector, &d.Spec.Template)
	out.Paused, out.Observed = d.Spec.Paused, d.Status.ObservedGeneration >= d.Generation
	out.Revision, out.Replicas, out.Updated = d.Annotations[annotationRevision], ptr.Deref(d.Spec.Replicas, 1), d.Status.UpdatedReplicas
	out.Available = d.Status.AvailableReplicas
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentProgressing {
			out.RolledOut, out.RolledAt = c.Reason == "NewReplicaSetAvailable" && d.Status.UpdatedReplicas == d.Status.Replicas, c.LastUpdateTime.UTC()
		}
		switch {
		case c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue, c.Reason == "ReplicaSetCreateError":
			out.CreateFailure = c.Message
		case c.Reason == "ProgressDeadlineExceeded" && out.Observed:
			out.GaveUp = c.Message
		}
	}
	judged := &appsv1.Deployment{ObjectMeta: bare(d), Spec: appsv1.DeploymentSpec{Replicas: d.Spec.Replicas}, Status: d.Status}
	// With a deadline kstatus wants to hear of progress, which a paused Deployment does not report.
	if !d.Spec.Paused {
		judged.Spec.ProgressDeadlineSeconds = d.Spec.ProgressDeadlineSeconds
	}
	return withStatus(out, judged)
}

// StatefulSet converts a StatefulSet.
func StatefulSet(s *appsv1.StatefulSet) model.Workload {
	out, strategy := workload(s, s.Spec.Selector, &s.Spec.Template), s.Spec.UpdateStrategy
	out.Kind, out.Observed = model.KindStatefulSet.Name, s.Status.ObservedGeneration >= s.Generation
	out.Replicas, out.Updated = ptr.Deref(s.Spec.Replicas, 1), s.Status.UpdatedReplicas
	out.Available, out.RolledOut = s.Status.ReadyReplicas, s.Status.CurrentRevision == s.Status.UpdateRevision
	judged := &appsv1.StatefulSet{ObjectMeta: bare(s), Spec: appsv1.StatefulSetSpec{Replicas: s.Spec.Replicas, UpdateStrategy: strategy}, Status: s.Status}
	switch {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		// kstatus would call it Current without asking whether any pod is Ready.
		judged.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{}
		judged.Status.CurrentReplicas, judged.Status.CurrentRevision = s.Status.Replicas, s.Status.UpdateRevision
	case strategy.RollingUpdate == nil || ptr.Deref(strategy.RollingUpdate.Partition, 0) == 0:
		out.Revision = s.Status.UpdateRevision
	}
	return withStatus(out, judged)
}

// DaemonSet converts a DaemonSet.
func DaemonSet(d *appsv1.DaemonSet) model.Workload {
	out := workload(d, d.Spec.Selector, &d.Spec.Template)
	out.Kind, out.Observed = model.KindDaemonSet.Name, d.Status.ObservedGeneration >= d.Generation
	out.Replicas, out.Updated = d.Status.DesiredNumberScheduled, d.Status.UpdatedNumberScheduled
	out.Available, out.RolledOut = d.Status.NumberAvailable, d.Status.UpdatedNumberScheduled >= d.Status.CurrentNumberScheduled
	out.Misscheduled = d.Status.NumberMisscheduled > 0
	judged := &appsv1.DaemonSet{ObjectMeta: bare(d), Status: d.Status}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		// kstatus would wait for pods that are meant to stay as they are.
		judged.Status.UpdatedNumberScheduled = d.Status.DesiredNumberScheduled
	} else {
		out.Revision = d.Annotations[appsv1.DeprecatedTemplateGeneration]
	}
	return withStatus(out, judged)
}

// LoneReplicaSet converts a ReplicaSet that is judged in its own right.
func LoneReplicaSet(rs *appsv1.ReplicaSet) model.Workload {
	out := workload(rs, rs.Spec.Selector, &rs.Spec.Template)
	out.Kind, out.Observed = model.KindReplicaSet.Name, rs.Status.ObservedGeneration >= rs.Generation
	out.Replicas, out.CreateFailure = ptr.Deref(rs.Spec.Replicas, 1), ReplicaSet(rs).CreateFailure
	return withStatus(out, &appsv1.ReplicaSet{ObjectMeta: bare(rs), Spec: appsv1.ReplicaSetSpec{Replicas: rs.Spec.Replicas}, Status: rs.Status})
}

// Job converts a Job. It goes without kstatus, which calls a running Job Current.
func Job(j *batchv1.Job) model.Workload {
	out := workload(j, j.Spec.Selector, &j.Spec.Template)
	out.Kind, out.Observed, out.Replicas, out.Paused = model.KindJob.Name, true, 1, ptr.Deref(j.Spec.Suspend, false)
	_, out.Hook = j.Annotations["helm.sh/hook"]
	out.Template = templateDigest(&j.Spec.Template.Spec)
	out.StatusMessage = fmt.Sprintf("%d active, %d succeeded, %d failed", j.Status.Active, j.Status.Succeeded, j.Status.Failed)
	for _, c := range j.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			out.Succeeded = true
		case c.Type == batchv1.JobFailed, c.Type == batchv1.JobFailureTarget:
			out.GaveUp = cmp.Or(c.Message, c.Reason, "it failed")
		}
	}
	return out
}

// LonePod converts a pod that is judged in its own right. It goes without kstatus,
// which calls a failed pod Current.
func LonePod(p *corev1.Pod) model.Workload {
	out := workload(p, nil, &corev1.PodTemplateSpec{Spec: p.Spec})
	out.Kind, out.Observed, out.Replicas = model.KindPod.Name, true, 1
	out.Current, out.Succeeded = Pod(p).Ready, p.Status.Phase == corev1.PodSucceeded
	out.StatusMessage = "it is " + string(cmp.Or(p.Status.Phase, corev1.PodPending)) + ", and not Ready"
	if p.Status.Phase == corev1.PodFailed {
		out.GaveUp = cmp.Or(p.Status.Message, p.Status.Reason, "its phase is Failed")
	}
	return out
}

func workload(object metav1.Object, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) model.Workload {
	out := model.Workload{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: string(object.GetUID()),
		Labels: object.GetLabels(), Deleting: object.GetDeletionTimestamp() != nil,
		PodLabels: template.Labels, Containers: containers(object.GetNamespace(), &template.Spec),
		RolledAt: object.GetCreationTimestamp().UTC(), Owner: Owner(object),
		Pinned:     pinned(object.GetAnnotations()) || pinned(object.GetLabels()),
		Mounts:     mounts(object.GetNamespace(), &template.Spec),
		OwnAccount: cmp.Or(template.Spec.ServiceAccountName, model.DefaultAccount) != model.DefaultAccount && ptr.Deref(template.Spec.AutomountServiceAccountToken, true),
	}
	if selector != nil {
		out.Selector = metav1.FormatLabelSelector(selector)
	}
	return out
}

// mounts leaves out a volume of which only single files are mounted, as the kubelet does not refresh those.
func mounts(namespace string, pod *corev1.PodSpec) (refs []model.Ref) {
	whole := map[string]bool{}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			whole[mount.Name] = whole[mount.Name] || mount.SubPath+mount.SubPathExpr == ""
		}
	}
	for _, volume := range pod.Volumes {
		if isWhole, isMounted := whole[volume.Name]; isMounted && !isWhole {
			continue
		}
		if volume.ConfigMap != nil {
			refs = append(refs, model.KindConfigMap.Ref(namespace, volume.ConfigMap.Name))
		}
		if volume.Secret != nil {
			refs = append(refs, model.KindSecret.Ref(namespace, volume.Secret.SecretName))
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.ConfigMap != nil {
				refs = append(refs, model.KindConfigMap.Ref(namespace, source.ConfigMap.Name))
			}
			if source.Secret != nil {
				refs = append(refs, model.KindSecret.Ref(namespace, source.Secret.Name))
			}
		}
	}
	return refs
}

// bare is the metadata that kstatus reads. Converting the rest would be most of its cost.
func bare(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Generation: object.GetGeneration(), DeletionTimestamp: object.GetDeletionTimestamp()}
}

func withStatus(out model.Workload, judged runtime.Object) model.Workload {
	// The items of a list come without their kind.
	judged.GetObjectKind().SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(out.Ref().Kind))
	if result, err := waiters.Compute(judged); err != nil {
		out.StatusMessage = err.Error()
	} else {
		out.Current, out.StatusMessage = result.Status == status.CurrentStatus, result.Message
	}
	return out
}

// ReplicaSet converts a ReplicaSet.
func ReplicaSet(rs *appsv1.ReplicaSet) model.ReplicaSet {
	out := model.ReplicaSet{Name: rs.Name, UID: string(rs.UID), OwnerUID: ownerUID(rs), Revision: rs.Annotations[annotationRevision]}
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

// Owner names the object that controls another, or nothing. It may be cluster-scoped, which a reference does not show.
func Owner(object metav1.Object) model.Ref {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return model.Ref{}
	}
	return model.Ref{Group: schema.FromAPIVersionAndKind(owner.APIVersion, "").Group, Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name}
}

// templateDigest is the same for a CronJob and for the Jobs that it has made since it last changed.
func templateDigest(pod *corev1.PodSpec) string {
	encoded, _ := pod.Marshal() // A spec that was decoded can be encoded.
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(encoded))
}

func pinned(marks map[string]string) bool {
	policy := strings.ToLower(marks["kustomize.toolkit.fluxcd.io/ssa"])
	return strings.EqualFold(marks["kustomize.toolkit.fluxcd.io/reconcile"], "disabled") || policy == "ignore" || policy == "ifnotpresent"
}
