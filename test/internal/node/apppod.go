package node

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const (
	appRevision  = "6d4cf56db6"
	appPort      = 8080
	appProbePath = "/healthz"
)

func (a App) podName() string { return a.Name + "-" + appRevision + "-x7k2p" }

// podTemplate is about as large as that of a common chart, since its size is what a list costs.
func (a App) podTemplate() corev1.PodTemplateSpec {
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("http"), Path: appProbePath}}}
	resources := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	config := corev1.LocalObjectReference{Name: a.Name}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{"app.kubernetes.io/name": a.Name, "app.kubernetes.io/instance": a.Namespace},
			Annotations: map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9797"},
		},
		Spec: corev1.PodSpec{
			ServiceAccountName: a.Name,
			Containers: []corev1.Container{{
				Name:  "app",
				Image: "registry.example.com/" + a.Namespace + "/" + a.Name + ":1.4.2",
				Args:  []string{"--port=8080", "--metrics-port=9797", "--config=/etc/app/config.yaml"},
				Env: []corev1.EnvVar{
					{Name: "LOG_LEVEL", Value: "info"},
					{Name: "BACKEND_URL", Value: "http://backend." + a.Namespace + ".svc.cluster.local:8080"},
					{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
				},
				Ports:           []corev1.ContainerPort{{Name: "http", ContainerPort: appPort}, {Name: "metrics", ContainerPort: 9797}},
				Resources:       corev1.ResourceRequirements{Requests: resources, Limits: resources},
				LivenessProbe:   probe,
				ReadinessProbe:  probe,
				VolumeMounts:    []corev1.VolumeMount{{Name: "config", MountPath: "/etc/app", ReadOnly: true}},
				SecurityContext: &corev1.SecurityContext{RunAsNonRoot: ptr.To(true), ReadOnlyRootFilesystem: ptr.To(true)},
			}},
			Volumes: []corev1.Volume{{
				Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: config}},
			}},
		},
	}
}
