package install

import (
	"cmp"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Reconciler is the controller that answers for one of Flux's objects.
type Reconciler struct {
	// Controller and Leader are nil if there is none.
	Controller *Controller
	Leader     *model.Process
	// Since is when the leader began to act, by its node's clock.
	Since time.Time
	// Deployment is the controller's, or the one that it would have.
	Deployment model.Ref
	// Coverage is that of the object.
	Coverage Coverage
}

// ID changes with the process that leads.
func (r Reconciler) ID() string {
	if r.Leader == nil {
		return ""
	}
	return r.Leader.Pod.UID + " " + r.Since.String()
}

// Reconcilers finds who answers for each of Flux's objects.
type Reconcilers struct {
	namespace string
	// controllers has those with a leader first.
	controllers []*Controller
	of          map[*Controller]Reconciler
}

// NewReconcilers takes the controllers of the Flux in a namespace.
func NewReconcilers(namespace string, flux []*Controller) *Reconcilers {
	all := &Reconcilers{namespace: namespace, of: map[*Controller]Reconciler{}}
	var leaderless []*Controller
	for _, c := range flux {
		if all.of[c] = newReconciler(c); all.of[c].Leader != nil {
			all.controllers = append(all.controllers, c)
		} else {
			leaderless = append(leaderless, c)
		}
	}
	all.controllers = append(all.controllers, leaderless...)
	return all
}

// Of returns the one that watches an object. It is empty if all is nil, or if none of Flux's keeps the object's kind.
func (all *Reconcilers) Of(object *model.FluxObject) Reconciler {
	name := model.KindOf(object.Ref).Controller
	if all == nil || name == "" {
		return Reconciler{}
	}
	coverage := CoverageOf(object, all.controllers)
	found := all.of[coverage.Watcher]
	found.Coverage, found.Deployment = coverage, cmp.Or(found.Deployment, model.KindDeployment.Ref(all.namespace, name))
	return found
}

func newReconciler(c *Controller) Reconciler {
	r := Reconciler{Controller: c, Leader: c.Leader(), Deployment: c.Ref()}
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
func (r Reconciler) LacksArtifact(source *model.FluxObject) bool {
	if r.Leader == nil || !r.Leader.Container.ScratchStorage || source.ArtifactBuilt.IsZero() {
		return false
	}
	emptyUntil := r.Leader.Pod.StartedAt
	if r.Controller.Workload.Replicas > 1 && r.Leader.Container.Restarts == 0 {
		emptyUntil = r.Since // A standby stores nothing.
	}
	return source.ArtifactBuilt.Before(emptyUntil)
}
