package model

import "cmp"

// Topic is a kind of evidence that is read only when a rule asks for it.
type Topic string

// The topics of Diagnostics.
const (
	// LivenessOf a workload is the answers of its probes, and its nodes.
	LivenessOf Topic = "liveness"
	// LogsOf is for one container of a pod.
	LogsOf Topic = "logs"
	// StartsOf and DenialsOf are for a workload.
	StartsOf  Topic = "starts"
	DenialsOf Topic = "denials"
	// EditOf a ConfigMap is when it was last written.
	EditOf Topic = "edit"
	// NodeOf is for a Node by name.
	NodeOf Topic = "node"
	// StopsIn a namespace are the events of pods that were told to end.
	StopsIn Topic = "stops"
	// JobEndsIn a namespace are the events of its Jobs.
	JobEndsIn Topic = "jobEnds"
	// CreateFailuresIn a namespace are the events of workloads that could not create a pod.
	CreateFailuresIn Topic = "createFailures"
	// EventsIn and PoliciesIn go by the object's namespace alone.
	EventsIn   Topic = "events"
	PoliciesIn Topic = "policies"
)

// Need is further evidence that judging a reading has called for.
type Need struct {
	Topic     Topic
	Object    Ref
	Container string
	Request   Request
}

// Compare orders needs.
func (n Need) Compare(other Need) int {
	return cmp.Or(cmp.Compare(n.Topic, other.Topic), n.Object.Compare(other.Object), cmp.Compare(n.Container, other.Container),
		cmp.Compare(n.Request.String(), other.Request.String()))
}
