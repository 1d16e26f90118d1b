// Package workload holds the rules for any owner of pods: readiness, crashes, its
// nodes, its Lease and its probes. It knows nothing of Flux.
package workload

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Scene is the workloads to judge, and the evidence on their pods.
type Scene struct {
	*evidence.Diagnostics
	// Now is the API server's clock.
	Now     time.Time
	Targets []*Target
	// Controllers are the workloads whose Leases can date the clock of a node. They need not be targets.
	Controllers []*Target
	// Leases were read beside the targets. They show whether the clocks agree.
	Leases      []evidence.Lease
	APIServices evidence.Read[[]evidence.APIService]
	// SkewUnknown is set if the Leases that would date the nodes' clocks could not be read.
	SkewUnknown bool
	// Listed is set if every list of required workloads was read.
	Listed bool
	// StableFor is how long everything must hold.
	StableFor time.Duration

	// eventsOf is keyed by a pod's UID, and has the oldest first.
	eventsOf map[string][]evidence.Event
}

// NewScene has no targets yet.
func NewScene(diagnostics *evidence.Diagnostics, now time.Time) *Scene {
	return &Scene{Diagnostics: diagnostics, Now: now, eventsOf: eventsByPod(diagnostics.Events)}
}

// Target is a workload to judge.
type Target struct {
	*pods.Owner
	Weight verdict.Weight
	Scope  verdict.Scope
	// Home says where its spec is kept, such as "in Git", if something would undo a change in the cluster.
	Home string
	// OwnsServices is set if the Services in its lists are its own, and must work.
	OwnsServices bool
	// Obsolete is set if its version is known to need an API that this Kubernetes removed.
	Obsolete bool
	// Unserved, if set, knows the probe paths that an image is too old for.
	Unserved func(image, path string) (Remedy, bool)
}

// Remedy is what is known of a probe that an image does not serve.
type Remedy struct {
	Title, Advice string
	// Image is the first one that serves it.
	Image string
}

// About starts a finding on the target.
func (t *Target) About(r *verdict.Run) verdict.Finding {
	f := r.About(t.Ref())
	f.Controller, f.Group, f.Weight, f.Scope = t.Name, t.Group(), t.Weight, t.Scope
	return f
}

// Group holds the findings that a fault of the target would explain.
func (t *Target) Group() verdict.Group { return verdict.Group(t.Ref()) }

// exam is a rule's view: the scene, and where its findings go.
type exam struct {
	*Scene
	*verdict.Run
}

func (e exam) about(t *Target) verdict.Finding { return t.About(e.Run) }

// postpone notes that a brief reading left out a target's probes and nodes.
func (e exam) postpone(t *Target) {
	f := e.about(t)
	f.Wants = &evidence.Need{Topic: evidence.LivenessOf, Object: t.Ref()}
	e.Postpone(f)
}

// eachRunnable calls judge on each target that is meant to run.
func (s *Scene) eachRunnable(judge func(*Target)) {
	for _, t := range s.Targets {
		if t.MeantToRun() {
			judge(t)
		}
	}
}

// PodReads find a workload's pods.
var PodReads = []access.Rule{access.ListDeployments, access.ListReplicaSets, access.ListPods}

// Roughly rounds a duration for a message.
func Roughly(d time.Duration) time.Duration { return max(d, 0).Round(time.Second) }
