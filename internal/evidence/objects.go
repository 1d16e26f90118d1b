package evidence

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

// Objects is what was read for a list of queries.
type Objects struct {
	// Matches has an entry for each query.
	Matches []Match `json:"matches"`
	// Workloads hold the matches that own pods, and Others the rest.
	Workloads []Workloads `json:"workloads,omitempty"`
	Others    []Object    `json:"others,omitempty"`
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

// The states of an Object.
const (
	Current     Progress = "Current"
	InProgress  Progress = "InProgress"
	Stalled     Progress = "Failed"
	Terminating Progress = "Terminating"
	// Unreported is for a custom resource that could have a status, and has none.
	Unreported Progress = "Unreported"
)

// Object is an object of any kind.
type Object struct {
	Ref
	Progress Progress `json:"progress"`
	Message  string   `json:"message,omitempty"`
	// Created is by the API server's clock.
	Created time.Time `json:"created,omitzero"`
}
