package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

type inventory struct {
	Entries []struct {
		ID      string `json:"id"`
		Version string `json:"v"`
	} `json:"entries"`
}

func (i *inventory) all(yield func(snapshot.Entry) bool) {
	for _, entry := range ptr.Deref(i, inventory{}).Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		ref := evidence.Ref{Kind: id.GroupKind.Kind, Namespace: id.Namespace, Name: id.Name}
		if err == nil && !yield(snapshot.Entry{Ref: ref, Group: id.GroupKind.Group, Version: entry.Version}) {
			return
		}
	}
}

// judged leaves out the bulk of an inventory, on which no rule has anything to say.
func (i *inventory) judged() *[]snapshot.Entry {
	if i == nil {
		return nil
	}
	entries, seen := []snapshot.Entry{}, sets.New[schema.GroupVersionKind]()
	for entry := range i.all {
		unstable := strings.Contains(entry.Version, "alpha") || strings.Contains(entry.Version, "beta")
		if api := entry.GroupVersionKind(); unstable || entry.IsWorkload() || profile.IsFluxGroup(entry.Group) || !seen.Has(api) {
			entries = append(entries, entry)
			seen.Insert(api)
		}
	}
	return &entries
}

// Managed converts an object of any of Flux's kinds. watched are the fields of which it should say whether they are set.
func Managed(live *unstructured.Unstructured, watched []string) (snapshot.FluxObject, error) {
	var o FluxObject
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &o); err != nil {
		return snapshot.FluxObject{}, fmt.Errorf("%s/%s: %w", live.GetNamespace(), live.GetName(), err)
	}
	out := snapshot.FluxObject{
		SyncObject: *common(&o), Generation: o.Metadata.Generation, Deleting: o.Metadata.DeletionTimestamp != nil,
		NewSpec:     o.Status.ObservedGeneration != o.Metadata.Generation,
		Static:      o.Kind == "HelmRepository" && o.Spec.Type == "oci",
		Reconciling: meta.IsStatusConditionTrue(o.Status.Conditions, "Reconciling"),
		Consumed:    cmp.Or(o.Status.ObservedSourceArtifactRevision, o.Status.LastAppliedRevision),
		Remote:      o.Spec.KubeConfig != nil, Inventory: o.Status.Inventory.judged(),
	}
	local := func(kind string, ref evidence.Ref) evidence.Ref {
		return evidence.Ref{Kind: kind, Namespace: cmp.Or(ref.Namespace, out.Namespace), Name: ref.Name}
	}
	switch {
	case o.Spec.ImageRepositoryRef.Name != "":
		out.Source = local("ImageRepository", o.Spec.ImageRepositoryRef)
	case o.Spec.ChartRef.Name != "":
		out.Source = local(o.Spec.ChartRef.Kind, o.Spec.ChartRef)
	case o.Kind == fluxapi.HelmRelease:
		// A HelmChart has a field of the same name and another type, so this one is read by path.
		namespace, _, _ := unstructured.NestedString(live.Object, "spec", "chart", "spec", "sourceRef", "namespace")
		out.Source, out.OwnsSource = local(fluxapi.HelmChart, evidence.Ref{Namespace: namespace, Name: out.Namespace + "-" + out.Name}), true
	}
	if o.Kind == fluxapi.HelmRelease {
		out.Revision, out.Consumed = out.Attempted, cmp.Or(o.Status.LastAttemptedRevisionDigest, out.Attempted)
	}
	if released := meta.FindStatusCondition(o.Status.Conditions, "Released"); released != nil && released.Status == metav1.ConditionFalse {
		out.Unreleased = released.Message
	}
	for _, dependency := range o.Spec.DependsOn {
		out.DependsOn = append(out.DependsOn, local(o.Kind, dependency))
	}
	for _, entry := range o.Metadata.ManagedFields {
		if entry.Subresource == "status" && entry.Time.After(out.Written) {
			out.Written = entry.Time.UTC()
		}
	}
	for _, field := range watched {
		if path, value, _ := strings.Cut(field, "="); isSet(live.Object, strings.Split(path, "."), value) {
			out.Fields = append(out.Fields, field)
		}
	}
	if out.Ready.Status == snapshot.True {
		out.Ready.Message = ""
	}
	return out, nil
}

// isSet follows a path through objects and lists. value, if any, is what must be at its end.
func isSet(node any, path []string, value string) bool {
	if list, ok := node.([]any); ok && len(path) > 0 {
		return slices.ContainsFunc(list, func(item any) bool { return isSet(item, path, value) })
	}
	if len(path) == 0 {
		return node != nil && (value == "" || fmt.Sprint(node) == value)
	}
	object, ok := node.(map[string]any)
	return ok && isSet(object[path[0]], path[1:], value)
}
