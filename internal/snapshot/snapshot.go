// Package snapshot defines one reading of a cluster: what was read, and each read's
// error beside its data.
//
// These types are the allow-list of what leaves the cluster, and their JSON is
// the body of a recording. Add fields freely; renaming or removing one needs a
// new recording format version.
package snapshot

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

// Snapshot is one reading.
type Snapshot struct {
	// Elapsed is when the reading began, on the run's monotonic clock.
	Elapsed time.Duration `json:"elapsed"`
	// ServerTime is the API server's clock as the reading began.
	ServerTime time.Time `json:"serverTime,omitzero"`
	// Brief marks a reading that left out what only a pass needs. It cannot end a run.
	Brief bool `json:"brief,omitempty"`

	Kubernetes evidence.Read[string] `json:"kubernetes,omitzero"`
	APIs       evidence.Read[APIs]   `json:"apis,omitzero"`
	// Terminating names the CRDs that are being deleted.
	Terminating []string           `json:"terminating,omitempty"`
	Flux        evidence.Workloads `json:"flux,omitzero"`
	// Neighbours are the namespaces of add-ons, and of an operator that runs apart from Flux.
	Neighbours evidence.Read[[]evidence.Workloads] `json:"neighbours,omitzero"`
	// NeighboursByImage is set when all Deployments were searched, not only labelled ones.
	NeighboursByImage bool `json:"neighboursByImage,omitempty"`
	// Elsewhere names the other namespaces that hold Flux.
	Elsewhere evidence.Read[[]string] `json:"elsewhere,omitzero"`

	Instance evidence.Read[*Instance]   `json:"instance,omitzero"`
	Root     evidence.Read[*SyncObject] `json:"root,omitzero"`
	Source   evidence.Read[*SyncObject] `json:"source,omitzero"`
	// OtherRoots are the Kustomizations that could also be the root, when nothing names one.
	OtherRoots evidence.Read[[]SyncObject] `json:"otherRoots,omitzero"`
	// Contains says, for a commit that the root has applied, whether the user's clone
	// shows the expected one among its ancestors. A commit that the clone lacks has no entry.
	Contains map[string]bool `json:"contains,omitempty"`
	Requests Requests        `json:"requests,omitzero"`

	// Grants are what Flux's own ClusterRoleBindings give.
	Grants evidence.Read[[]Grant] `json:"grants,omitzero"`
	// Accounts are those of Flux's namespace. They are read with Grants.
	Accounts evidence.Read[[]Account] `json:"accounts,omitzero"`
	// Reviews is keyed by ReviewKey, and says whether a request would be allowed.
	Reviews map[string]evidence.Read[bool] `json:"reviews,omitempty"`

	// StoredVersions is keyed by CRD name.
	StoredVersions evidence.Read[map[string]Storage]    `json:"storedVersions,omitzero"`
	APIServices    evidence.Read[[]evidence.APIService] `json:"apiServices,omitzero"`
	Webhooks       evidence.Read[[]evidence.Webhook]    `json:"webhooks,omitzero"`

	Estate Estate `json:"estate,omitzero"`
	// Objects is all that the wait command reads.
	Objects evidence.Objects `json:"objects,omitzero"`

	evidence.Diagnostics
}

// APIs maps a CRD's name to its served versions, the preferred one first.
type APIs map[string][]string

// Grant is a ClusterRole's rules, and the users that a binding gives them to.
type Grant struct {
	Users []string            `json:"users"`
	Rules []rbacv1.PolicyRule `json:"rules,omitempty"`
}

// Account is a ServiceAccount.
type Account struct {
	Name string `json:"name"`
	// Created is by the API server's clock.
	Created time.Time `json:"created,omitzero"`
}

// ReviewKey identifies the answer to a need for a Review.
func ReviewKey(need evidence.Need) string { return need.Object.String() + " " + need.Request.String() }

// Storage is which versions of a CRD etcd may hold.
type Storage struct {
	Current string   `json:"current"`
	Stored  []string `json:"stored"`
}

// The evidence that rules on Flux can ask for.
const (
	Neighbours evidence.Topic = "neighbours"
	Webhooks   evidence.Topic = "webhooks"
	Grants     evidence.Topic = "grants"
	// Review asks whether a ServiceAccount may make a request.
	Review evidence.Topic = "review"
)

// Container finds a container of any pod that was read, or returns nil.
func (s *Snapshot) Container(pod evidence.Ref, name string) (*evidence.Pod, *evidence.PodContainer) {
	for _, w := range slices.Concat([]evidence.Workloads{s.Flux}, s.Neighbours.Value, s.Objects.Workloads, s.Estate.Workloads) {
		for i := range w.Pods.Value {
			if p := &w.Pods.Value[i]; p.Name == pod.Name && p.Namespace == pod.Namespace {
				return p, p.Container(name)
			}
		}
	}
	return nil, nil
}
