package flux

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Reconciler is the controller that answers for one of Flux's objects.
type Reconciler struct {
	// Controller and Leader are nil if there is none.
	Controller *install.Controller
	Leader     *pods.Process
	// Since is when the leader began to act, by its node's clock.
	Since time.Time
	// Group holds the controller's own findings.
	Group verdict.Group
}

// ID changes with the process that leads.
func (r Reconciler) ID() string {
	if r.Leader == nil {
		return ""
	}
	return r.Leader.Pod.UID + " " + r.Since.String()
}

// ReconcilerOf finds, among the controllers of a name, the one that watches an object.
func (in *Install) ReconcilerOf(object *snapshot.SyncObject, name string) Reconciler {
	found := Reconciler{Group: verdict.Group(in.deployment(name))}
	for _, r := range in.reconcilers {
		if found.Leader == nil && r.Controller.Profile.Name == name && r.Controller.Watches(object) {
			found = r
		}
	}
	return found
}

func newReconciler(c *install.Controller) Reconciler {
	r := Reconciler{Controller: c, Leader: c.Leader(), Group: group(c)}
	if r.Leader != nil {
		r.Since = r.Leader.Container.RunningSince
		if lease := c.Lease(); lease != nil && c.Election.On {
			r.Since = lease.Acquired.Truncate(time.Second) // Statuses have whole seconds.
		}
	}
	return r
}

// LacksArtifact reports whether the artifact predates the leader's scratch storage.
// A source's Ready time cannot show that, as it stands still while nothing changes.
func (r Reconciler) LacksArtifact(source *snapshot.SyncObject) bool {
	if r.Leader == nil || !r.Leader.Container.ScratchStorage || source.ArtifactBuilt.IsZero() {
		return false
	}
	emptyUntil := r.Leader.Pod.StartedAt
	if r.Controller.Workload.Replicas > 1 && r.Leader.Container.Restarts == 0 {
		emptyUntil = r.Since // A standby stores nothing.
	}
	return source.ArtifactBuilt.Before(emptyUntil)
}
