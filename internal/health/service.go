package health

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// assessService requires that a Service leads somewhere. Whether those pods work, or are at zero, is their workload's matter.
func (a *Assessor) assessService(o *model.GenericObject) verdict.Finding {
	f := a.describe(o.Ref)
	switch {
	case o.Selects.Err != nil:
		return a.unjudged(f, o.Selects.Err)
	case !o.Selects.OK:
		return f.Pass("has no selector")
	case o.Selects.Value:
		return f.Pass("selects a workload")
	case o.LacksPorts:
		return f.WithCode(cause.ServiceWithoutEndpoints, "%s targets the port %s, which none of its pods has", o.Ref, strings.Join(o.TargetPorts, " or ")).
			WithAdvice("Make its targetPort match the name of a container's port.").Persistent()
	default:
		// An operator may have yet to make the pods.
		return f.WithCode(cause.ServiceWithoutEndpoints, "%s selects %q, which no pod and no workload's template matches", o.Ref, labels.Set(o.Selector).String()).
			WithAdvice("Make its selector match the labels of the pods.").Persistent()
	}
}
