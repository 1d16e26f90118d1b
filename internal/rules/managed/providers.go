package managed

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// absences are the faults that end when something else makes an object or grants a right.
var absences = sets.New(cause.ObjectMissing, cause.PodConfigMissing, cause.ServiceWithoutEndpoints, cause.ObjectNotReady, cause.ObjectFailed)

// Providers keeps an absence from ending the run while anything that could bring the object is under way, and for a while after.
// Any Kustomization, release, Job or operator could.
var Providers = verdict.Rule[*Set]{
	ID: "managed-providers", Check: cause.Managed, Stage: verdict.Conclude,
	Judge: func(e *Set, r *verdict.Run) {
		quietAt := verdict.Memory[time.Duration](r)
		var waiting []verdict.Group
		for _, f := range r.Roots() {
			switch {
			case f.Check != cause.Managed && f.Check != cause.Workloads:
			case (absences.Has(f.Code) && f.Settles == verdict.Slowly) || (f.Code == cause.ControllerForbidden && f.Check == cause.Workloads):
				waiting = append(waiting, f.Group)
			case e.mayProvide(f):
				*quietAt = r.Elapsed + timing.Retry
			}
		}
		for _, group := range waiting {
			if r.Elapsed < *quietAt {
				r.AwaitChangeTo(group)
			}
		}
	},
}

// mayProvide reports whether a root cause is of an object that may yet get on by itself.
func (e *Set) mayProvide(f verdict.Finding) bool {
	switch f.Code {
	// The first has done what it does at its start, and the others wait for something themselves.
	case cause.StabilityUnproven, cause.PodConfigMissing, cause.ObjectMissing:
		return false
	default:
		return f.Settles == verdict.Never && f.Status != verdict.Warn && (f.Weight != verdict.Advisory || f.Code == cause.ReconcilePending)
	}
}
