package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// AnnotationRequestedAt asks a Flux controller to reconcile an object.
const AnnotationRequestedAt = "reconcile.fluxcd.io/requestedAt"

// fluxObject has the judged fields of all of Flux's kinds, which are the same in all their API versions.
type fluxObject struct {
	Spec struct {
		Suspend            bool        `json:"suspend"`
		Type               string      `json:"type"`
		Path               string      `json:"path"`
		SourceRef          model.Ref   `json:"sourceRef"`
		ChartRef           model.Ref   `json:"chartRef"`
		ImageRepositoryRef model.Ref   `json:"imageRepositoryRef"`
		DependsOn          []model.Ref `json:"dependsOn"`
		Sources            []model.Ref `json:"sources"`
		ValuesFrom         []model.Ref `json:"valuesFrom"`
		PostBuild          struct {
			SubstituteFrom []model.Ref `json:"substituteFrom"`
		} `json:"postBuild"`
		ServiceAccountName string    `json:"serviceAccountName"`
		Interval           string    `json:"interval"`
		URL                string    `json:"url"`
		Ref                sourceRef `json:"ref"`
		KubeConfig         *struct{} `json:"kubeConfig"`
	} `json:"spec"`
	Status struct {
		FluxStatus                     `json:",inline"`
		LastHandledReconcileAt         string `json:"lastHandledReconcileAt"`
		LastAttemptedRevision          string `json:"lastAttemptedRevision"`
		LastAttemptedRevisionDigest    string `json:"lastAttemptedRevisionDigest"`
		LastAppliedOriginRevision      string `json:"lastAppliedOriginRevision"`
		ObservedSourceArtifactRevision string `json:"observedSourceArtifactRevision"`
		Artifact                       struct {
			URL            string            `json:"url"`
			Digest         string            `json:"digest"`
			Revision       string            `json:"revision"`
			LastUpdateTime metav1.Time       `json:"lastUpdateTime"`
			Metadata       map[string]string `json:"metadata"`
		} `json:"artifact"`
		History []struct {
			FirstReconciled      metav1.Time       `json:"firstReconciled"`
			LastReconciled       metav1.Time       `json:"lastReconciled"`
			LastDeployed         metav1.Time       `json:"lastDeployed"`
			LastReconciledStatus string            `json:"lastReconciledStatus"`
			Metadata             map[string]string `json:"metadata"`
		} `json:"history"`
		Inventory *inventory `json:"inventory"`
	} `json:"status"`
}

// FluxStatus is what all of Flux's kinds report.
type FluxStatus struct {
	ObservedGeneration  int64              `json:"observedGeneration"`
	Conditions          []metav1.Condition `json:"conditions"`
	LastAppliedRevision string             `json:"lastAppliedRevision"`
}

// changeLog is the list of what was applied before an error, which kustomize-controller appends to it.
var changeLog = regexp.MustCompile(`(?:\n\w+/\S+ (?:created|configured|unchanged|skipped))+\n*$`)

// ready goes by the condition's own generation, since the status's stays behind
// after a failure. Flux 0.x set only the latter.
func (s FluxStatus) ready(generation int64) model.Condition {
	c := meta.FindStatusCondition(s.Conditions, "Ready")
	if c == nil {
		return model.Condition{}
	}
	return model.Condition{
		Status: string(c.Status), Reason: c.Reason, Message: changeLog.ReplaceAllString(c.Message, ""), Since: c.LastTransitionTime.UTC(),
		Current: cmp.Or(c.ObservedGeneration, s.ObservedGeneration) == generation ||
			(c.Status == metav1.ConditionTrue && s.ObservedGeneration == generation),
	}
}

func (s FluxStatus) stalled() bool { return meta.IsStatusConditionTrue(s.Conditions, "Stalled") }

// FluxObject converts an object of any of Flux's kinds. watched are the fields of which it should say whether they are set.
func FluxObject(live *unstructured.Unstructured, watched []string) (*model.FluxObject, error) {
	var o fluxObject
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &o); err != nil {
		return nil, fmt.Errorf("%s/%s: %w", live.GetNamespace(), live.GetName(), err)
	}
	spec, status, deleted := &o.Spec, &o.Status, live.GetDeletionTimestamp()
	out := &model.FluxObject{
		Ref: refOf(live), UID: string(live.GetUID()), Labels: live.GetLabels(), Generation: live.GetGeneration(), NewSpec: status.ObservedGeneration != live.GetGeneration(),
		Deleting: deleted != nil, DeletedAt: ptr.Deref(deleted, metav1.Time{}).UTC(), Written: statusWritten(live),
		Suspended: spec.Suspend || isDisabled(live), Static: live.GetKind() == model.KindHelmRepository.Name && spec.Type == "oci",
		Ready: status.ready(live.GetGeneration()), Stalled: status.stalled(),
		Requested: live.GetAnnotations()[AnnotationRequestedAt], Handled: status.LastHandledReconcileAt,
		Revision:       cmp.Or(status.Artifact.Revision, status.LastAppliedRevision),
		OriginRevision: cmp.Or(status.Artifact.Metadata["org.opencontainers.image.revision"], status.LastAppliedOriginRevision),
		Artifact:       model.Artifact{URL: status.Artifact.URL, Digest: status.Artifact.Digest},
		ArtifactBuilt:  status.Artifact.LastUpdateTime.UTC(),
		Attempted:      status.LastAttemptedRevision, Consumed: status.ObservedSourceArtifactRevision,
		ServiceAccount: spec.ServiceAccountName, Path: spec.Path, Remote: spec.KubeConfig != nil, Inventory: status.Inventory.entries(),
	}
	o.addReferences(out, live)
	o.addProgress(out)
	o.addRepositories(out)
	for _, field := range watched {
		if path, value, _ := strings.Cut(field, "="); isSet(live.Object, strings.Split(path, "."), value) {
			out.Fields = append(out.Fields, field)
		}
	}
	return out, nil
}

func (o *fluxObject) addReferences(out *model.FluxObject, live *unstructured.Unstructured) {
	local := func(kind string, ref model.Ref) model.Ref {
		return model.Ref{Kind: kind, Namespace: cmp.Or(ref.Namespace, out.Namespace), Name: ref.Name}.WithDefaultGroup()
	}
	switch source := cmp.Or(o.Spec.ChartRef, o.Spec.SourceRef); {
	case o.Spec.ImageRepositoryRef.Name != "":
		out.Source = local(model.KindImageRepository.Name, o.Spec.ImageRepositoryRef)
	case out.Is(model.KindExternalArtifact) && source.Kind != model.KindArtifactGenerator.Name:
		// Anyone's controller may have written it.
	case source.Name != "":
		out.Source = local(source.Kind, source)
	case out.Is(model.KindHelmRelease):
		// A HelmChart has a field of the same name and another type, so this one is read by path.
		namespace, _, _ := unstructured.NestedString(live.Object, "spec", "chart", "spec", "sourceRef", "namespace")
		out.Source, out.OwnsSource = local(model.KindHelmChart.Name, model.Ref{Namespace: namespace, Name: out.Namespace + "-" + out.Name}), true
	}
	for _, dependency := range o.Spec.DependsOn {
		// A ResourceSet may depend on any kind.
		if ref := local(cmp.Or(dependency.Kind, out.Kind), dependency); model.KindOf(ref).IsFlux() {
			out.DependsOn = append(out.DependsOn, ref)
		}
	}
	for _, source := range o.Spec.Sources {
		out.Sources = append(out.Sources, local(source.Kind, source))
	}
	for _, values := range slices.Concat(o.Spec.ValuesFrom, o.Spec.PostBuild.SubstituteFrom) {
		out.Values = append(out.Values, local(values.Kind, values))
	}
}

// isDisabled is how the kinds that have no spec.suspend are suspended.
func isDisabled(live *unstructured.Unstructured) bool {
	return model.KindOf(refOf(live)).Controller != model.KindKustomization.Controller &&
		strings.EqualFold(live.GetAnnotations()[live.GroupVersionKind().Group+"/reconcile"], "disabled")
}

func (o *fluxObject) addProgress(out *model.FluxObject) {
	if c := meta.FindStatusCondition(o.Status.Conditions, "Reconciling"); c != nil {
		out.Reconciling, out.CheckingHealth = c.Status == metav1.ConditionTrue, strings.Contains(c.Message, "health checks")
	}
	if out.Ready.Status == model.True {
		out.Ready.Message = ""
	}
	if out.Is(model.KindHelmRelease) {
		out.Revision, out.Consumed = out.Attempted, cmp.Or(o.Status.LastAttemptedRevisionDigest, out.Attempted)
		if c := meta.FindStatusCondition(o.Status.Conditions, "Released"); c != nil && c.Status == metav1.ConditionFalse {
			out.Unreleased = c.Message
		}
		if len(o.Status.History) > 0 {
			out.Released = o.Status.History[0].LastDeployed.UTC()
		}
		return
	}
	for _, h := range o.Status.History {
		out.History = append(out.History, model.Reconcile{
			First: h.FirstReconciled.UTC(), At: h.LastReconciled.UTC(), Status: h.LastReconciledStatus,
			Revision: h.Metadata["revision"], OriginRevision: h.Metadata["originRevision"],
		})
	}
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
