package evidence

import (
	"net/http"
	"time"
)

// Workloads is the required evidence of one namespace.
type Workloads struct {
	Namespace   string             `json:"namespace"`
	Owners      Read[[]Workload]   `json:"deployments,omitzero"`
	ReplicaSets Read[[]ReplicaSet] `json:"replicaSets,omitzero"`
	Pods        Read[[]Pod]        `json:"pods,omitzero"`
	Leases      Read[[]Lease]      `json:"leases,omitzero"`
	Services    Read[[]Service]    `json:"services,omitzero"`
	Endpoints   Read[[]Endpoint]   `json:"endpoints,omitzero"`
}

// Workload is an owner of pods, with its kstatus.
type Workload struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	UID       string            `json:"uid"`
	Labels    map[string]string `json:"labels,omitempty"`
	Deleting  bool              `json:"deleting,omitempty"`
	Paused    bool              `json:"paused,omitempty"`
	// Observed is set once the status describes the present spec.
	Observed bool   `json:"observed"`
	Revision string `json:"revision,omitempty"`
	Replicas int32  `json:"replicas"`
	Updated  int32  `json:"updated"`
	// Current and StatusMessage are kstatus's word.
	Current       bool   `json:"current"`
	StatusMessage string `json:"statusMessage,omitempty"`
	// CreateFailure is why a pod or a ReplicaSet could not be created.
	CreateFailure string `json:"createFailure,omitempty"`

	Selector   string            `json:"selector"`
	PodLabels  map[string]string `json:"podLabels,omitempty"`
	Containers []Container       `json:"containers"`

	// ImageWriters are the field managers that own an image.
	ImageWriters []Writer `json:"imageWriters,omitempty"`
	// Pinned is set when kustomize-controller is told to leave the object alone.
	Pinned bool `json:"pinned,omitempty"`
	// Drift lists the fields that differ from the expected manifests, without their values.
	Drift []string `json:"drift,omitempty"`
}

// Ref names the workload.
func (w *Workload) Ref() Ref { return Ref{Kind: "Deployment", Namespace: w.Namespace, Name: w.Name} }

// Writer is a field manager and its last write, by the API server's clock.
type Writer struct {
	Manager string    `json:"manager"`
	At      time.Time `json:"at,omitzero"`
}

// Container is the part of a container's spec that is judged.
type Container struct {
	Name  string `json:"name"`
	Image string `json:"image"`
	// Flags holds only the flags that are judged, since others can carry secrets.
	Flags       map[string]string `json:"flags,omitempty"`
	Probes      []Probe           `json:"probes,omitempty"`
	MemoryLimit string            `json:"memoryLimit,omitempty"`
	// ScratchStorage is set when the artifact folder starts empty in each pod.
	ScratchStorage bool `json:"scratchStorage,omitempty"`
	Init           bool `json:"init,omitempty"`
}

// ProbeKind is spelled as in the kubelet's events.
type ProbeKind string

// The kinds of probe.
const (
	Liveness  ProbeKind = "Liveness"
	Readiness ProbeKind = "Readiness"
	Startup   ProbeKind = "Startup"
)

// Probe is an HTTP probe.
type Probe struct {
	Kind ProbeKind `json:"kind"`
	Path string    `json:"path"`
	// Port is zero when the probe names a port that the container does not declare.
	Port  int32 `json:"port"`
	HTTPS bool  `json:"https,omitempty"`
	// Delay is the longest that the kubelet takes to make its first call.
	Delay time.Duration `json:"delay"`
	// Headers can hold secrets, so they are sent and never recorded.
	Headers http.Header `json:"-"`
}

// ReplicaSet links pods to a Deployment.
type ReplicaSet struct {
	Name          string `json:"name"`
	UID           string `json:"uid"`
	OwnerUID      string `json:"ownerUID"`
	Revision      string `json:"revision,omitempty"`
	CreateFailure string `json:"createFailure,omitempty"`
}

// Pod is a pod. Its times are by its node's clock.
type Pod struct {
	Namespace      string            `json:"namespace"`
	Name           string            `json:"name"`
	UID            string            `json:"uid"`
	OwnerUID       string            `json:"ownerUID"`
	Labels         map[string]string `json:"labels,omitempty"`
	Node           string            `json:"node,omitempty"`
	Hostname       string            `json:"hostname,omitempty"`
	HostNetwork    bool              `json:"hostNetwork,omitempty"`
	ServiceAccount string            `json:"serviceAccount,omitempty"`
	StartedAt      time.Time         `json:"startedAt,omitzero"`
	Deleting       bool              `json:"deleting,omitempty"`
	// Finished is set for a pod that will not run again, such as an evicted one.
	Finished bool `json:"finished,omitempty"`
	Ready    bool `json:"ready"`
	// Unschedulable is the scheduler's reason, if it found no node.
	Unschedulable string         `json:"unschedulable,omitempty"`
	Containers    []PodContainer `json:"containers"`
}

// Container returns one of the pod's containers, or nil.
func (p *Pod) Container(name string) *PodContainer {
	for i := range p.Containers {
		if p.Containers[i].Name == name {
			return &p.Containers[i]
		}
	}
	return nil
}

// PodContainer is a container's spec and status.
type PodContainer struct {
	Container
	Ready    bool  `json:"ready"`
	Restarts int32 `json:"restarts,omitempty"`
	// RunningSince is zero unless the container runs.
	RunningSince   time.Time `json:"runningSince,omitzero"`
	WaitingReason  string    `json:"waitingReason,omitempty"`
	WaitingMessage string    `json:"waitingMessage,omitempty"`
	// LastExit is the most recent exit, whether or not a new run has begun.
	LastExit *Exit `json:"lastExit,omitempty"`
}

// Running reports whether the container has a process.
func (c *PodContainer) Running() bool { return !c.RunningSince.IsZero() }

// Exit is the end of one run of a container.
type Exit struct {
	Code    int32         `json:"code"`
	Reason  string        `json:"reason,omitempty"`
	Message string        `json:"message,omitempty"`
	Lived   time.Duration `json:"lived"`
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
