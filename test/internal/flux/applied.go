package flux

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

const gadgetGroup = "gadgets.example.com"

func gadgetAPI(n int) api {
	return api{"gadget-operator", gadgetGroup, fmt.Sprint("Gadget", n), fmt.Sprintf("gadget%ds", n), []apiVersion{{"v1", "0.1", ""}}}
}

// CreateForGadgets is Create for as many kinds of custom resource, from Gadget0 on.
func (c CRDs) CreateForGadgets(ctx context.Context, kinds int) error {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for n := range kinds {
		crds = append(crds, gadgetAPI(n).crd(Future, nil))
	}
	return c.create(ctx, crds...)
}

// ApplyGadget writes a custom resource of the nth kind, with its operator's word on it. The
// inventory lists those that were applied before Create.
func (t *Tenant) ApplyGadget(ctx context.Context, n int, ready metav1.ConditionStatus, message string) error {
	a := gadgetAPI(n)
	gadget := &unstructured.Unstructured{}
	err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: %s/v1, kind: %s, metadata: {name: gadget, namespace: %s}, spec: {size: 1},
  status: {conditions: [{type: Ready, status: %q, reason: Reconciled, message: %q}]}}`, gadgetGroup, a.kind, t.Namespace, ready, message), gadget)
	if err != nil {
		return err
	}
	client := t.install.client.Resource(a.stored(Future)).Namespace(t.Namespace)
	if _, err := client.Apply(ctx, gadget.GetName(), gadget, metav1.ApplyOptions{FieldManager: Kustomize}); err != nil {
		return err
	}
	t.Custom = append(t.Custom, gadget)
	_, err = client.ApplyStatus(ctx, gadget.GetName(), gadget, metav1.ApplyOptions{FieldManager: a.controller})
	return err
}

// Apps are all of the tenant's. The inventories list a Service for each.
func (t *Tenant) Apps() (apps []node.App) {
	for _, applier := range slices.Concat(t.Kustomizations, t.Releases) {
		apps = append(apps, applier.Apps...)
	}
	return apps
}
