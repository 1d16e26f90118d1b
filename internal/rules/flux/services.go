package flux

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Services requires that each of Flux's Services leads to the pods that can serve it, and only those.
var Services = verdict.Rule[*Install]{
	ID: "services", Check: cause.Services,
	Reads: append([]access.Rule{access.ListServices, access.ListEndpointSlices}, access.ListPodsAndOwners...),
	Judge: check(checker.checkServices),
}

func (e checker) checkServices() {
	w := &e.Flux
	if e.Unreadable(e.About(e.RunSubject), w.Services.Err, w.Endpoints.Err, w.ReplicaSets.Err, w.Pods.Err) {
		return
	}
	for _, c := range e.Core {
		for _, name := range e.servicesOf(c) {
			e.Add(e.judgeService(c, name))
		}
	}
}

// servicesOf names the Services that should lead to a controller: those that an
// argument points at, and upstream's if they exist.
func (in *Install) servicesOf(c *install.Controller) []string {
	var names []string
	if c.Profile.ServesArtifacts && c.ArtifactService() != "" {
		names = append(names, c.ArtifactService())
	}
	for _, service := range in.Flux.Services.Value {
		// A shard has Services of its own, and leaves upstream's to the main controller.
		main := c.Name == c.Profile.Name || len(install.Named(in.Core, c.Profile.Name)) == 1
		if main && slices.Contains(c.Profile.Services, service.Name) {
			names = append(names, service.Name)
		}
	}
	for _, sender := range in.Core {
		if c.Profile.ReceivesEvents && sender.EventsService() == c.Profile.Name {
			names = append(names, c.Profile.Name)
		}
	}
	return sortedSet(names)
}

func (e checker) judgeService(c *install.Controller, name string) verdict.Finding {
	w := &e.Flux
	f := e.about(c).WithKubectl(w.Namespace, "describe", "service", name)
	f.Subject = model.Ref{Kind: "Service", Namespace: w.Namespace, Name: name}
	at := slices.IndexFunc(w.Services.Value, func(s model.Service) bool { return s.Name == name })
	if at < 0 {
		f.Advice = "Apply the install's manifests again."
		return f.WithCode(cause.ServiceWithoutEndpoints, "Service %s does not exist", name).Persistent().WithKubectl(w.Namespace, "get", "services")
	}
	service := w.Services.Value[at]
	if service.External {
		return f.Pass("is an external name")
	}

	var own, others []string
	for _, e := range w.Endpoints.Value {
		if e.Service != name || !e.Ready || len(e.Ports) == 0 {
			continue
		}
		if !slices.ContainsFunc(c.Processes, func(p model.Process) bool { return p.Pod.Name == e.Pod }) {
			others = append(others, e.Pod)
			continue
		}
		if c.Profile.ServesArtifacts && !slices.Contains(e.Ports, c.ArtifactPort()) {
			return f.WithCode(cause.ServiceWithoutEndpoints, "Service %s targets port %d, and artifacts are served on %d", name, e.Ports[0], c.ArtifactPort()).
				Persistent()
		}
		own = append(own, e.Pod)
	}
	switch {
	case len(own) == 0 && !c.SelectedBy(service):
		return f.WithCode(cause.ServiceWithoutEndpoints, "Service %s selects %q, which the pods of %s do not match", name, labels.Set(service.Selector).String(), c.Name).
			Final()
	case len(own) == 0:
		anyReady := slices.ContainsFunc(c.Processes, func(p model.Process) bool { return p.Pod.Ready && !p.Pod.Deleting })
		return f.WithCode(cause.ServiceWithoutEndpoints, "Service %s has no endpoints", name).SymptomIf(!anyReady)
	}
	if stray, ok := e.judgeStrays(f, c, service, sortedSet(own), sortedSet(others)); ok {
		return stray
	}
	return f.Pass("leads to %s", c.Name)
}

// judgeStrays looks for endpoints of an artifact Service other than the leader.
// Endpoints lag behind pods, so only a spec that must produce them is certain.
func (in *Install) judgeStrays(f verdict.Finding, c *install.Controller, service model.Service, own, others []string) (verdict.Finding, bool) {
	if !c.Profile.ServesArtifacts {
		return f, false
	}
	for _, name := range others {
		if slices.ContainsFunc(in.Flux.Pods.Value, func(p model.Pod) bool { return p.Name == name && !p.Deleting }) {
			return f.WithCode(cause.StandbyInService, "Service %s also leads to %s, which is no pod of %s", service.Name, name, c.Name), true
		}
	}
	leader := c.Leader()
	if leader == nil || !c.Election.On {
		return f, false
	}
	gated := !service.PublishesUnready && slices.ContainsFunc(c.Spec.Probes, func(p model.Probe) bool {
		return p.Kind == model.Readiness && p.Port == c.ArtifactPort()
	})
	for _, name := range own {
		if name != leader.Pod.Name {
			f = f.WithCode(cause.StandbyInService, "Service %s leads to the standby %s; only %s serves artifacts", service.Name, name, leader.Pod.Name)
			return f.TentativeIf(gated || c.Workload.Replicas == 1), true
		}
	}
	return f, false
}
