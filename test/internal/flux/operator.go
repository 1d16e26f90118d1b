package flux

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// OperatorName is the Deployment of the Flux Operator.
const OperatorName = "flux-operator"

const instanceName = "flux"

var operatorLabels = labels.Set{nameLabel: OperatorName}

func (o Options) operator() component {
	meta := metav1.ObjectMeta{Name: OperatorName, Namespace: o.Namespace, Labels: operatorLabels}
	return component{
		deployment: newDeployment(meta, operatorLabels, corev1.Container{
			Name:           "manager",
			Image:          "ghcr.io/controlplaneio-fluxcd/flux-operator:v0.58.1",
			Env:            runtimeNamespace(),
			Ports:          []corev1.ContainerPort{{Name: "http", ContainerPort: 8081}},
			LivenessProbe:  httpProbe("8081", "/healthz"),
			ReadinessProbe: httpProbe("8081", "/readyz"),
		}),
		program: node.Program{
			Serves: healthEndpoints(8081),
			Lock:   node.Lock{Name: OperatorName, Lease: true, Duration: 35 * time.Second},
			Log:    startupLog,
		},
	}
}

type instanceSpec struct {
	Distribution struct {
		Version  string `json:"version"`
		Registry string `json:"registry"`
	} `json:"distribution"`
	Components []string `json:"components"`
	Sync       struct {
		Kind string `json:"kind"`
		URL  string `json:"url"`
		Ref  string `json:"ref"`
		Path string `json:"path"`
	} `json:"sync"`
}

type instanceStatus struct {
	Conditions            []metav1.Condition `json:"conditions"`
	LastAppliedRevision   string             `json:"lastAppliedRevision"`
	LastAttemptedRevision string             `json:"lastAttemptedRevision"`
	Components            []instanceImage    `json:"components"`
}

type instanceImage struct {
	Name       string `json:"name"`
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
}

// Instance is the FluxInstance from which the operator installed Flux.
type Instance struct {
	node     *node.Node
	resource *resource[instanceSpec, instanceStatus]
}

func newInstance(i *Installation) *Instance {
	spec := instanceSpec{Components: i.controllers()}
	spec.Distribution.Version, spec.Distribution.Registry = "2.x", "ghcr.io/fluxcd"
	spec.Sync.Kind, spec.Sync.URL = "GitRepository", "ssh://git@git.example.com/fleet"
	spec.Sync.Ref, spec.Sync.Path = "refs/heads/main", "clusters/test"
	r := newResource[instanceSpec, instanceStatus](i, fluxInstances, metav1.ObjectMeta{Name: instanceName}, spec)

	revision := string(i.Release) + "@" + digest(string(i.Release))
	r.status = instanceStatus{
		Conditions:          r.ready(metav1.ConditionTrue, succeeded, "Reconciliation finished in 9s", i.node.Now()),
		LastAppliedRevision: revision, LastAttemptedRevision: revision,
	}
	for _, name := range i.controllers() {
		r.status.Components = append(r.status.Components, instanceImage{name, "ghcr.io/fluxcd/" + name, pins[i.Release][name]})
	}
	r.writeStatus()
	return &Instance{node: i.node, resource: r}
}

// Fail is the operator failing to reconcile the instance.
func (i *Instance) Fail(reason, message string) {
	i.resource.status.Conditions = i.resource.ready(metav1.ConditionFalse, reason, message, i.node.Now())
	i.resource.writeStatus()
}

// Edit changes the spec, and leaves the status Ready for the generation before.
func (i *Instance) Edit() {
	i.resource.spec.Distribution.Registry = "registry.example.com/fluxcd"
	i.resource.writeSpec()
}
