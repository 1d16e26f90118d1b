package convert

import (
	"cmp"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// GenericObject converts an object that is neither Flux's nor a workload. hasStatus
// says that it is a custom resource whose kind has a status.
func GenericObject(live runtime.Object, hasStatus bool) (*model.GenericObject, error) {
	object, err := meta.Accessor(live)
	if err != nil {
		return nil, err
	}
	out := &model.GenericObject{UID: string(object.GetUID()), Generation: object.GetGeneration(), Created: object.GetCreationTimestamp().UTC(), Progress: model.Current}
	named := func(kind *model.Kind) model.Ref { return kind.Ref(object.GetNamespace(), object.GetName()) }
	switch live := live.(type) {
	case *corev1.Service:
		out.Ref, out.Headless = named(model.KindService), live.Spec.ClusterIP == corev1.ClusterIPNone
		if live.Spec.Type != corev1.ServiceTypeExternalName {
			out.Selector, out.TargetPorts = live.Spec.Selector, namedTargets(live.Spec.Ports)
		}
	case *corev1.PersistentVolumeClaim:
		out.Ref, out.Message = named(model.KindClaim), "it is "+string(cmp.Or(live.Status.Phase, corev1.ClaimPending))
		if live.Status.Phase != corev1.ClaimBound {
			out.Progress = model.InProgress
		}
		// Once a pod has been given a node, the claim has its consumer.
		if live.Status.Phase != corev1.ClaimLost && live.Annotations["volume.kubernetes.io/selected-node"] == "" {
			out.StorageClass = ptr.Deref(live.Spec.StorageClassName, "")
		}
	case *batchv1.CronJob:
		out.Ref, out.Suspended, out.Template = named(model.KindCronJob), ptr.Deref(live.Spec.Suspend, false), templateDigest(&live.Spec.JobTemplate.Spec.Template.Spec)
	case *networkingv1.Ingress:
		out.Ref, out.Routing = named(model.KindIngress), IngressRouting(live)
	case *unstructured.Unstructured:
		if !model.KindOf(refOf(live)).Routes {
			addStatusOf(live, out, hasStatus)
			break
		}
		if out.Routing, err = GatewayRouting(live); err != nil {
			return nil, err
		}
		out.Ref, out.Changed = refOf(live), cmp.Or(specWritten(live), out.Created)
	default:
		return nil, fmt.Errorf("the reply holds a %T", live)
	}
	if object.GetDeletionTimestamp() != nil {
		out.Progress = model.Terminating
	}
	return out, nil
}

// addStatusOf goes by kstatus, and by the Ready or Available condition where that is stricter.
func addStatusOf(live *unstructured.Unstructured, out *model.GenericObject, hasStatus bool) {
	result, err := waiters.Compute(live)
	if err != nil {
		result = &status.Result{Status: status.InProgressStatus, Message: err.Error()}
	}
	out.Ref, out.Progress, out.Message = refOf(live), model.Progress(result.Status), result.Message
	if !hasStatus {
		return
	}
	var common struct {
		Spec struct {
			Suspend bool `json:"suspend"`
		} `json:"spec"`
		Status *struct {
			Conditions []struct {
				Type               string `json:"type"`
				Status             string `json:"status"`
				Reason             string `json:"reason"`
				Message            string `json:"message"`
				ObservedGeneration int64  `json:"observedGeneration"`
			} `json:"conditions"`
		} `json:"status"`
	}
	// A kind that uses these names for something else goes by kstatus alone.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &common) != nil || out.Progress == model.Stalled {
		return
	}
	if out.Suspended = common.Spec.Suspend; common.Status == nil {
		out.Progress = model.Unreported
		return
	}
	if spec := specWritten(live); spec.After(statusWritten(live)) {
		out.Changed = spec
	}
	for _, c := range common.Status.Conditions {
		switch {
		case c.Type != "Ready" && c.Type != "Available":
		case c.Status != model.True:
			out.Progress, out.Message = model.InProgress, fmt.Sprintf("%s is %s: %s", c.Type, c.Status, cmp.Or(c.Message, c.Reason))
		// Some operators date a condition only when it changes.
		case c.ObservedGeneration > 0 && c.ObservedGeneration < out.Generation:
			out.Changed = specWritten(live)
		}
	}
}
