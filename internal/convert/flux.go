package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// AnnotationRequestedAt asks a Flux controller to reconcile an object.
const AnnotationRequestedAt = "reconcile.fluxcd.io/requestedAt"

// FluxObject has the judged fields of all of Flux's kinds, which are the same in all their API versions.
type FluxObject struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Namespace         string            `json:"namespace"`
		Name              string            `json:"name"`
		Generation        int64             `json:"generation"`
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
		DeletionTimestamp *metav1.Time      `json:"deletionTimestamp"`
		ManagedFields     []struct {
			Subresource string      `json:"subresource"`
			Time        metav1.Time `json:"time"`
		} `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Suspend            bool           `json:"suspend"`
		Type               string         `json:"type"`
		Path               string         `json:"path"`
		SourceRef          evidence.Ref   `json:"sourceRef"`
		ChartRef           evidence.Ref   `json:"chartRef"`
		ImageRepositoryRef evidence.Ref   `json:"imageRepositoryRef"`
		DependsOn          []evidence.Ref `json:"dependsOn"`
		KubeConfig         *struct{}      `json:"kubeConfig"`
	} `json:"spec"`
	Status struct {
		FluxStatus                     `json:",inline"`
		LastHandledReconcileAt         string `json:"lastHandledReconcileAt"`
		LastAttemptedRevision          string `json:"lastAttemptedRevision"`
		LastAttemptedRevisionDigest    string `json:"lastAttemptedRevisionDigest"`
		LastAppliedOriginRevision      string `json:"lastAppliedOriginRevision"`
		ObservedSourceArtifactRevision string `json:"observedSourceArtifactRevision"`
		Artifact                       struct {
			Revision       string            `json:"revision"`
			LastUpdateTime metav1.Time       `json:"lastUpdateTime"`
			Metadata       map[string]string `json:"metadata"`
		} `json:"artifact"`
		History []struct {
			FirstReconciled      metav1.Time       `json:"firstReconciled"`
			LastReconciled       metav1.Time       `json:"lastReconciled"`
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
func (s FluxStatus) ready(generation int64) snapshot.Condition {
	c := meta.FindStatusCondition(s.Conditions, "Ready")
	if c == nil {
		return snapshot.Condition{}
	}
	return snapshot.Condition{
		Status: string(c.Status), Reason: c.Reason, Message: changeLog.ReplaceAllString(c.Message, ""), Since: c.LastTransitionTime.UTC(),
		Current: cmp.Or(c.ObservedGeneration, s.ObservedGeneration) == generation ||
			(c.Status == metav1.ConditionTrue && s.ObservedGeneration == generation),
	}
}

func (s FluxStatus) stalled() bool { return meta.IsStatusConditionTrue(s.Conditions, "Stalled") }

func common(o *FluxObject) *snapshot.SyncObject {
	out := &snapshot.SyncObject{
		Ref:            evidence.Ref{Kind: o.Kind, Namespace: o.Metadata.Namespace, Name: o.Metadata.Name},
		Labels:         o.Metadata.Labels,
		Suspended:      o.Spec.Suspend,
		Ready:          o.Status.ready(o.Metadata.Generation),
		Requested:      o.Metadata.Annotations[AnnotationRequestedAt],
		Handled:        o.Status.LastHandledReconcileAt,
		Revision:       cmp.Or(o.Status.Artifact.Revision, o.Status.LastAppliedRevision),
		OriginRevision: cmp.Or(o.Status.Artifact.Metadata["org.opencontainers.image.revision"], o.Status.LastAppliedOriginRevision),
		ArtifactBuilt:  o.Status.Artifact.LastUpdateTime.UTC(),
		Source:         o.Spec.SourceRef,
		Path:           o.Spec.Path,
		Stalled:        o.Status.stalled(),
		Attempted:      o.Status.LastAttemptedRevision,
	}
	if out.Source.Kind != "" {
		out.Source.Namespace = cmp.Or(out.Source.Namespace, out.Namespace)
	}
	if c := meta.FindStatusCondition(o.Status.Conditions, "Reconciling"); c != nil {
		out.CheckingHealth = strings.Contains(c.Message, "health checks")
	}
	return out
}

// SyncObject converts the root Kustomization or its source.
func SyncObject(o *FluxObject) *snapshot.SyncObject {
	out := common(o)
	for _, h := range o.Status.History {
		out.History = append(out.History, snapshot.Reconcile{
			First: h.FirstReconciled.UTC(), At: h.LastReconciled.UTC(), Status: h.LastReconciledStatus,
			Revision: h.Metadata["revision"], OriginRevision: h.Metadata["originRevision"],
		})
	}
	for entry := range o.Status.Inventory.all {
		kind := entry.GroupVersionKind().GroupKind().String()
		if out.Kinds = append(out.Kinds, kind); kind == "Deployment.apps" {
			out.Deployments = append(out.Deployments, entry.Namespace+"/"+entry.Name)
		}
	}
	slices.Sort(out.Kinds)
	out.Kinds = slices.Compact(out.Kinds)
	return out
}
