package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/pods"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Services requires that the Services which were read for a target lead somewhere,
// and that the APIs behind them are available.
var Services = verdict.Rule[*Scene]{
	ID: "own-services", Check: cause.Services,
	Reads: []access.Rule{access.ListServices, access.ListEndpointSlices, access.ListAPIServices, access.ListStatefulSets, access.ListDaemonSets},
	Judge: func(s *Scene, r *verdict.Run) { s.eachRunnable(exam{s, r}.checkServices) },
}

func (e exam) checkServices(t *Target) {
	w := t.Workloads
	if !t.OwnsServices || e.Unreadable(e.about(t), w.Services.Err, w.Endpoints.Err) {
		return
	}
	if e.APIServices.Err.Transient() {
		e.Unreadable(e.about(t), e.APIServices.Err)
	} else {
		e.Omit(e.APIServices.Err)
	}
	// An older recording holds no endpoints.
	if !w.Endpoints.OK {
		return
	}
	for _, service := range w.Services.Value {
		f := e.about(t).Kubectl(w.Namespace, "describe", "service", service.Name)
		f.Subject = evidence.Ref{Kind: "Service", Namespace: w.Namespace, Name: service.Name}
		e.Add(judgeService(f, t, service))
		for _, api := range e.APIServices.Value {
			if api.Service.Namespace != w.Namespace || api.Service.Name != service.Name {
				continue
			}
			if f.Subject = (evidence.Ref{Kind: "APIService", Name: api.Name}); api.Problem == "" {
				e.Add(f.Holds("is available"))
			} else {
				e.Add(f.Has(cause.APIServiceUnavailable, "%s: %s", api.Name, api.Problem).Run("kubectl", "describe", "apiservice", api.Name))
			}
		}
	}
}

func judgeService(f verdict.Finding, t *Target, service evidence.Service) verdict.Finding {
	leads := slices.ContainsFunc(t.Workloads.Endpoints.Value, func(e evidence.Endpoint) bool {
		return e.Service == service.Name && e.Ready && (len(e.Ports) > 0 || service.Portless)
	})
	switch {
	case leads || service.External:
		return f.Holds("has a ready endpoint")
	case !t.SelectedBy(service):
		return f.Has(cause.ServiceWithoutEndpoints, "Service %s selects %q, which the pods of %s do not match", service.Name, labels.Set(service.Selector).String(), t.Name).
			Settling(verdict.Slowly)
	default:
		anyReady := slices.ContainsFunc(t.Processes, func(p pods.Process) bool { return p.Pod.Ready && !p.Pod.Deleting })
		return f.Has(cause.ServiceWithoutEndpoints, "Service %s has no ready endpoint on a port that the pods declare", service.Name).SymptomIf(!anyReady)
	}
}
