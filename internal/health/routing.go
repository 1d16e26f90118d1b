package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/timing"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// assessRouting requires that the traffic of an Ingress, a Gateway or a route leads somewhere.
// Whether the Services that it leads to have pods is their own matter.
func (a *Assessor) assessRouting(o *model.GenericObject) verdict.Finding {
	f := a.describe(o.Ref)
	var found []verdict.Finding
	for _, link := range o.Routing.Links {
		if link.To.Is(model.KindGateway) {
			f = f.DependingOn(verdict.Group(link.To))
		}
	}
	for _, link := range o.Routing.Links {
		found = append(found, a.assessLink(f, o, link))
	}
	found = append(found, a.assessReports(f, o))
	for _, status := range []verdict.Status{verdict.Fail, verdict.Unread, verdict.Unknown, verdict.Warn, verdict.Skipped} {
		if i := slices.IndexFunc(found, func(f verdict.Finding) bool { return f.Status == status }); i >= 0 {
			return found[i]
		}
	}
	return f.Pass("leads to all that it names")
}

func (a *Assessor) assessLink(f verdict.Finding, o *model.GenericObject, link model.Link) verdict.Finding {
	// A controller that reports on a parent has found it, perhaps in another cluster.
	reported := slices.ContainsFunc(o.Routing.Reports, func(r model.RouteReport) bool { return r.On == link.To.String() && r.Status == model.True && r.Current })
	switch target := link.Target.Value; {
	case link.Target.Err.Transient():
		return a.Unread(f, link.Target.Err)
	case link.Idle || reported:
		return f.Pass("")
	case link.Target.Err != nil && len(o.Routing.Reports) > 0:
		a.Omit(link.Target.Err)
		return f.Pass("")
	case link.Target.Err != nil:
		return a.unjudged(f, link.Target.Err)
	case leadsOn(link):
		return f.Pass("")
	case link.To.Is(model.KindGateway):
		f = f.WithCode(cause.ObjectMissing, "%s attaches to %s, which does not exist", o.Ref, link.To).Persistent().
			WithTitle("its Gateway does not exist").WithAdvice("Correct the name and the namespace in its parentRefs.")
		// Clusters that share a route need not all have each of its Gateways.
		if slices.ContainsFunc(o.Routing.Reports, func(r model.RouteReport) bool { return r.Type == "Accepted" && r.Status == model.True && r.Current }) {
			return f.WithStatus(verdict.Warn)
		}
		return f
	case target == nil:
		f = f.WithCode(cause.ServiceWithoutEndpoints, "%s sends traffic to %s, which does not exist", o.Ref, link.To).DependingOn(verdict.Group(link.To))
	default:
		f = f.WithCode(cause.ServiceWithoutEndpoints, "%s sends traffic to the port %s of %s, which has only %s", o.Ref, link.Port, link.To, strings.Join(target.Ports, ", "))
		if o.Is(model.KindIngress) && slices.Contains(target.TargetPorts, link.Port) {
			f = f.WithStatus(verdict.Warn).WithEvidence("that is the Service's targetPort, which ingress-nginx accepts and other controllers do not")
		}
	}
	// An operator may have yet to make the Service.
	return f.Persistent().WithTitle("its backend does not exist").WithAdvice("Make the backend's name and port match those of a Service.").
		WithKubectl(link.To.Namespace, "get", "services")
}

// leadsOn reports whether a link was seen to have its object and its port.
func leadsOn(link model.Link) bool {
	target := link.Target.Value
	return target != nil && (link.Port == "" || len(target.Ports) == 0 || slices.Contains(target.Ports, link.Port))
}

// goodStatus has the conditions of Gateway API that say whether traffic flows.
var goodStatus = map[string]string{
	"Accepted": model.True, "ResolvedRefs": model.True, "Programmed": model.True, "Conflicted": model.False, "PartiallyInvalid": model.False,
}

// assessReports goes only by what was said of the present spec.
func (a *Assessor) assessReports(f verdict.Finding, o *model.GenericObject) verdict.Finding {
	var faults []verdict.Finding
	current := false
	for _, r := range o.Routing.Reports {
		good, judged := goodStatus[r.Type]
		if !judged || !r.Current {
			continue
		}
		if current = true; r.Status == good || isHarmless(r, o.Routing.Links) {
			continue
		}
		message := fmt.Sprintf("%s: %s is %s%s: %s", o.Ref, r.Type, r.Status, strings.TrimSuffix(" for "+r.On, " for "), strings.TrimSuffix(r.Reason+": "+r.Message, ": "))
		// A load balancer and a certificate take minutes to come.
		if r.InProgress() || r.Reason == "Pending" || r.Type == "Programmed" || r.Reason == "InvalidCertificateRef" || awaitsCertificate(r, o.Routing.Reports) {
			faults = append(faults, f.WithCode(cause.ObjectNotReady, "%s", message))
		} else {
			faults = append(faults, f.WithCode(cause.ObjectFailed, "%s", message).WithTitle("its controller refuses it").Persistent())
		}
	}
	switch age := a.Now.Sub(o.Changed); {
	case len(faults) > 0:
		return slices.MinFunc(faults, verdict.Finding.Precedes)
	// An Ingress has no date, and nor has a route in a recording from before routes were judged.
	case current || o.Changed.IsZero():
		return f.Pass("")
	case age < timing.Startup || (len(o.Routing.Reports) > 0 && age < timing.Retry):
		return f.WithCode(cause.StatusPending, "%s has not been reported on since its spec changed", o.Ref)
	default:
		return f.WithCode(cause.NoStatus, "no controller has reported on the present spec of %s", o.Ref).
			WithAdvice("Check that the Gateway's gatewayClassName is that of a controller which runs.")
	}
}

// awaitsCertificate reports whether a listener lacks its certificate, for which some controllers also do not accept it.
func awaitsCertificate(r model.RouteReport, all []model.RouteReport) bool {
	return slices.ContainsFunc(all, func(other model.RouteReport) bool {
		return other.Reason == "InvalidCertificateRef" && (other.On == r.On || r.On == "")
	})
}

// isHarmless reports whether a controller complains only of a backend that is at zero, or that gets no traffic.
func isHarmless(r model.RouteReport, links []model.Link) bool {
	if r.Type != "ResolvedRefs" {
		return false
	}
	idleIsMissing := slices.ContainsFunc(links, func(link model.Link) bool { return link.Idle && !leadsOn(link) })
	return strings.Contains(r.Reason, "Endpoints") || (r.Reason == "BackendNotFound" && (idleIsMissing || strings.Contains(r.Message, "endpoint")))
}
