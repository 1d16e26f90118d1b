package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// BaselineState is how an object stood.
type BaselineState string

// ClusterID tells one cluster from another.
type ClusterID struct {
	// UID is that of kube-system. It is empty for a caller who may not read it.
	UID string `json:"uid,omitempty"`
	// Server is a digest of the API server's address.
	Server string `json:"server"`
}

// Baseline is the baseline of one cluster.
type Baseline struct {
	ClusterID
	Context     string    `json:"context,omitempty"`
	SavedAt     time.Time `json:"savedAt"`
	FluxVersion string    `json:"fluxVersion,omitempty"`
	// NotesFaults is false for a baseline of version 1. That excuses any fault of an object
	// which did not work, and holds only Flux's objects and the workloads that they applied.
	NotesFaults bool `json:"notesFaults,omitempty"`
	// NotesRouting is false for a baseline from before Ingresses, Gateways and routes were judged.
	NotesRouting bool `json:"notesRouting,omitempty"`
	// ReadAt is by the API server's clock.
	ReadAt time.Time `json:"readAt,omitzero"`
	// Arguments has the flags of each of Flux's controllers, as in Container.
	Arguments map[string]map[string]string `json:"arguments,omitempty"`
	// Unlisted are the kinds that the caller could not list, as references without a name.
	Unlisted []Ref            `json:"unlisted,omitempty"`
	Objects  []BaselineObject `json:"objects"`
	// Watch is set in the state file of a watch.
	Watch *WatchState `json:"watch,omitempty"`
}

// BaselineObject is one of Flux's objects, or one that it applied.
type BaselineObject struct {
	Ref
	State BaselineState `json:"state"`
	// Parent is the object that applied or generated this one.
	Parent     Ref    `json:"parent,omitzero"`
	Revision   string `json:"revision,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	// Version is as Object gives it.
	Version string `json:"version,omitempty"`
	// Fault is the root cause of its not working.
	Fault Fault `json:"fault,omitzero"`
	// Denied are the requests that a workload's pods log as forbidden. It is nil if their logs were not read.
	Denied *[]Request `json:"denied,omitempty"`
	// Repositories and Inventory show where a renamed object has gone, and who else applied an object.
	Repositories []string `json:"repositories,omitempty"`
	Inventory    []Ref    `json:"inventory,omitempty"`
}

// Fault is a root cause.
type Fault struct {
	Code    string `json:"code"`
	Subject Ref    `json:"subject"`
}

// UnmarshalJSON refuses an object that would pass for a new or a harmless one.
func (o *BaselineObject) UnmarshalJSON(content []byte) error {
	type plain BaselineObject
	if err := json.Unmarshal(content, (*plain)(o)); err != nil {
		return err
	}
	if o.Kind == "" || o.Name == "" || !slices.Contains([]BaselineState{WasWorking, WasBroken, WasInProgress, WasSuspended}, o.State) {
		return fmt.Errorf("the object %q lacks a kind, a name or a known state", o.Ref)
	}
	return nil
}

// UnmarshalJSON refuses a cluster that has lost its identity or its objects.
func (c *Baseline) UnmarshalJSON(content []byte) error {
	type plain Baseline
	if err := json.Unmarshal(content, (*plain)(c)); err != nil {
		return err
	}
	if c.Server == "" || c.Objects == nil {
		return errors.New("a cluster lacks its server or its objects")
	}
	return nil
}

// The states.
const (
	WasWorking    BaselineState = "working"
	WasBroken     BaselineState = "broken"
	WasInProgress BaselineState = "inProgress"
	WasSuspended  BaselineState = "suspended"
)

// AddGroups completes the references of a baseline of version 1, which knew a kind by its name alone.
func (c *Baseline) AddGroups() {
	for i, o := range c.Objects {
		c.Objects[i].Ref, c.Objects[i].Parent = o.WithDefaultGroup(), o.Parent.WithDefaultGroup()
	}
}
