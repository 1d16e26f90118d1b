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
)

// Snapshot is one look.
type Snapshot struct {
	// Elapsed is when the look began, on the run's monotonic clock.
	Elapsed time.Duration `json:"elapsed"`
	// ServerTime is the API server's clock as the look began.
	ServerTime time.Time `json:"serverTime,omitzero"`
	// Brief marks a look that left out what only a pass needs. It cannot end a run.
	Brief bool `json:"brief,omitempty"`

	Kubernetes Read[string] `json:"kubernetes,omitzero"`
	APIs       Read[APIs]   `json:"apis,omitzero"`
	Flux       Workloads    `json:"flux,omitzero"`
	// Neighbours are the namespaces of add-ons, and of an operator that runs apart from Flux.
	Neighbours Read[[]Workloads] `json:"neighbours,omitzero"`
	// NeighboursByImage is set when all Deployments were searched, not only labelled ones.
	NeighboursByImage bool `json:"neighboursByImage,omitempty"`
	// Elsewhere names the other namespaces that hold Flux.
	Elsewhere Read[[]string] `json:"elsewhere,omitzero"`

	Instance Read[*Instance]   `json:"instance,omitzero"`
	Root     Read[*SyncObject] `json:"root,omitzero"`
	Source   Read[*SyncObject] `json:"source,omitzero"`
	Requests Requests          `json:"requests,omitzero"`

	// StoredVersions is keyed by CRD name.
	StoredVersions Read[map[string]Storage] `json:"storedVersions,omitzero"`
	Webhooks       Read[[]Webhook]          `json:"webhooks,omitzero"`
	// Nodes is keyed by node name.
	Nodes map[string]Read[Node] `json:"nodes,omitempty"`
	// Answers is keyed by ProbeKey.
	Answers map[string]Read[Answer] `json:"answers,omitempty"`
	// Logs is keyed by ContainerKey.
	Logs map[string]Read[Logs] `json:"logs,omitempty"`
	// Events and Policies are keyed by namespace.
	Events   map[string]Read[[]Event]  `json:"events,omitempty"`
	Policies map[string]Read[[]Policy] `json:"policies,omitempty"`
}

// Read is the outcome of one read. The zero value is a read that was not made,
// so missing evidence can never be taken for an empty list.
type Read[T any] struct {
	OK    bool   `json:"ok,omitempty"`
	Value T      `json:"value,omitzero"`
	Err   *Error `json:"error,omitempty"`
}

// ReadOf pairs a value with its error.
func ReadOf[T any](value T, err *Error) Read[T] {
	if err != nil {
		return Read[T]{Err: err}
	}
	return Read[T]{OK: true, Value: value}
}

// Tried reports whether the read was made at all.
func (r Read[T]) Tried() bool { return r.OK || r.Err != nil }

// Reason is the kind of an Error.
type Reason string

// The reasons.
const (
	Unreachable  Reason = "Unreachable"
	Unauthorized Reason = "Unauthorized"
	Forbidden    Reason = "Forbidden"
	NotFound     Reason = "NotFound"
	Failed       Reason = "Failed"
)

// Error says why a read gave no data.
type Error struct {
	Reason Reason `json:"reason"`
	// Request is the read in RBAC's words, such as "list pods in flux-system".
	Request string `json:"request"`
	Message string `json:"message"`
}

// Is reports whether there is an error, with one of these reasons.
func (e *Error) Is(reasons ...Reason) bool { return e != nil && slices.Contains(reasons, e.Reason) }

// Transient reports whether there is an error that may go away by itself.
func (e *Error) Transient() bool { return e.Is(Unreachable, Failed, Unauthorized) }

// APIs maps a CRD's name to its served versions, the preferred one first.
type APIs map[string][]string

// Storage is which versions of a CRD etcd may hold.
type Storage struct {
	Current string   `json:"current"`
	Stored  []string `json:"stored"`
}

// ContainerKey identifies a container within a snapshot.
func ContainerKey(pod *Pod, container string) string {
	return pod.Namespace + "/" + pod.Name + "/" + container
}

// ProbeKey identifies one probe of a container within a snapshot.
func ProbeKey(pod *Pod, container string, kind ProbeKind) string {
	return ContainerKey(pod, container) + "/" + string(kind)
}

// Needs is further evidence that judging a snapshot has called for.
type Needs struct {
	// Controllers, by subject, need their probes and nodes.
	Controllers []string
	// Logs is by ContainerKey.
	Logs []string
	// Events and Policies are by namespace.
	Events, Policies     []string
	Neighbours, Webhooks bool
}

// Empty reports whether nothing is needed.
func (n Needs) Empty() bool {
	return len(n.Controllers)+len(n.Logs)+len(n.Events)+len(n.Policies) == 0 && !n.Neighbours && !n.Webhooks
}
