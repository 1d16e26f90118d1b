package flux

import (
	"encoding/json"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

type manifest[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
}

// resource is one custom resource, and the spec last written to it.
type resource[Spec any] struct {
	spec Spec

	t          node.T
	client     dynamic.ResourceInterface
	kind       metav1.TypeMeta
	meta       metav1.ObjectMeta
	controller string
}

func newResource[Spec any](i *Installation, a api, meta metav1.ObjectMeta, spec Spec) *resource[Spec] {
	stored := a.stored(i.Release)
	r := &resource[Spec]{
		spec: spec, t: i.t, meta: meta, controller: a.controller,
		client: i.client.Resource(stored).Namespace(i.Namespace),
		kind:   metav1.TypeMeta{APIVersion: stored.GroupVersion().String(), Kind: a.kind},
	}
	r.writeSpec()
	return r
}

// writeSpec also creates. A plain create would be held up for 2 s on a new CRD.
func (r *resource[Spec]) writeSpec() {
	body, err := json.Marshal(manifest[Spec]{TypeMeta: r.kind, Metadata: r.meta, Spec: r.spec})
	check(r.t, err)
	_, err = r.client.Patch(r.t.Context(), r.meta.Name, types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: "flux", Force: ptr.To(true)})
	check(r.t, err)
}

func (r *resource[Spec]) get() *unstructured.Unstructured {
	object, err := r.client.Get(r.t.Context(), r.meta.Name, metav1.GetOptions{})
	check(r.t, err)
	return object
}

func (r *resource[Spec]) patchStatus(kind types.PatchType, patch []byte) {
	_, err := r.client.Patch(r.t.Context(), r.meta.Name, kind, patch, metav1.PatchOptions{FieldManager: r.controller}, "status")
	check(r.t, err)
}

// ask requests a reconciliation, as `flux reconcile` does.
func (r *resource[Spec]) ask(at time.Time) {
	metav1.SetMetaDataAnnotation(&r.meta, fluxmeta.ReconcileRequestAnnotation, at.Format(time.RFC3339Nano))
	r.writeSpec()
}

func check(t node.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("simulating Flux: %v", err)
	}
}
