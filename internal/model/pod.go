package model

import (
	"cmp"
	"net/http"
	"time"
)

// Pod is a pod. Its times are by its node's clock.
type Pod struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	UID       string            `json:"uid"`
	OwnerUID  string            `json:"ownerUID"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Revision is that of the template of a StatefulSet or a DaemonSet.
	Revision       string    `json:"revision,omitempty"`
	Node           string    `json:"node,omitempty"`
	Hostname       string    `json:"hostname,omitempty"`
	HostNetwork    bool      `json:"hostNetwork,omitempty"`
	ServiceAccount string    `json:"serviceAccount,omitempty"`
	StartedAt      time.Time `json:"startedAt,omitzero"`
	Deleting       bool      `json:"deleting,omitempty"`
	// Finished is set for a pod that will not run again, such as an evicted one.
	Finished bool `json:"finished,omitempty"`
	Ready    bool `json:"ready"`
	// WasReady is set for an unready pod that has been Ready since it started.
	WasReady bool `json:"wasReady,omitempty"`
	// NodeLost is set if the pod is unready only because its node no longer reports.
	NodeLost bool `json:"nodeLost,omitempty"`
	// Created is by the API server's clock.
	Created time.Time `json:"created,omitzero"`
	// Unschedulable is the scheduler's reason, if it found no node.
	Unschedulable string         `json:"unschedulable,omitempty"`
	Containers    []PodContainer `json:"containers"`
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

// PodContainer is a container's spec and status.
type PodContainer struct {
	Container
	Ready    bool  `json:"ready"`
	Restarts int32 `json:"restarts,omitempty"`
	// Unprobed is set if no probe stands between starting and being Ready.
	Unprobed bool `json:"unprobed,omitempty"`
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
	// At is by the node's clock.
	At time.Time `json:"at,omitzero"`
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

// ProbeKind is spelled as in the kubelet's events.
type ProbeKind string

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

// The kinds of probe.
const (
	Liveness  ProbeKind = "Liveness"
	Readiness ProbeKind = "Readiness"
	Startup   ProbeKind = "Startup"
)

// DefaultAccount is the ServiceAccount that every namespace is given.
const DefaultAccount = "default"

// Account is the pod's ServiceAccount.
func (p *Pod) Account() Ref {
	return Ref{Kind: "ServiceAccount", Namespace: p.Namespace, Name: cmp.Or(p.ServiceAccount, DefaultAccount)}
}

// User is the name by which the API server knows the pod's processes.
func (p *Pod) User() string { return AccountUser(p.Namespace, p.Account().Name) }

// AccountGroups are the groups of the ServiceAccounts of a namespace.
func AccountGroups(namespace string) []string {
	return []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace}
}

// AccountUser is the name by which the API server knows a ServiceAccount.
func AccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}
