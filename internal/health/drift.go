package health

import (
	"cmp"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// withDrift ends the wait for a release whose correction of drift does not converge. It is installed all the same.
func (c fluxCheck) withDrift(f verdict.Finding, memory *fluxMemory) verdict.Finding {
	switch ready := c.o.Ready; {
	case !ready.Current || !ready.InProgress() || c.o.IsReleasing():
		memory.drifting = time.Time{}
	case ready.Message == "correcting cluster drift":
		memory.drifting = cmp.Or(memory.drifting, ready.Since)
	}
	if f.Code != cause.ReconcilePending || memory.drifting.IsZero() || c.Now.Sub(memory.drifting) < timing.Startup {
		return f
	}
	return c.f.WithCode(cause.ObjectNotReady, "%s is installed, and has been correcting drift for %s", c.o.Ref, Roughly(c.Now.Sub(memory.drifting))).
		WithStatus(verdict.Warn).WithTitle("its correction of drift does not converge").
		WithAdvice("Find what changes its objects back, and list those fields in spec.driftDetection.ignore.")
}
