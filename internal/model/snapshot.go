package model

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Snapshot is one reading.
type Snapshot struct {
	// Elapsed is when the reading began, on the run's monotonic clock.
	Elapsed time.Duration `json:"elapsed"`
	// ServerTime is the API server's clock as the reading began.
	ServerTime time.Time `json:"serverTime,omitzero"`
	// Brief marks a reading that left out what only a pass needs. It cannot end a run.
	Brief bool `json:"brief,omitempty"`

	Kubernetes Read[string] `json:"kubernetes,omitzero"`
	APIs       Read[APIs]   `json:"apis,omitzero"`
	// Terminating names the CRDs that are being deleted.
	Terminating []string  `json:"terminating,omitempty"`
	Flux        Workloads `json:"flux,omitzero"`
	// Addons are the namespaces of add-ons, and of an operator that runs apart from Flux.
	Addons Read[[]Workloads] `json:"neighbours,omitzero"`
	// AddonsByImage is set when all Deployments were searched, not only labelled ones.
	AddonsByImage bool `json:"neighboursByImage,omitempty"`
	// Elsewhere names the other namespaces that hold Flux.
	Elsewhere Read[[]string] `json:"elsewhere,omitzero"`

	Instance Read[*Instance]   `json:"instance,omitzero"`
	Root     Read[*FluxObject] `json:"root,omitzero"`
	Source   Read[*FluxObject] `json:"source,omitzero"`
	// OtherRoots are the Kustomizations that could also be the root, when nothing names one.
	OtherRoots Read[[]FluxObject] `json:"otherRoots,omitzero"`
	// Contains says, for a commit that the root has applied, whether the user's clone
	// shows the expected one among its ancestors. A commit that the clone lacks has no entry.
	Contains map[string]bool `json:"contains,omitempty"`
	Requests Requests        `json:"requests,omitzero"`

	// Grants are what Flux's own ClusterRoleBindings give.
	Grants Read[[]Grant] `json:"grants,omitzero"`
	// Accounts are those of Flux's namespace. They are read with Grants.
	Accounts Read[[]Account] `json:"accounts,omitzero"`
	// Reviews is keyed by ReviewKey, and says whether a request would be allowed.
	Reviews map[string]Read[bool] `json:"reviews,omitempty"`

	// StoredVersions is keyed by CRD name.
	StoredVersions Read[map[string]Storage] `json:"storedVersions,omitzero"`
	APIServices    Read[[]APIService]       `json:"apiServices,omitzero"`
	Webhooks       Read[[]Webhook]          `json:"webhooks,omitzero"`

	Objects Objects `json:"estate,omitzero"`
	// Change is set in the reading that worked it out, and stands for the later ones.
	Change *Change `json:"change,omitempty"`

	Diagnostics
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
func ReviewKey(need Need) string { return need.Object.String() + " " + need.Request.String() }

// Storage is which versions of a CRD etcd may hold.
type Storage struct {
	Current string   `json:"current"`
	Stored  []string `json:"stored"`
}

// The evidence that rules on Flux can ask for.
const (
	AddonWorkloads Topic = "addons"
	Webhooks       Topic = "webhooks"
	Grants         Topic = "grants"
	// Review asks whether a ServiceAccount may make a request.
	Review Topic = "review"
)

// Container finds a container of any pod that was read, or returns nil.
func (s *Snapshot) Container(pod Ref, name string) (*Pod, *PodContainer) {
	for _, w := range slices.Concat([]Workloads{s.Flux}, s.Addons.Value, s.Objects.Workloads) {
		for i := range w.Pods.Value {
			if p := &w.Pods.Value[i]; p.Name == pod.Name && p.Namespace == pod.Namespace {
				return p, p.Container(name)
			}
		}
	}
	return nil, nil
}

// FluxObjects returns all of Flux's objects that the reading holds. The root and its source may come twice.
func (s *Snapshot) FluxObjects() []*FluxObject {
	all := slices.DeleteFunc([]*FluxObject{s.Root.Value, s.Source.Value}, func(o *FluxObject) bool { return o == nil })
	for i := range s.Objects.Flux {
		all = append(all, &s.Objects.Flux[i])
	}
	return all
}
