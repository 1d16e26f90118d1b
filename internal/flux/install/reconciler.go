package install

import (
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
	byName    map[string][]Reconciler
}

// NewReconcilers takes the controllers of the Flux in a namespace.
func NewReconcilers(namespace string, flux []*Controller) *Reconcilers {
	all := &Reconcilers{namespace, map[string][]Reconciler{}}
	for _, c := range flux {
		all.byName[c.Profile.Name] = append(all.byName[c.Profile.Name], newReconciler(c))
	}
	return all
}

// Named returns a controller and its shards.
func (all *Reconcilers) Named(name string) []Reconciler { return all.byName[name] }

// Of returns the one that watches an object. It is empty if all is nil, or if none of Flux's keeps the object's kind.
func (all *Reconcilers) Of(object *model.FluxObject) (found Reconciler) {
	name := model.KindOf(object.Ref).Controller
	if all == nil || name == "" {
		return found
	}
	found.Deployment = model.KindDeployment.Ref(all.namespace, name)
	for _, r := range all.byName[name] {
		if found.Leader == nil && r.Controller.Watches(object) {
			found = r
		}
	}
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
