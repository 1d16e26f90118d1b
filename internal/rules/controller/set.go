// Package controller holds what a controller must meet beyond any workload: its nodes,
// its Lease, its probes and its Services. It knows nothing of Flux.
package controller

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Set is the controllers to judge.
type Set struct {
	*health.Cluster
	Targets []*health.Target
	// Leases were read beside the targets. They show whether the clocks agree.
	Leases      []model.Lease
	APIServices model.Read[[]model.APIService]
	// Listed is set if every list of required workloads was read.
	Listed bool
	// StableFor is how long everything must hold.
	StableFor time.Duration
}

// checker is one rule at work on a set.
type checker struct {
	*health.Assessor
	set *Set
}

func newChecker(s *Set, r *verdict.Run) checker { return checker{health.NewAssessor(s.Cluster, r), s} }

func (e checker) about(t *health.Target) verdict.Finding { return t.About(e.Run) }

// postpone notes that a brief reading left out a target's probes and nodes.
func (e checker) postpone(t *health.Target) {
	f := e.about(t)
	f.Wants = &model.Need{Topic: model.LivenessOf, Object: t.Ref()}
	e.Postpone(f)
}

// eachRunnable calls judge on each target that is meant to run.
func (s *Set) eachRunnable(judge func(*health.Target)) {
	for _, t := range s.Targets {
		if t.MeantToRun() {
			judge(t)
		}
	}
}
