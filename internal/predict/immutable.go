package predict

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
)

// immutableFields are the well-known ones, by kind and group.
var immutableFields = map[string][]string{
	"Deployment.apps":       {"spec.selector"},
	"DaemonSet.apps":        {"spec.selector"},
	"ReplicaSet.apps":       {"spec.selector"},
	"StatefulSet.apps":      {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"Job.batch":             {"spec.selector", "spec.completionMode", "spec.template"},
	"Service":               {"spec.clusterIP"},
	"Secret":                {"type"},
	"PersistentVolumeClaim": {"spec.accessModes", "spec.storageClassName", "spec.volumeName", "spec.volumeMode", "spec.selector"},

	"RoleBinding.rbac.authorization.k8s.io":         {"roleRef.kind", "roleRef.name"},
	"ClusterRoleBinding.rbac.authorization.k8s.io":  {"roleRef.kind", "roleRef.name"},
	"StorageClass.storage.k8s.io":                   {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass.scheduling.k8s.io":               {"value"},
	"IngressClass.networking.k8s.io":                {"spec.controller"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.scope", "spec.names.kind"},
}

// changedImmutableFields compares with the live object or, if that was not read, with the earlier manifest.
func changedImmutableFields(o *change.Object, desired, live *unstructured.Unstructured) (changed []string) {
	var before *unstructured.Unstructured
	if o.Before() != nil && o.Before().Exact() {
		before = asApplied(o, o.Before())
	}
	if live == nil {
		if live = before; live == nil {
			return nil
		}
	}
	paths := immutableFields[change.GroupKind(o.Ref).String()]
	if change.Field[bool](live, "immutable") {
		paths = slices.Concat(paths, []string{"data", "binaryData"})
	}
	// A Job that has yet to start may be changed in more ways, and an ExternalName has no address.
	if change.Field[bool](live, "spec", "suspend") || change.String(live, "spec", "type") == "ExternalName" {
		return nil
	}
	for _, path := range paths {
		at := func(object *unstructured.Unstructured) any {
			return change.Field[any](object, strings.Split(path, ".")...)
		}
		wanted, present, earlier := at(desired), at(live), at(before)
		// A claim's class and volume may be set once.
		if present == nil && o.Kind == "PersistentVolumeClaim" {
			continue
		}
		// A plain field that is left out gets its default, which may be what it was.
		_, isPlain := earlier.(string)
		removes := !isPlain && covers(present, earlier) && !covers(wanted, earlier)
		if removes || !covers(present, wanted) {
			changed = append(changed, path)
		}
	}
	return changed
}

// covers reports whether a value has all that another sets, and perhaps defaults besides.
func covers(whole, part any) bool {
	switch part := part.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for name, value := range part {
			if !covers(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return slices.EqualFunc(items, part, covers)
	default:
		return part == "" || reflect.DeepEqual(whole, part)
	}
}
