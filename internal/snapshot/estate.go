package snapshot

import (
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
)

// Scope is the part of what Flux manages that a run covers.
type Scope struct {
	// Only is empty for all namespaces.
	Only []string `json:"only,omitempty"`
	// Ignore holds globs of the form Kind/namespace/name.
	Ignore []string `json:"ignore,omitempty"`
}

// Reads reports whether a namespace is listed.
func (s *Scope) Reads(namespace string) bool {
	return len(s.Only) == 0 || slices.Contains(s.Only, namespace)
}

// Ignores reports whether an object is left out by name. The case of a kind does not matter.
func (s *Scope) Ignores(object evidence.Ref) bool {
	return slices.ContainsFunc(s.Ignore, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(object.String()))
		return matched
	})
}

// Estate is what was read of Flux's objects, and of the workloads that they applied.
type Estate struct {
	// Partial is set if only what was not yet right was read again.
	Partial   bool                 `json:"partial,omitempty"`
	Listings  []Listing            `json:"listings,omitempty"`
	Objects   []FluxObject         `json:"objects,omitempty"`
	Workloads []evidence.Workloads `json:"workloads,omitempty"`

	Identity evidence.Read[baseline.Identity] `json:"identity,omitzero"`
	// Before is the cluster's baseline, in the reading that first identified it.
	Before *baseline.Cluster `json:"before,omitempty"`
}

// Listing is one list that was asked for.
type Listing struct {
	// Of has no namespace for all of them, and no name for all objects.
	Of  evidence.Ref    `json:"of"`
	Err *evidence.Error `json:"error,omitempty"`
}

// FluxObject is an object of any of Flux's kinds.
type FluxObject struct {
	SyncObject
	Generation int64 `json:"generation,omitempty"`
	Deleting   bool  `json:"deleting,omitempty"`
	// NewSpec is set until a reconcile of the present spec has been completed.
	NewSpec bool `json:"newSpec,omitempty"`
	// Static is set for an object that no controller acts on.
	Static      bool `json:"static,omitempty"`
	Reconciling bool `json:"reconciling,omitempty"`
	// Unreleased is why the last Helm action failed, which a rollback's own message hides.
	Unreleased string `json:"unreleased,omitempty"`
	// Written is when its status last changed, by the API server's clock.
	Written time.Time `json:"written,omitzero"`
	// Consumed is the revision of its source that it last acted on.
	Consumed  string         `json:"consumed,omitempty"`
	DependsOn []evidence.Ref `json:"dependsOn,omitempty"`
	// OwnsSource is set for a HelmRelease whose source is a HelmChart made for it.
	OwnsSource bool `json:"ownsSource,omitempty"`
	// Remote is set if it applies to another cluster.
	Remote bool `json:"remote,omitempty"`
	// Inventory is nil if the object keeps none. It holds the workloads, Flux's objects,
	// all that is at an alpha or a beta version, and one object of each other kind.
	Inventory *[]Entry `json:"inventory,omitempty"`
	// Fields names, of the fields that some Flux release treats differently, those that are set.
	Fields []string `json:"fields,omitempty"`
}

// Entries returns the inventory, which may be empty.
func (o *FluxObject) Entries() []Entry { return ptr.Deref(o.Inventory, nil) }

// Entry is an object that was applied.
type Entry struct {
	evidence.Ref
	Group   string `json:"group,omitempty"`
	Version string `json:"version"`
}

// GroupVersionKind is the API that the object was applied at.
func (e Entry) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: e.Group, Version: e.Version, Kind: e.Kind}
}

// IsWorkload reports whether the object is of a kind that the workload rules judge.
func (e Entry) IsWorkload() bool {
	return slices.Contains(fluxapi.WorkloadKinds, e.GroupVersionKind().GroupKind())
}
