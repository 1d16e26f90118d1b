// Package snapshot defines one look at a cluster: what was read, and each read's
// error beside its data.
//
// These types are the allow-list of what leaves the cluster, and their JSON is
// the body of a recording. Add fields freely; renaming or removing one needs a
// new recording format version.
package snapshot

import (
	"slices"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// Snapshot is one look.
type Snapshot struct {
	// Elapsed is when the look began, on the run's monotonic clock.
	Elapsed time.Duration `json:"elapsed"`
	// ServerTime is the API server's clock as the look began.
	ServerTime time.Time `json:"serverTime,omitzero"`
	// Brief marks a look that left out what only a pass needs. It cannot end a run.
	Brief bool `json:"brief,omitempty"`

	Kubernetes evidence.Read[string] `json:"kubernetes,omitzero"`
	APIs       evidence.Read[APIs]   `json:"apis,omitzero"`
	Flux       evidence.Workloads    `json:"flux,omitzero"`
	// Neighbours are the namespaces of add-ons, and of an operator that runs apart from Flux.
	Neighbours evidence.Read[[]evidence.Workloads] `json:"neighbours,omitzero"`
	// NeighboursByImage is set when all Deployments were searched, not only labelled ones.
	NeighboursByImage bool `json:"neighboursByImage,omitempty"`
	// Elsewhere names the other namespaces that hold Flux.
	Elsewhere evidence.Read[[]string] `json:"elsewhere,omitzero"`

	Instance evidence.Read[*Instance]   `json:"instance,omitzero"`
	Root     evidence.Read[*SyncObject] `json:"root,omitzero"`
	Source   evidence.Read[*SyncObject] `json:"source,omitzero"`
	Requests Requests                   `json:"requests,omitzero"`

	// StoredVersions is keyed by CRD name.
	StoredVersions evidence.Read[map[string]Storage] `json:"storedVersions,omitzero"`
	Webhooks       evidence.Read[[]evidence.Webhook] `json:"webhooks,omitzero"`

	// Objects is all that the wait command reads.
	Objects evidence.Objects `json:"objects,omitzero"`

	evidence.Diagnostics
}

// APIs maps a CRD's name to its served versions, the preferred one first.
type APIs map[string][]string

// Storage is which versions of a CRD etcd may hold.
type Storage struct {
	Current string   `json:"current"`
	Stored  []string `json:"stored"`
}

// The evidence that rules on Flux can ask for.
const (
	Neighbours evidence.Topic = "neighbours"
	Webhooks   evidence.Topic = "webhooks"
)

// Container finds a container of any pod that was read, or returns nil.
func (s *Snapshot) Container(pod evidence.Ref, name string) (*evidence.Pod, *evidence.PodContainer) {
	for _, w := range slices.Concat([]evidence.Workloads{s.Flux}, s.Neighbours.Value, s.Objects.Workloads) {
		for i := range w.Pods.Value {
			if p := &w.Pods.Value[i]; p.Name == pod.Name && p.Namespace == pod.Namespace {
				return p, p.Container(name)
			}
		}
	}
	return nil, nil
}
