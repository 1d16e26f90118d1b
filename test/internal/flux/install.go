// Package flux builds Flux, as each install method leaves it, and its
// neighbours, on a simulated node. The objects are our own, modelled on those of
// real clusters and on each method's documentation.
package flux

import (
	"bytes"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// Installation is a healthy Flux, until a test breaks it.
type Installation struct {
	Options
	// Sync is nil unless the method is Bootstrap or Operator.
	Sync *Sync
	// Instance is nil unless the method is Operator.
	Instance *Instance

	t         node.T
	client    dynamic.Interface
	node      *node.Node
	workloads map[string]*node.Workload
}

// Install runs Flux on a node. Its CRDs must exist already.
func Install(t node.T, client dynamic.Interface, on *node.Node, options Options) *Installation {
	t.Helper()
	i := &Installation{Options: options.withDefaults(), t: t, client: client, node: on, workloads: map[string]*node.Workload{}}
	on.CreateNamespace(i.Namespace)
	for _, service := range i.services() {
		on.Expose(service)
	}
	for _, c := range i.components() {
		i.workloads[c.deployment.Name] = on.Deploy(c.deployment, c.program, i.manager())
	}
	if i.Method == Bootstrap || i.Method == Operator {
		i.Sync = i.AddSync(i.Namespace)
	}
	if i.Method == Operator {
		i.Instance = newInstance(i)
	}
	return i
}

// Workload returns the Deployment of that name.
func (i *Installation) Workload(name string) *node.Workload {
	i.t.Helper()
	workload, found := i.workloads[name]
	if !found {
		i.t.Fatalf("this install has no Deployment named %s", name)
	}
	return workload
}

// RollOut moves the Deployments to another release, one after another. It
// leaves the CRDs and the sync as they are.
func (i *Installation) RollOut(release Release) {
	i.Release = release
	for _, c := range i.components() {
		workload := i.Workload(c.deployment.Name)
		workload.Deployment, workload.Program = c.deployment, c.program
		workload.RollOut()
	}
}

// RollOutByHand is RollOut by `flux install`, behind the back of Git.
func (i *Installation) RollOutByHand(release Release) {
	for _, workload := range i.workloads {
		workload.Manager = "flux"
	}
	i.Method = CLI // it cannot remove the labels that kustomize-controller owns
	i.RollOut(release)
}

// Export returns what `flux install --export` would, cut down to CRDs, Services and Deployments.
func Export(t node.T, options Options) []byte {
	t.Helper()
	options.Method = CLI
	options = options.withDefaults()
	var objects []runtime.Object
	for _, crd := range options.crds() {
		objects = append(objects, crd)
	}
	for _, service := range options.services() {
		objects = append(objects, service)
	}
	for _, c := range options.components() {
		objects = append(objects, c.deployment)
	}
	var file bytes.Buffer
	for _, object := range objects {
		document, err := yaml.Marshal(object)
		check(t, err)
		file.WriteString("---\n")
		file.Write(document)
	}
	return file.Bytes()
}
