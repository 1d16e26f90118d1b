package change

import (
	"encoding/json"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Field reads a part of a manifest, which may be nil. What is absent or has the
// wrong type is left zero: that is for the schema to refuse.
func Field[T any](object *unstructured.Unstructured, path ...string) (value T) {
	if object == nil {
		return value
	}
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	if content, err := json.Marshal(field); err == nil {
		_ = json.Unmarshal(content, &value)
	}
	return value
}

// String is Field for a string.
func String(object *unstructured.Unstructured, path ...string) string {
	return Field[string](object, path...)
}

// Mark is a label or an annotation by which an object instructs kustomize-controller.
type Mark struct{ key, value string }

// The marks.
var (
	ReconcileDisabled = Mark{"reconcile", "disabled"}
	ApplyIgnore       = Mark{"ssa", "Ignore"}
	ApplyIfNotPresent = Mark{"ssa", "IfNotPresent"}
	PruneDisabled     = Mark{"prune", "disabled"}
	ForceEnabled      = Mark{"force", "enabled"}
)

// On reports whether any of the objects has the mark. They may be nil.
func (m Mark) On(objects ...*unstructured.Unstructured) bool {
	for _, object := range objects {
		if object != nil && ssautils.AnyInMetadata(object, map[string]string{model.KindKustomization.Group + "/" + m.key: m.value}) {
			return true
		}
	}
	return false
}

// String returns the mark as it is written.
func (m Mark) String() string { return model.KindKustomization.Group + "/" + m.key + ": " + m.value }

// OwnerLabels are those that a Kustomization puts on what it applies.
func OwnerLabels(owner model.Ref) map[string]string {
	return map[string]string{owner.Group + "/name": owner.Name, owner.Group + "/namespace": owner.Namespace}
}

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: String(crd, "spec", "group"), Kind: String(crd, "spec", "names", "kind")}
}
