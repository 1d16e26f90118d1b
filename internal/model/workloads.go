package model

import (
	"cmp"
	"time"
)

// Workloads is the required evidence of one namespace.
type Workloads struct {
	// AskedAs is the NAMESPACE/NAME by which the user named the one workload here, if they did.
	AskedAs     string             `json:"askedAs,omitempty"`
	Namespace   string             `json:"namespace"`
	Owners      Read[[]Workload]   `json:"deployments,omitzero"`
	ReplicaSets Read[[]ReplicaSet] `json:"replicaSets,omitzero"`
	Pods        Read[[]Pod]        `json:"pods,omitzero"`
	Leases      Read[[]Lease]      `json:"leases,omitzero"`
	Services    Read[[]Service]    `json:"services,omitzero"`
	Endpoints   Read[[]Endpoint]   `json:"endpoints,omitzero"`
	// LastReady is when a server in the namespace last became Ready at its first try. It counts the steady pods, which Pods leaves out.
	LastReady time.Time `json:"lastReady,omitzero"`
}

// Workload is an owner of pods, with its kstatus.
type Workload struct {
	// Kind is empty for a Deployment.
	Kind      string            `json:"kind,omitempty"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	UID       string            `json:"uid"`
	Labels    map[string]string `json:"labels,omitempty"`
	Deleting  bool              `json:"deleting,omitempty"`
	Paused    bool              `json:"paused,omitempty"`
	// Observed is set once the status describes the present spec.
	Observed bool `json:"observed"`
	// Revision is that of the present template. It is empty if old pods are meant to stay.
	Revision  string `json:"revision,omitempty"`
	Replicas  int32  `json:"replicas"`
	Updated   int32  `json:"updated"`
	Available int32  `json:"available,omitempty"`
	// Misscheduled is set if a DaemonSet has pods on nodes that it no longer matches.
	Misscheduled bool `json:"misscheduled,omitempty"`
	// RolledOut is set once the present template has been on every pod, and stays so while the workload scales.
	RolledOut bool `json:"rolledOut,omitempty"`
	// RolledAt is when a Deployment's rollout last made progress. For another kind it is the creation.
	RolledAt time.Time `json:"rolledAt,omitzero"`
	// Current and StatusMessage are kstatus's word.
	Current       bool   `json:"current"`
	StatusMessage string `json:"statusMessage,omitempty"`
	// Succeeded is set for a Job or a pod that has run to its end.
	Succeeded bool `json:"succeeded,omitempty"`
	// GaveUp is why a Job or a pod failed, or a rollout passed its deadline.
	GaveUp string `json:"gaveUp,omitempty"`
	// CreateFailure is why a pod or a ReplicaSet could not be created.
	CreateFailure string `json:"createFailure,omitempty"`

	Selector   string            `json:"selector,omitempty"`
	PodLabels  map[string]string `json:"podLabels,omitempty"`
	Containers []Container       `json:"containers,omitempty"`

	// Mounts are the ConfigMaps and Secrets in its volumes.
	Mounts []Ref `json:"mounts,omitempty"`
	// OwnAccount is set if its pods have the token of another ServiceAccount than the default one.
	OwnAccount bool `json:"ownAccount,omitempty"`

	// AppliedBy is the object that its labels say applied it.
	AppliedBy Ref `json:"appliedBy,omitzero"`
	// Owner is the object that controls it.
	Owner Ref `json:"owner,omitzero"`
	// Template is a digest of a Job's pods.
	Template string `json:"template,omitempty"`
	// Hook is set for a Job that Helm runs around a release.
	Hook bool `json:"hook,omitempty"`
	// ImageWriters are the field managers that own an image.
	ImageWriters []Writer `json:"imageWriters,omitempty"`
	// Pinned is set when kustomize-controller is told to leave the object alone.
	Pinned bool `json:"pinned,omitempty"`
	// Drift lists the fields that differ from the expected manifests, without their values.
	Drift []string `json:"drift,omitempty"`
}

// Ref names the workload.
func (w *Workload) Ref() Ref {
	return Ref{Kind: cmp.Or(w.Kind, KindDeployment.Name), Namespace: w.Namespace, Name: w.Name}.WithDefaultGroup()
}

// Is reports whether the workload is of a kind.
func (w *Workload) Is(k *Kind) bool { return w.Ref().Is(k) }

// RunsToCompletion reports whether the pods are meant to end.
func (w *Workload) RunsToCompletion() bool { return w.Is(KindJob) }

// Writer is a field manager and its last write, by the API server's clock.
type Writer struct {
	Manager string    `json:"manager"`
	At      time.Time `json:"at,omitzero"`
}

// ReplicaSet links pods to a Deployment.
type ReplicaSet struct {
	Name          string `json:"name"`
	UID           string `json:"uid"`
	OwnerUID      string `json:"ownerUID"`
	Revision      string `json:"revision,omitempty"`
	CreateFailure string `json:"createFailure,omitempty"`
}

// Lease is a Lease, or the same record kept in a ConfigMap.
type Lease struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Holder    string        `json:"holder,omitempty"`
	Duration  time.Duration `json:"duration,omitempty"`
	// Acquired and Renewed are by the holder's clock.
	Acquired time.Time `json:"acquired,omitzero"`
	Renewed  time.Time `json:"renewed,omitzero"`
	// Stamped is the last renewal and ReadAt the reply, both by the API server's clock.
	Stamped time.Time `json:"stamped,omitzero"`
	ReadAt  time.Time `json:"readAt,omitzero"`
	// ReadTook is long if the API server stalled, and so could take no renewals either.
	ReadTook time.Duration `json:"readTook,omitempty"`
}

// Service is a Service.
type Service struct {
	Name     string            `json:"name"`
	Selector map[string]string `json:"selector,omitempty"`
	External bool              `json:"external,omitempty"`
	// Portless is set for a Service that is only a name for its pods.
	Portless bool `json:"portless,omitempty"`
	// PublishesUnready is publishNotReadyAddresses.
	PublishesUnready bool `json:"publishesUnready,omitempty"`
}

// Endpoint is one entry of an EndpointSlice.
type Endpoint struct {
	Service string  `json:"service"`
	Pod     string  `json:"pod,omitempty"`
	Ready   bool    `json:"ready"`
	Ports   []int32 `json:"ports,omitempty"`
}
