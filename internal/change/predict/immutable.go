package predict

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/normalize"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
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
	"PersistentVolumeClaim": {"spec.accessModes", "spec.storageClassName", "spec.volumeName", "spec.volumeMode", "spec.selector", "spec.dataSource", "spec.dataSourceRef"},

	"RoleBinding.rbac.authorization.k8s.io":         {"roleRef.kind", "roleRef.name"},
	"ClusterRoleBinding.rbac.authorization.k8s.io":  {"roleRef.kind", "roleRef.name"},
	"StorageClass.storage.k8s.io":                   {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass.scheduling.k8s.io":               {"value"},
	"IngressClass.networking.k8s.io":                {"spec.controller"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.scope", "spec.names.kind"},
}

// defaults are what the API server puts in those fields, by kind and path. An earlier manifest lacks them.
var defaults = map[string]string{
	"Secret type": string(corev1.SecretTypeOpaque), "StatefulSet spec.podManagementPolicy": string(appsv1.OrderedReadyPodManagement),
	"Job spec.completionMode": string(batchv1.NonIndexedCompletion), "StorageClass reclaimPolicy": string(corev1.PersistentVolumeReclaimDelete),
	"StorageClass volumeBindingMode": string(storagev1.VolumeBindingImmediate),
}

// fillClaimTemplates adds what the API server does to those of a StatefulSet.
func fillClaimTemplates(set *unstructured.Unstructured) {
	path := field.NewPath("spec", "volumeClaimTemplates")
	for i, template := range state.ClaimTemplates(state.AsBuilt(set)) {
		at := path.Index(i)
		at.Child("apiVersion").Set(set.Object, "v1")
		at.Child("kind").Set(set.Object, model.KindClaim.Name)
		at.Child("status").Set(set.Object, nil)
		at.Child("spec").Child("volumeMode").Set(set.Object, string(ptr.Deref(template.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)))
	}
}

// changedImmutableFields compares with the live object or, if that was not read, with the earlier manifest.
func changedImmutableFields(s *subject) (changed []string) {
	// The API server writes a quantity or a default in its own way.
	normalized := func(manifest *unstructured.Unstructured) *unstructured.Unstructured {
		object := s.applier.AsApplied(s.Object, manifest)
		_ = normalize.Unstructured(object) // What does not fit its Go type is compared as it is.
		fillClaimTemplates(object)
		return object
	}
	desired := normalized(s.Manifest)
	var live *unstructured.Unstructured
	if s.live != nil {
		live = normalized(s.live)
	}
	var before *unstructured.Unstructured
	if s.before != nil && s.before.Manifest != nil {
		before = normalized(s.before.Manifest)
	}
	if live = cmp.Or(live, before); live == nil {
		return nil
	}
	at := func(object *unstructured.Unstructured, path string) any {
		if object == nil {
			return nil
		}
		value, _ := field.NewPath(strings.Split(path, ".")...).Get(object.Object)
		if fallback, has := defaults[s.Kind+" "+path]; has && (value == nil || value == "") {
			return fallback
		}
		return value
	}
	paths := immutableFields[state.GroupKind(s.Ref).String()]
	if at(live, "immutable") == true {
		paths = slices.Concat(paths, []string{"data", "binaryData"})
	}
	// A Job that has yet to start may be changed in more ways, and an ExternalName has no address.
	if at(live, "spec.suspend") == true || at(live, "spec.type") == string(corev1.ServiceTypeExternalName) {
		return nil
	}
	for _, path := range paths {
		wanted, present, earlier := at(desired, path), at(live, path), at(before, path)
		// A claim's class and volume may be set once.
		if present == nil && (path == "spec.storageClassName" || path == "spec.volumeName" || path == "spec.volumeMode") {
			continue
		}
		if keys := field.NewPath(strings.Split(path, ".")...); !s.Knows(keys) || (s.before != nil && !s.before.Knows(keys)) {
			// Only the earlier build has the same stand-ins, and so shows whether anything else differs.
			if before != nil && slices.ContainsFunc(state.Differences(s.before.Object, s.Object.Object), func(d field.Difference) bool {
				return d.Path.Within(keys) && s.Knows(d.Path) && s.before.Knows(d.Path)
			}) {
				changed = append(changed, path)
			}
			continue
		}
		// A plain field that is left out gets its default, which may be what it was.
		_, isPlain := earlier.(string)
		removes := !isPlain && covers(present, earlier) && !covers(wanted, earlier)
		if removes || !covers(present, wanted) {
			changed = append(changed, path)
		}
	}
	if s.Is(model.KindClaim) && s.live != nil && shrinks(s.live, state.WithoutGuesses(s.Object.Object)) {
		changed = append(changed, "spec.resources.requests.storage, which may only grow,")
	}
	return changed
}

// shrinks reports whether a claim asks for less than it did, and than it has.
func shrinks(live, desired *unstructured.Unstructured) bool {
	was, _ := state.Decode[corev1.PersistentVolumeClaim](live)
	now, _ := state.Decode[corev1.PersistentVolumeClaim](desired)
	if was == nil || now == nil || now.Spec.Resources.Requests.Storage().IsZero() {
		return false
	}
	wanted, has := now.Spec.Resources.Requests.Storage(), was.Status.Capacity.Storage()
	return wanted.Cmp(*was.Spec.Resources.Requests.Storage()) < 0 && (has.IsZero() || wanted.Cmp(*has) <= 0)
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
