package node

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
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

// ExposeApp gives an app a Service of its name, and with served an endpoint. Like RunApp, it may be called concurrently.
func (n *Node) ExposeApp(ctx context.Context, app App, served bool) error {
	meta := metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name, Labels: app.Labels}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: app.podTemplate().Labels, Ports: []corev1.ServicePort{{Port: appPort}},
	}}
	if _, err := n.client.CoreV1().Services(app.Namespace).Create(ctx, service, metav1.CreateOptions{}); err != nil || !served {
		return err
	}
	return n.serveApp(ctx, app)
}

func (n *Node) serveApp(ctx context.Context, app App) error {
	meta := metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name, Labels: map[string]string{discoveryv1.LabelServiceName: app.Name}}
	_, err := n.client.DiscoveryV1().EndpointSlices(app.Namespace).Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta: meta, AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Port: new(int32(appPort))}},
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: app.podName()}}},
	}, metav1.CreateOptions{})
	return err
}
