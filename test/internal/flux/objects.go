package flux

import (
	"crypto/sha256"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// component is a Deployment, and how its pods behave.
type component struct {
	deployment *appsv1.Deployment
	program    node.Program
}

func newDeployment(meta metav1.ObjectMeta, selector labels.Set, containers ...corev1.Container) *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Replicas: ptr.To[int32](1),
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: selector},
				Spec:       corev1.PodSpec{ServiceAccountName: meta.Name, Containers: containers},
			},
		},
	}
}

func newService(meta metav1.ObjectMeta, selector labels.Set, port int32, targetPort string) *corev1.Service {
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			Selector: selector,
			Ports:    []corev1.ServicePort{{Name: "http", Port: port, TargetPort: intstr.FromString(targetPort)}},
		},
	}
}

// httpProbe takes a port's name or its number.
func httpProbe(port, path string) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.Parse(port), Path: path}}}
}

func healthEndpoints(port int32) []node.Endpoint {
	return []node.Endpoint{{Port: port, Path: "/healthz"}, {Port: port, Path: "/readyz"}}
}

func runtimeNamespace() []corev1.EnvVar {
	return []corev1.EnvVar{{
		Name:      "RUNTIME_NAMESPACE",
		ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
	}}
}

func digest(content string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
}
