package flux

import (
	"encoding/json"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
)

type manifest[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
}

// resource is one custom resource, and what was last written to it.
type resource[Spec, Status any] struct {
	spec   Spec
	status Status

	t          testing.TB
	client     dynamic.ResourceInterface
	kind       metav1.TypeMeta
	meta       metav1.ObjectMeta
	controller string
	generation int64
}

func newResource[Spec, Status any](i *Installation, a api, meta metav1.ObjectMeta, spec Spec) *resource[Spec, Status] {
	stored := a.stored(i.Release)
	r := &resource[Spec, Status]{
		spec: spec, t: i.t, meta: meta, controller: a.controller,
		client: i.client.Resource(stored).Namespace(i.Namespace),
		kind:   metav1.TypeMeta{APIVersion: stored.GroupVersion().String(), Kind: a.kind},
	}
	r.writeSpec()
	return r
}

// writeSpec also creates. A plain create would be held up for 2 s on a new CRD.
func (r *resource[Spec, Status]) writeSpec() {
	body, err := json.Marshal(manifest[Spec]{TypeMeta: r.kind, Metadata: r.meta, Spec: r.spec})
	check(r.t, err)
	applied, err := r.client.Patch(r.t.Context(), r.meta.Name, types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: "flux", Force: ptr.To(true)})
	check(r.t, err)
	r.generation = applied.GetGeneration()
}

func (r *resource[Spec, Status]) writeStatus() {
	body, err := json.Marshal(map[string]Status{"status": r.status})
	check(r.t, err)
	_, err = r.client.Patch(r.t.Context(), r.meta.Name, types.MergePatchType, body,
		metav1.PatchOptions{FieldManager: r.controller}, "status")
	check(r.t, err)
}

const requestAnnotation = "reconcile.fluxcd.io/requestedAt"

// request returns the token of the latest request to reconcile, or "".
func (r *resource[Spec, Status]) request() string {
	object, err := r.client.Get(r.t.Context(), r.meta.Name, metav1.GetOptions{})
	check(r.t, err)
	return object.GetAnnotations()[requestAnnotation]
}

// ask requests a reconciliation, as `flux reconcile` does.
func (r *resource[Spec, Status]) ask(at time.Time) {
	metav1.SetMetaDataAnnotation(&r.meta, requestAnnotation, at.Format(time.RFC3339Nano))
	r.writeSpec()
}

// ready is a Ready condition for the present generation.
func (r *resource[Spec, Status]) ready(status metav1.ConditionStatus, reason, message string, at time.Time) []metav1.Condition {
	return []metav1.Condition{{
		Type: "Ready", Status: status, Reason: reason, Message: message,
		ObservedGeneration: r.generation, LastTransitionTime: metav1.NewTime(at),
	}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("simulating Flux: %v", err)
	}
}
