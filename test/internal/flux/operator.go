package flux

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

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
	resource *resource[instanceSpec]
	status   instanceStatus
}

func newInstance(i *Installation) *Instance {
	spec := instanceSpec{Components: i.controllers()}
	spec.Distribution.Version, spec.Distribution.Registry = "2.x", "ghcr.io/fluxcd"
	spec.Sync.Kind, spec.Sync.URL = "GitRepository", "ssh://git@git.example.com/fleet"
	spec.Sync.Ref, spec.Sync.Path = "refs/heads/main", "clusters/test"
	r := newResource(i, fluxInstances, metav1.ObjectMeta{Name: instanceName}, spec)

	revision := string(i.Release) + "@" + digest(string(i.Release))
	status := instanceStatus{LastAppliedRevision: revision, LastAttemptedRevision: revision}
	for _, name := range i.controllers() {
		status.Components = append(status.Components, instanceImage{name, "ghcr.io/fluxcd/" + name, pins[i.Release][name]})
	}
	instance := &Instance{node: i.node, resource: r, status: status}
	instance.report(metav1.ConditionTrue, "ReconciliationSucceeded", "Reconciliation finished in 9s")
	return instance
}

// Fail is the operator failing to reconcile the instance.
func (i *Instance) Fail(reason, message string) {
	i.report(metav1.ConditionFalse, reason, message)
}

func (i *Instance) report(ready metav1.ConditionStatus, reason, message string) {
	i.status.Conditions = []metav1.Condition{{
		Type: "Ready", Status: ready, Reason: reason, Message: message,
		ObservedGeneration: i.resource.get().GetGeneration(), LastTransitionTime: metav1.NewTime(i.node.Now()),
	}}
	patch, err := json.Marshal(map[string]instanceStatus{"status": i.status})
	check(i.resource.t, err)
	i.resource.patchStatus(types.MergePatchType, patch)
}

// Edit changes the spec, and leaves the status Ready for the generation before.
func (i *Instance) Edit() {
	i.resource.spec.Distribution.Registry = "registry.example.com/fluxcd"
	i.resource.writeSpec()
}
