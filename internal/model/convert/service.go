package convert

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Backend is what a Service sees of a workload's pods.
type Backend struct {
	Labels    labels.Set
	PortNames []string
}

// BackendOf reads the pod template of a workload or a CronJob.
func BackendOf(live runtime.Object) Backend {
	var template corev1.PodTemplateSpec
	switch live := live.(type) {
	case *appsv1.Deployment:
		template = live.Spec.Template
	case *appsv1.StatefulSet:
		template = live.Spec.Template
	case *appsv1.DaemonSet:
		template = live.Spec.Template
	case *batchv1.Job:
		template = live.Spec.Template
	case *batchv1.CronJob:
		template = live.Spec.JobTemplate.Spec.Template
	}
	out := Backend{Labels: template.Labels}
	for _, c := range slices.Concat(template.Spec.Containers, template.Spec.InitContainers) {
		for _, port := range c.Ports {
			out.PortNames = append(out.PortNames, port.Name)
		}
	}
	return out
}

// namedTargets returns nil if any port targets a number.
func namedTargets(ports []corev1.ServicePort) (names []string) {
	for _, port := range ports {
		if port.TargetPort.Type != intstr.String {
			return nil
		}
		names = append(names, port.TargetPort.StrVal)
	}
	return names
}
