package snapshot

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
)

// SyncObject is the root Kustomization or its source.
type SyncObject struct {
	evidence.Ref
	Labels    map[string]string `json:"labels,omitempty"`
	Suspended bool              `json:"suspended,omitempty"`
	Ready     Condition         `json:"ready,omitzero"`
	// Stalled is set if the controller has given up until the spec changes.
	Stalled bool `json:"stalled,omitempty"`
	// Requested is the reconcile annotation, and Handled the last one that was answered.
	Requested string `json:"requested,omitempty"`
	Handled   string `json:"handled,omitempty"`

	// Revision is a source's artifact, or what a Kustomization last applied.
	Revision string `json:"revision,omitempty"`
	// OriginRevision is the commit behind an OCI artifact.
	OriginRevision string `json:"originRevision,omitempty"`

	// Of a source.
	ArtifactBuilt time.Time `json:"artifactBuilt,omitzero"`

	// Of a Kustomization.
	Source         evidence.Ref `json:"source,omitzero"`
	Path           string       `json:"path,omitempty"`
	Attempted      string       `json:"attempted,omitempty"`
	CheckingHealth bool         `json:"checkingHealth,omitempty"`
	History        []Reconcile  `json:"history,omitempty"`
	// Deployments are the inventory's, as namespace/name.
	Deployments []string `json:"deployments,omitempty"`
	// Kinds are the inventory's, as Kind.group.
	Kinds []string `json:"kinds,omitempty"`
}

// Reconcile is one entry of a Kustomization's history.
type Reconcile struct {
	// First and At are when this state was first and last applied.
	First          time.Time `json:"first,omitzero"`
	At             time.Time `json:"at"`
	Status         string    `json:"status"`
	Revision       string    `json:"revision,omitempty"`
	OriginRevision string    `json:"originRevision,omitempty"`
}

// Instance is the Flux Operator's FluxInstance.
type Instance struct {
	evidence.Ref
	Ready   Condition `json:"ready,omitzero"`
	Stalled bool      `json:"stalled,omitempty"`
	// Disabled is set if the operator is told not to reconcile it.
	Disabled   bool     `json:"disabled,omitempty"`
	Components []string `json:"components,omitempty"`
	// Shards are the names of the shards' Deployments.
	Shards []string `json:"shards,omitempty"`
	// Applied is the Flux release that the operator last applied.
	Applied string `json:"applied,omitempty"`
	// Tags maps each controller to the tag of that release.
	Tags map[string]string `json:"tags,omitempty"`
	// PatchesImages is set when the instance's own patches may override those tags.
	PatchesImages bool `json:"patchesImages,omitempty"`
	// SyncName is empty when the instance has no sync.
	SyncName string `json:"syncName,omitempty"`
}

// Requests are the reconciles that this run has asked for, with each request's token.
type Requests struct {
	Source evidence.Read[string] `json:"source,omitzero"`
	Root   evidence.Read[string] `json:"root,omitzero"`
}

// The statuses of a Condition, which can also be Unknown or absent.
const (
	True  = "True"
	False = "False"
)

// Condition is a status condition.
type Condition struct {
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Current is set when the condition was written for the present spec.
	Current bool `json:"current"`
}

// Applied returns the names of what a Kustomization has applied now. source may be nil.
func (o *SyncObject) Applied(source *SyncObject) []string {
	applied := []string{o.Revision, o.OriginRevision}
	if o.CheckingHealth || o.Ready.Reason == fluxapi.ReasonHealthCheckFailed {
		applied = append(applied, o.Attempted)
	}
	if source != nil && slices.Contains(applied, source.Revision) {
		applied = append(applied, source.OriginRevision)
	}
	return applied
}
