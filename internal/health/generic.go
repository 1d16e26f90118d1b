package health

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// assessGeneric goes by kstatus.
func (a *Assessor) assessGeneric(o *model.GenericObject) verdict.Finding {
	f := a.describe(o.Ref)
	switch o.Progress {
	case model.Current:
		return f.Pass("%s", o.Message)
	case model.Stalled:
		return f.WithCode(cause.ObjectFailed, "%s: %s", o.Ref, o.Message)
	case model.Terminating:
		return f.WithCode(cause.ObjectMissing, "%s is being deleted", o.Ref)
	case model.Unreported:
		if a.Now.Sub(o.Created) < timing.Startup {
			return f.WithCode(cause.StatusPending, "%s has no status yet", o.Ref)
		}
		return f.WithCode(cause.NoStatus, "%s has no status", o.Ref)
	default:
		return f.WithCode(cause.ObjectNotReady, "%s: %s", o.Ref, o.Message)
	}
}
