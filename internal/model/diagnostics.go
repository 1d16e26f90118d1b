package model

import "time"

// Diagnostics is what shows whether pods are alive, and why they are not.
type Diagnostics struct {
	// Nodes is keyed by node name.
	Nodes map[string]Read[Node] `json:"nodes,omitempty"`
	// Answers is keyed by ProbeKey.
	Answers map[string]Read[Answer] `json:"answers,omitempty"`
	// Logs is keyed by ContainerKey.
	Logs map[string]Read[Logs] `json:"logs,omitempty"`
	// Starts and Denials are keyed by workload, and Edits by ConfigMap.
	Starts  map[string]Read[[]PodStart]  `json:"starts,omitempty"`
	Denials map[string]Read[[]DenialLog] `json:"denials,omitempty"`
	Edits   map[string]Read[time.Time]   `json:"edits,omitempty"`
	// The rest are keyed by namespace.
	CreateFailures map[string]Read[[]CreateFailure] `json:"createFailures,omitempty"`
	JobEnds        map[string]Read[[]JobEnd]        `json:"jobEnds,omitempty"`
	Stops          map[string]Read[[]Stop]          `json:"stops,omitempty"`
	Events         map[string]Read[[]Event]         `json:"events,omitempty"`
	Policies       map[string]Read[[]Policy]        `json:"policies,omitempty"`
}

// ContainerKey identifies a container within a snapshot.
func ContainerKey(pod *Pod, container string) string {
	return pod.Namespace + "/" + pod.Name + "/" + container
}

// ProbeKey identifies one probe of a container within a snapshot.
func ProbeKey(pod *Pod, container string, kind ProbeKind) string {
	return ContainerKey(pod, container) + "/" + string(kind)
}

// Answer is what a probe endpoint did when it was called.
type Answer struct {
	// Code is zero when no HTTP response came; Problem then says why.
	Code    int    `json:"code,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Via is pods/proxy or port-forward.
	Via string `json:"via"`
}

// Healthy reports whether the kubelet would count the answer as a success.
func (a Answer) Healthy() bool { return a.Code >= 200 && a.Code < 400 }

// Node is a node's condition and heartbeat.
type Node struct {
	// Problem is empty when the node is Ready.
	Problem string `json:"problem,omitempty"`
	Lease   *Lease `json:"lease,omitempty"`
}

// Logs is the tail of a container's present and previous run. A run whose log is
// gone is nil.
type Logs struct {
	Current  *Log `json:"current,omitempty"`
	Previous *Log `json:"previous,omitempty"`
}

// Log is the lines of a tail that could explain a failure.
type Log struct {
	// Empty is set when the process wrote nothing at all.
	Empty bool      `json:"empty,omitempty"`
	Lines []LogLine `json:"lines,omitempty"`
}

// LogLine is a log line's message and error, without its other fields.
type LogLine struct {
	At   time.Time `json:"at,omitzero"`
	Text string    `json:"text"`
	// Object is the namespace/name being reconciled, if any.
	Object string `json:"object,omitempty"`
}

// PodStart is since when the oldest process of a pod has run, by its node's clock.
type PodStart struct {
	Pod  string    `json:"pod"`
	Node string    `json:"node,omitempty"`
	At   time.Time `json:"at"`
}

// DenialLog is what one container's log says of the requests that its pod's own ServiceAccount was refused.
type DenialLog struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Node      string `json:"node,omitempty"`
	Account   Ref    `json:"account"`
	// Created is the pod's creation, by the API server's clock.
	Created time.Time `json:"created"`
	// From is where the tail begins. It is zero if that is the whole log.
	From    time.Time `json:"from,omitzero"`
	Denials []Denial  `json:"denials,omitempty"`
}

// Denial counts the lines of a log that tell of one forbidden request. Its times are by the node's clock.
type Denial struct {
	Request Request   `json:"request"`
	Count   int       `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
}

// Event is a warning event of a pod.
type Event struct {
	PodUID    string    `json:"podUID"`
	Container string    `json:"container,omitempty"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Count     int32     `json:"count"`
	Last      time.Time `json:"last,omitzero"`
}

// CreateFailure is a workload's report that it could not create a pod.
type CreateFailure struct {
	OwnerUID string    `json:"ownerUID"`
	Message  string    `json:"message"`
	At       time.Time `json:"at"`
}

// Stop is the kubelet's report that it has ended a pod.
type Stop struct {
	Pod string    `json:"pod"`
	At  time.Time `json:"at"`
}

// JobEnd is an event of a Job, which outlasts one that deletes itself. Failure is empty unless it says that the Job has failed.
type JobEnd struct {
	Job     string    `json:"job"`
	Failure string    `json:"failure,omitempty"`
	At      time.Time `json:"at"`
}

// Policy is a NetworkPolicy.
type Policy struct {
	Name        string `json:"name"`
	PodSelector string `json:"podSelector"`
	Ingress     bool   `json:"ingress,omitempty"`
	Egress      bool   `json:"egress,omitempty"`
	// FromNodes are the ports that a rule opens to addresses outside the pod
	// network. "*" is every port.
	FromNodes []string `json:"fromNodes,omitempty"`
}

// Webhook is a fail-closed admission webhook behind a Service.
type Webhook struct {
	Name          string     `json:"name"`
	Configuration ClusterRef `json:"configuration"`
	Service       Ref        `json:"service"`
	// CoversFlux is set when its rules match something that Flux applies.
	CoversFlux bool `json:"coversFlux,omitempty"`
	// Reachable says whether the Service has a ready endpoint.
	Reachable Read[bool] `json:"reachable,omitzero"`
}

// APIService is an API that the API server hands on to a Service.
type APIService struct {
	Name    string `json:"name"`
	Service Ref    `json:"service"`
	// Problem is empty while it is available.
	Problem string `json:"problem,omitempty"`
}
