package waiters

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Object names something to wait for. It takes a resource rather than a kind,
// so that no discovery is needed.
type Object struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for a cluster-scoped object.
	Namespace string
	Name      string
}

// String returns a name such as deployments.apps/default/web.
func (o Object) String() string {
	return path.Join(o.Resource.GroupResource().String(), o.Namespace, o.Name)
}

// Result is what one round learned about one object.
type Result struct {
	Object Object
	// Status is status.UnknownStatus when the object could not be read.
	Status status.Status
	// Message explains Status.
	Message string
}

// Compute returns the kstatus of a typed or unstructured object, which must have
// its apiVersion and kind set: without them kstatus would fall back on generic
// rules that call almost anything Current.
func Compute(object runtime.Object) (*status.Result, error) {
	if kind := object.GetObjectKind().GroupVersionKind(); kind.Kind == "" || kind.Version == "" {
		return nil, fmt.Errorf("%T has no apiVersion or kind", object)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, fmt.Errorf("converting %T: %w", object, err)
	}
	return status.Compute(&unstructured.Unstructured{Object: content})
}
