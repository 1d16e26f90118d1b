package model

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// FluxObject is an object of any of Flux's kinds.
type FluxObject struct {
	Ref
	Labels     map[string]string `json:"labels,omitempty"`
	UID        string            `json:"uid,omitempty"`
	Generation int64             `json:"generation,omitempty"`
	// NewSpec is set until a reconcile of the present spec has been completed.
	NewSpec  bool `json:"newSpec,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
	// DeletedAt is when the deletion began, and Written when the status last changed, by the API server's clock.
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	Written   time.Time `json:"written,omitzero"`
	// Static is set for an object that no controller acts on.
	Static      bool      `json:"static,omitempty"`
	Reconciling bool      `json:"reconciling,omitempty"`
	Suspended   bool      `json:"suspended,omitempty"`
	Ready       Condition `json:"ready,omitzero"`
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
	// Repositories are what it fetches and, for an OCI artifact, what that was made from, each as address#ref.
	Repositories  []string      `json:"repositories,omitempty"`
	Interval      time.Duration `json:"interval,omitempty"`
	ArtifactBuilt time.Time     `json:"artifactBuilt,omitzero"`
	// Artifact is for a watcher to fetch. No rule reads it.
	Artifact Artifact `json:"-"`

	// Of what has a source.
	// OwnsSource is set for a HelmRelease whose source is a HelmChart made for it.
	OwnsSource bool `json:"ownsSource,omitempty"`
	// Consumed is the revision of its source that it last acted on.
	Consumed       string      `json:"consumed,omitempty"`
	DependsOn      []Ref       `json:"dependsOn,omitempty"`
	Source         Ref         `json:"source,omitzero"`
	Path           string      `json:"path,omitempty"`
	Attempted      string      `json:"attempted,omitempty"`
	CheckingHealth bool        `json:"checkingHealth,omitempty"`
	History        []Reconcile `json:"history,omitempty"`
	// Deployments stood for the root's Inventory in version 1 of recordings.
	Deployments []string `json:"deployments,omitempty"`
	// Inventory is nil if the object keeps none.
	Inventory *[]Entry `json:"inventory,omitempty"`
	// Sources are those of an ArtifactGenerator.
	Sources []Ref `json:"sources,omitempty"`
	// Values are the ConfigMaps and Secrets of valuesFrom or substituteFrom.
	Values         []Ref  `json:"values,omitempty"`
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Remote is set if it applies to another cluster.
	Remote bool `json:"remote,omitempty"`
	// Released is when the last Helm action began, by the clock of the controller's node.
	Released time.Time `json:"released,omitzero"`
	// Unreleased is why the last Helm action failed, which a rollback's own message hides.
	Unreleased string `json:"unreleased,omitempty"`
	// Fields names, of the fields that some Flux release treats differently, those that are set.
	Fields []string `json:"fields,omitempty"`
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
	Ref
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
	// Err is that of the last request to any other object.
	Err    *Error       `json:"error,omitempty"`
	Source Read[string] `json:"source,omitzero"`
	Root   Read[string] `json:"root,omitzero"`
}

// The statuses of a Condition, which can also be Unknown or absent.
const (
	True  = "True"
	False = "False"
)

// The reasons in a Ready condition that more than the table of reasons goes by.
const (
	ReasonSucceeded          = "ReconciliationSucceeded"
	ReasonHealthCheckFailed  = "HealthCheckFailed"
	ReasonDependencyNotReady = "DependencyNotReady"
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
func (o *FluxObject) Applied(source *FluxObject) []string {
	applied := []string{o.Revision, o.OriginRevision}
	if o.CheckingHealth || o.Ready.Reason == ReasonHealthCheckFailed {
		applied = append(applied, o.Attempted)
	}
	if source != nil && slices.Contains(applied, source.Revision) {
		applied = append(applied, source.OriginRevision)
	}
	return applied
}

// Entries returns the inventory, which may be empty.
func (o *FluxObject) Entries() []Entry { return ptr.Deref(o.Inventory, nil) }

// Lists reports whether the inventory holds an object.
func (o *FluxObject) Lists(object Ref) bool {
	return slices.ContainsFunc(o.Entries(), func(entry Entry) bool { return entry.Ref == object })
}

// Entry is an object that was applied.
type Entry struct {
	Ref
	Version string `json:"version"`
}

// GroupVersionKind is the API that the object was applied at.
func (e Entry) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: e.Group, Version: e.Version, Kind: e.Kind}
}

// InProgress reports whether the controller has yet to say True or False.
func (c Condition) InProgress() bool { return c.Status != True && c.Status != False }

// LastReconciled is by the clock of the controller's node.
func (o *FluxObject) LastReconciled() time.Time {
	last := o.Ready.Since
	for _, entry := range o.History {
		if entry.At.After(last) {
			last = entry.At
		}
	}
	return last
}

// IsReleasing reports whether a Helm install or upgrade is running.
func (o *FluxObject) IsReleasing() bool {
	return o.Is(KindHelmRelease) && o.Ready.Current && o.Ready.InProgress() && strings.HasPrefix(o.Ready.Message, "Running '")
}
