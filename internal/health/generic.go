package health

import (
	"cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// assessGeneric goes by kstatus.
func (a *Assessor) assessGeneric(o *model.GenericObject) verdict.Finding {
	f := a.describe(o.Ref)
	if o.Suspended && o.Progress != model.Terminating {
		return f.Pass("is suspended").WithStatus(verdict.Skipped)
	}
	switch o.Progress {
	case model.Current:
		// Many operators leave no sign of which spec their status is for, so they are given a moment.
		if a.Now.Sub(o.Changed) < timing.Startup {
			return f.WithCode(cause.StatusPending, "%s has not been reported on since its spec changed", o.Ref)
		}
		return f.Pass("%s", cmp.Or(o.Message, "exists"))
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

// NotJudged starts the message of an object that was skipped for want of a permission.
const NotJudged = "was not judged"

// unjudged is for an object whose health rests on a read that failed. A caller who is denied that still gets a verdict.
func (a *Assessor) unjudged(f verdict.Finding, err *model.Error) verdict.Finding {
	if err.Transient() {
		return a.Unread(f, err)
	}
	a.Omit(err)
	return f.Pass("%s: could not %s", NotJudged, err.Request).WithStatus(verdict.Skipped)
}
