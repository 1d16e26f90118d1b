package check

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
)

func (j *judge) checkServices() {
	j.noteUnlisted(cause.Services)
	j.checkWebhooks()
	w := &j.s.Flux
	if j.unreadable(Finding{Check: cause.Services, Subject: j.namespace()}, w.Services.Err, w.Endpoints.Err, w.ReplicaSets.Err, w.Pods.Err) {
		return
	}
	for _, c := range j.flux {
		for _, name := range j.servicesOf(c) {
			j.add(j.judgeService(c, name))
		}
	}
}

// servicesOf names the Services that should lead to a controller: those that an
// argument points at, and upstream's if they exist.
func (j *judge) servicesOf(c *install.Controller) []string {
	var names []string
	if c.Profile.ServesArtifacts && c.ArtifactService() != "" {
		names = append(names, c.ArtifactService())
	}
	for _, service := range j.s.Flux.Services.Value {
		// A shard has Services of its own, and leaves upstream's to the main controller.
		main := c.Name() == c.Profile.Name || len(install.Named(j.flux, c.Profile.Name)) == 1
		if main && slices.Contains(c.Profile.Services, service.Name) {
			names = append(names, service.Name)
		}
	}
	for _, sender := range j.flux {
		if c.Profile.ReceivesEvents && sender.EventsService() == c.Profile.Name {
			names = append(names, c.Profile.Name)
		}
	}
	return sortedSet(names)
}

func (j *judge) judgeService(c *install.Controller, name string) Finding {
	w := &j.s.Flux
	f := j.about(cause.Services, c).kubectl(w.Namespace, "describe", "service", name)
	f.Subject = evidence.Ref{Kind: "Service", Namespace: w.Namespace, Name: name}.String()
	at := slices.IndexFunc(w.Services.Value, func(s evidence.Service) bool { return s.Name == name })
	if at < 0 {
		f.Advice = "Apply the install's manifests again."
		return f.has(cause.ServiceWithoutEndpoints, "Service %s does not exist", name).kubectl(w.Namespace, "get", "services")
	}
	service := w.Services.Value[at]
	if service.External {
		return f.holds("is an external name")
	}

	var own, others []string
	for _, e := range w.Endpoints.Value {
		if e.Service != name || !e.Ready || len(e.Ports) == 0 {
			continue
		}
		if !slices.ContainsFunc(c.Processes, func(p install.Process) bool { return p.Pod.Name == e.Pod }) {
			others = append(others, e.Pod)
			continue
		}
		if c.Profile.ServesArtifacts && !slices.Contains(e.Ports, c.ArtifactPort()) {
			return f.has(cause.ServiceWithoutEndpoints, "Service %s targets port %d, and artifacts are served on %d", name, e.Ports[0], c.ArtifactPort())
		}
		own = append(own, e.Pod)
	}
	switch {
	case len(own) == 0 && !c.SelectedBy(service):
		return f.has(cause.ServiceWithoutEndpoints, "Service %s selects %q, which the pods of %s do not match", name, labels.Set(service.Selector).String(), c.Name())
	case len(own) == 0:
		anyReady := slices.ContainsFunc(c.Processes, func(p install.Process) bool { return p.Pod.Ready && !p.Pod.Deleting })
		return f.has(cause.ServiceWithoutEndpoints, "Service %s has no endpoints", name).asSymptom(!anyReady)
	}
	if stray, ok := j.judgeStrays(f, c, service, sortedSet(own), sortedSet(others)); ok {
		return stray
	}
	return f.holds("leads to %s", c.Name())
}

// judgeStrays looks for endpoints of an artifact Service other than the leader.
// Endpoints lag behind pods, so only a spec that must produce them is certain.
func (j *judge) judgeStrays(f Finding, c *install.Controller, service evidence.Service, own, others []string) (Finding, bool) {
	if !c.Profile.ServesArtifacts {
		return f, false
	}
	for _, name := range others {
		if slices.ContainsFunc(j.s.Flux.Pods.Value, func(p evidence.Pod) bool { return p.Name == name && !p.Deleting }) {
			return f.has(cause.StandbyInService, "Service %s also leads to %s, which is no pod of %s", service.Name, name, c.Name()), true
		}
	}
	leader := leaderOf(c)
	if leader == nil || !c.Elects() {
		return f, false
	}
	gated := !service.PublishesUnready && slices.ContainsFunc(c.Spec.Probes, func(p evidence.Probe) bool {
		return p.Kind == evidence.Readiness && p.Port == c.ArtifactPort()
	})
	for _, name := range own {
		if name != leader.Pod.Name {
			f = f.has(cause.StandbyInService, "Service %s leads to the standby %s; only %s serves artifacts", service.Name, name, leader.Pod.Name)
			return f.asTentative(gated || c.Deployment.Replicas == 1), true
		}
	}
	return f, false
}
