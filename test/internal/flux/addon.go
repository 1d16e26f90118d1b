package flux

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

const certManagerGroup = "cert-manager.io"

// Addon is a controller with one replica and two probes.
type Addon struct {
	Namespace, Name, Image string
	// Lease is in its own namespace. It is empty for a controller with no election.
	Lease string
}

// Install runs the add-on on a node.
func (a Addon) Install(on *node.Node) *node.Workload {
	selector := labels.Set{nameLabel: a.Name}
	container := corev1.Container{
		Name: "controller", Image: a.Image, Ports: []corev1.ContainerPort{{Name: "healthz", ContainerPort: healthPort}},
		LivenessProbe: httpProbe("healthz", "/healthz"), ReadinessProbe: httpProbe("healthz", "/readyz"),
	}
	program := node.Program{Serves: healthEndpoints(healthPort), Log: startupLog}
	if a.Lease != "" {
		program.Lock = node.Lock{Name: a.Lease, Lease: true, Duration: 15 * time.Second}
	}
	on.CreateNamespace(a.Namespace)
	return on.Deploy(newDeployment(metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name, Labels: selector}, selector, container), program, "helm")
}
