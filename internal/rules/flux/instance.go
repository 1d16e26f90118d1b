package flux

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Instance requires that the Flux Operator has applied its FluxInstance.
var Instance = verdict.Rule[*Install]{
	ID: "instance", Check: cause.Components,
	Reads: []access.Rule{access.GetInstance},
	Judge: check(checker.checkInstance),
}

func (e checker) checkInstance() {
	f := e.About(model.Ref{Kind: "FluxInstance", Namespace: e.Want.Namespace, Name: "flux"})
	if !e.Flux.Owners.OK {
		return
	}
	if e.Method != install.Operator {
		// The labels would have shown an operator's install, so a denial hides nothing.
		if e.Instance.Err.Transient() {
			e.Unreadable(f, e.Instance.Err)
		}
		return
	}
	if e.Unreadable(f, e.Instance.Err) {
		return
	}
	for _, operator := range install.Named(e.Controllers, profile.Operator) {
		f.DependsOn = append(f.DependsOn, group(operator))
	}
	f = f.WithKubectl(e.Want.Namespace, "describe", "fluxinstance", "flux")
	switch instance := e.Instance.Value; {
	case instance == nil:
		e.Add(f.WithCode(cause.InstanceNotReady, "the operator installed the controllers, but the FluxInstance is gone"))
	case instance.Disabled:
		e.Add(f.WithCode(cause.SyncSuspended, "the operator is told not to reconcile %s, so it applies no upgrade and repairs nothing", instance.Ref).
			WithKubectl(instance.Namespace, "annotate", "fluxinstance/"+instance.Name, "fluxcd.controlplane.io/reconcile=enabled", "--overwrite"))
	case !instance.Ready.Current:
		e.Add(f.WithCode(cause.InstanceNotReady, "the operator has not reconciled the present spec"))
	case instance.Ready.Status == model.False:
		e.Add(f.WithCode(cause.InstanceNotReady, "%s: %s", instance.Ready.Reason, instance.Ready.Message).FinalIf(instance.Stalled))
	case instance.Ready.Status != model.True:
		e.Add(f.WithCode(cause.SyncPending, "the operator is reconciling: %s", instance.Ready.Message))
	default:
		e.Add(f.Pass("Ready at %s", instance.Applied))
	}
}
