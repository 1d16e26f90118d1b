package model

import "time"

// Query names objects of one kind to wait for.
type Query struct {
	// Kind is a resource or a kind as kubectl takes it, such as deploy or Widget.example.com.
	Kind string `json:"kind"`
	// Namespace is empty for all of them. A cluster-scoped kind ignores it.
	Namespace string `json:"namespace,omitempty"`
	// Name is empty for every object that matches Selector.
	Name     string `json:"name,omitempty"`
	Selector string `json:"selector,omitempty"`
}

// Objects is what was read of the objects to judge: what Flux manages, or what a wait names.
type Objects struct {
	// Partial is set if only what was not yet right was read again.
	Partial   bool            `json:"partial,omitempty"`
	Listings  []Listing       `json:"listings,omitempty"`
	Flux      []FluxObject    `json:"objects,omitempty"`
	Workloads []Workloads     `json:"workloads,omitempty"`
	Others    []GenericObject `json:"others,omitempty"`
	Values    []ValuesWritten `json:"values,omitempty"`
	// Matches has an entry for each query of a wait.
	Matches []Match `json:"matches,omitempty"`

	Identity Read[ClusterID] `json:"identity,omitzero"`
	// Before is the cluster's baseline, in the reading that first identified it.
	Before *Baseline `json:"before,omitempty"`
}

// Listing is one list that was asked for.
type Listing struct {
	// Of has no namespace for all of them, and no name for all objects.
	Of Ref `json:"of"`
	// Resource is set for a kind that the table lacks.
	Resource string `json:"resource,omitempty"`
	Err      *Error `json:"error,omitempty"`
}

// Match is the answer to one query.
type Match struct {
	// Subject has the kind's own name, and for a selector the selector as its name.
	Subject Ref `json:"subject"`
	// Unserved is set if the API server has no such kind.
	Unserved bool `json:"unserved,omitempty"`
	// Withheld is set for Secrets, which are never read.
	Withheld bool      `json:"withheld,omitempty"`
	Count    Read[int] `json:"count,omitzero"`
}

// Progress is an object's kstatus.
type Progress string

// The states of a GenericObject.
const (
	Current     Progress = "Current"
	InProgress  Progress = "InProgress"
	Stalled     Progress = "Failed"
	Terminating Progress = "Terminating"
	// Unreported is for a custom resource that could have a status, and has none.
	Unreported Progress = "Unreported"
)

// GenericObject is an object that is neither Flux's nor a workload.
type GenericObject struct {
	Ref
	Progress Progress `json:"progress"`
	Message  string   `json:"message,omitempty"`
	// Created is by the API server's clock.
	Created time.Time `json:"created,omitzero"`
	// Changed is when its spec was written, if that is later than its status. For a kind of Gateway API it is always set.
	Changed    time.Time `json:"changed,omitzero"`
	UID        string    `json:"uid,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	Suspended  bool      `json:"suspended,omitempty"`

	// Of a Service with a selector.
	Selector map[string]string `json:"selector,omitempty"`
	Headless bool              `json:"headless,omitempty"`
	// TargetPorts are the names of the containers' ports that it targets. It is empty if any goes by number, as every pod has that.
	TargetPorts []string `json:"targetPorts,omitempty"`
	// LacksPorts is set if it has pods, and none of them has one of those ports.
	LacksPorts bool `json:"lacksPorts,omitempty"`
	// Selects is set if it leads to a pod, or would to those of a workload's template.
	Selects Read[bool] `json:"selects,omitzero"`

	// Of a claim that is not bound.
	StorageClass   string     `json:"storageClass,omitempty"`
	AwaitsConsumer Read[bool] `json:"awaitsConsumer,omitzero"`
	// LacksClass is set if no StorageClass has that name.
	LacksClass bool `json:"lacksClass,omitempty"`

	Routing Routing `json:"routing,omitzero"`

	// Template is that of the Jobs that a CronJob makes now.
	Template string `json:"template,omitempty"`
}

// ValuesWritten is when a ConfigMap of values last changed, by the API server's clock.
type ValuesWritten struct {
	Of Ref             `json:"of"`
	At Read[time.Time] `json:"at"`
}

// IsDenied reports whether the list is of a kind that a verdict can do without, and the caller may not have it.
func (l Listing) IsDenied() bool { return !KindOf(l.Of).Required && l.Err.Has(Forbidden, NotFound) }
