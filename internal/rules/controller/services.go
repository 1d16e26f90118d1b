package controller

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Services requires that the Services which were read for a target lead somewhere,
// and that the APIs behind them are available.
var Services = verdict.Rule[*Set]{
	ID: "own-services", Check: cause.Services,
	Reads: []access.Rule{access.ListServices, access.ListEndpointSlices, access.ListAPIServices, access.ListStatefulSets, access.ListDaemonSets},
	Judge: func(s *Set, r *verdict.Run) { s.eachRunnable(newChecker(s, r).checkServices) },
}

func (e checker) checkServices(t *health.Target) {
	w := t.Workloads
	if !t.OwnsServices || e.Unreadable(e.about(t), w.Services.Err, w.Endpoints.Err) {
		return
	}
	if e.set.APIServices.Err.Transient() {
		e.Unreadable(e.about(t), e.set.APIServices.Err)
	} else {
		e.Omit(e.set.APIServices.Err)
	}
	// An older recording holds no endpoints.
	if !w.Endpoints.OK {
		return
	}
	for _, service := range w.Services.Value {
		f := e.about(t).WithKubectl(w.Namespace, "describe", "service", service.Name)
		f.Subject = model.Ref{Kind: "Service", Namespace: w.Namespace, Name: service.Name}
		e.Add(judgeService(f, t, service))
		for _, api := range e.set.APIServices.Value {
			if api.Service.Namespace != w.Namespace || api.Service.Name != service.Name {
				continue
			}
			if f.Subject = (model.Ref{Kind: "APIService", Name: api.Name}); api.Problem == "" {
				e.Add(f.Pass("is available"))
			} else {
				e.Add(f.WithCode(cause.APIServiceUnavailable, "%s: %s", api.Name, api.Problem).WithCommand("kubectl", "describe", "apiservice", api.Name))
			}
		}
	}
}

func judgeService(f verdict.Finding, t *health.Target, service model.Service) verdict.Finding {
	leads := slices.ContainsFunc(t.Workloads.Endpoints.Value, func(e model.Endpoint) bool {
		return e.Service == service.Name && e.Ready && (len(e.Ports) > 0 || service.Portless)
	})
	switch {
	case leads || service.External:
		return f.Pass("has a ready endpoint")
	case !t.SelectedBy(service):
		return f.WithCode(cause.ServiceWithoutEndpoints, "Service %s selects %q, which the pods of %s do not match", service.Name, labels.Set(service.Selector).String(), t.Name).
			Persistent()
	default:
		anyReady := slices.ContainsFunc(t.Processes, func(p model.Process) bool { return p.Pod.Ready && !p.Pod.Deleting })
		return f.WithCode(cause.ServiceWithoutEndpoints, "Service %s has no ready endpoint on a port that the pods declare", service.Name).SymptomIf(!anyReady)
	}
}
