package convert

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cli-utils/pkg/object"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// AnnotationRequestedAt asks a Flux controller to reconcile an object.
const AnnotationRequestedAt = "reconcile.fluxcd.io/requestedAt"

// FluxObject has the judged fields of a Kustomization and of every source kind,
// which are the same in all their API versions.
type FluxObject struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Suspend   bool         `json:"suspend"`
		SourceRef evidence.Ref `json:"sourceRef"`
		Path      string       `json:"path"`
	} `json:"spec"`
	Status struct {
		FluxStatus                `json:",inline"`
		LastHandledReconcileAt    string `json:"lastHandledReconcileAt"`
		LastAttemptedRevision     string `json:"lastAttemptedRevision"`
		LastAppliedOriginRevision string `json:"lastAppliedOriginRevision"`
		Artifact                  struct {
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
		Inventory struct {
			Entries []struct {
				ID string `json:"id"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

// FluxInstance has the judged fields of the Flux Operator's object. They are
// declared here because the operator's Go API is under the AGPL.
type FluxInstance struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Components []string `json:"components"`
		Sharding   struct {
			Shards []string `json:"shards"`
		} `json:"sharding"`
		Sync *struct {
			Name string `json:"name"`
		} `json:"sync"`
		Kustomize struct {
			Patches []struct {
				Patch string `json:"patch"`
			} `json:"patches"`
		} `json:"kustomize"`
	} `json:"spec"`
	Status struct {
		FluxStatus `json:",inline"`
		Components []struct {
			Name string `json:"name"`
			Tag  string `json:"tag"`
		} `json:"components"`
	} `json:"status"`
}

// FluxStatus is what all of Flux's kinds report.
type FluxStatus struct {
	ObservedGeneration  int64              `json:"observedGeneration"`
	Conditions          []metav1.Condition `json:"conditions"`
	LastAppliedRevision string             `json:"lastAppliedRevision"`
}

// ready goes by the condition's own generation, since the status's stays behind
// after a failure. Flux 0.x set only the latter.
func (s FluxStatus) ready(generation int64) snapshot.Condition {
	c := meta.FindStatusCondition(s.Conditions, "Ready")
	if c == nil {
		return snapshot.Condition{}
	}
	return snapshot.Condition{
		Status: string(c.Status), Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.UTC(),
		Current: cmp.Or(c.ObservedGeneration, s.ObservedGeneration) == generation,
	}
}

func (s FluxStatus) stalled() bool { return meta.IsStatusConditionTrue(s.Conditions, "Stalled") }

// SyncObject converts a Kustomization or a source.
func SyncObject(o *FluxObject) *snapshot.SyncObject {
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
	for _, h := range o.Status.History {
		out.History = append(out.History, snapshot.Reconcile{
			First: h.FirstReconciled.UTC(), At: h.LastReconciled.UTC(), Status: h.LastReconciledStatus,
			Revision: h.Metadata["revision"], OriginRevision: h.Metadata["originRevision"],
		})
	}
	for _, entry := range o.Status.Inventory.Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			continue
		}
		out.Kinds = append(out.Kinds, id.GroupKind.String())
		if id.GroupKind.String() == "Deployment.apps" {
			out.Deployments = append(out.Deployments, id.Namespace+"/"+id.Name)
		}
	}
	slices.Sort(out.Kinds)
	out.Kinds = slices.Compact(out.Kinds)
	return out
}

// Instance converts a FluxInstance, filling in the operator's defaults.
func Instance(o *FluxInstance) *snapshot.Instance {
	out := &snapshot.Instance{
		Ref:        evidence.Ref{Kind: "FluxInstance", Namespace: o.Metadata.Namespace, Name: o.Metadata.Name},
		Ready:      o.Status.ready(o.Metadata.Generation),
		Stalled:    o.Status.stalled(),
		Disabled:   strings.EqualFold(o.Metadata.Annotations["fluxcd.controlplane.io/reconcile"], "disabled"),
		Components: o.Spec.Components,
		Tags:       map[string]string{},
	}
	if len(out.Components) == 0 {
		out.Components = profile.Embedded().Defaults()
	}
	for _, c := range o.Status.Components {
		out.Tags[c.Name] = c.Tag
	}
	for _, name := range out.Components {
		for _, shard := range o.Spec.Sharding.Shards {
			// The operator shards each controller whose version can be.
			if p := profile.Embedded().Named(name); p != nil && p.At(profile.ParseVersion(out.Tags[name])).ShardsLock {
				out.Shards = append(out.Shards, name+"-"+shard)
			}
		}
	}
	out.Applied, _, _ = strings.Cut(o.Status.LastAppliedRevision, "@")
	for _, p := range o.Spec.Kustomize.Patches {
		out.PatchesImages = out.PatchesImages || strings.Contains(p.Patch, "image:") || strings.Contains(p.Patch, "/image")
	}
	if o.Spec.Sync != nil {
		out.SyncName = cmp.Or(o.Spec.Sync.Name, out.Namespace)
	}
	return out
}
