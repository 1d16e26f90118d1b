package flux

import (
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// reconciler is the controller that answers for a sync object.
type reconciler struct {
	// controller and leader are nil if there is none.
	controller *install.Controller
	leader     *pods.Process
	// since is when the leader began to act, by its node's clock.
	since time.Time
	group verdict.Group
}

func (r reconciler) id() string {
	if r.leader == nil {
		return ""
	}
	return r.leader.Pod.UID + " " + r.since.String()
}

func (in *Install) reconcilerOf(object *snapshot.SyncObject, name string) reconciler {
	r := reconciler{group: verdict.Group(in.deployment(name))}
	for _, c := range install.Named(in.Core, name) {
		if c.Watches(object) && r.leader == nil {
			r = reconciler{controller: c, leader: c.Leader(), group: group(c)}
		}
	}
	if r.leader != nil {
		r.since = r.leader.Container.RunningSince
		if lease := r.controller.Lease(); lease != nil && r.controller.Election.On {
			r.since = lease.Acquired.Truncate(time.Second) // Statuses have whole seconds.
		}
	}
	return r
}

// lacksArtifact reports whether the artifact predates the leader's scratch storage.
// A source's Ready time cannot show that, as it stands still while nothing changes.
func (r reconciler) lacksArtifact(source *snapshot.SyncObject) bool {
	if r.leader == nil || !r.leader.Container.ScratchStorage || source.ArtifactBuilt.IsZero() {
		return false
	}
	emptyUntil := r.leader.Pod.StartedAt
	if r.controller.Workload.Replicas > 1 && r.leader.Container.Restarts == 0 {
		emptyUntil = r.since // A standby stores nothing.
	}
	return source.ArtifactBuilt.Before(emptyUntil)
}
