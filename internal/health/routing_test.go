package health_test

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

var (
	portal  = model.KindService.Ref("apps", "portal")
	gateway = model.KindGateway.Ref("apps", "public")
)

func backend(port string, ports ...string) model.Link {
	link := model.Link{To: portal, Port: port, Target: model.Read[*model.LinkTarget]{OK: true}}
	if len(ports) > 0 {
		link.Target.Value = &model.LinkTarget{Ports: ports, TargetPorts: []string{"8080"}}
	}
	return link
}

func report(on, conditionType, status, reason string) model.RouteReport {
	return model.RouteReport{On: on, Type: conditionType, Condition: model.Condition{Status: status, Reason: reason, Current: true}}
}

// addRoute adds one that works. Its links are the Gateway and the Service, and its reports Accepted and ResolvedRefs.
func addRoute(c *situation.Cluster) *model.GenericObject {
	o := c.Apply(model.KindHTTPRoute.Ref("apps", "portal"))
	o.Changed, o.Routing = c.ServerTime, model.Routing{
		Links:   []model.Link{{To: gateway, Target: model.ReadOf(&model.LinkTarget{}, nil)}, backend("80", "80", "http")},
		Reports: []model.RouteReport{report(gateway.String(), "Accepted", model.True, "Accepted"), report(gateway.String(), "ResolvedRefs", model.True, "ResolvedRefs")},
	}
	return o
}

func refuse(r *model.RouteReport, reason string) { r.Status, r.Reason = model.False, reason }

func ofRoute(name, want string, bend func(*model.GenericObject, *model.Routing)) situation.Situation {
	return situation.OfManaged(name, want, func(c *situation.Cluster) {
		o := addRoute(c)
		bend(o, &o.Routing)
	})
}

func ofIngress(name, want string, link model.Link) situation.Situation {
	return situation.OfManaged(name, want, func(c *situation.Cluster) {
		c.Apply(model.KindIngress.Ref("apps", "portal")).Routing.Links = []model.Link{link}
	})
}

func ofGateway(name, want string, reports ...model.RouteReport) situation.Situation {
	return situation.OfManaged(name, want, func(c *situation.Cluster) {
		o := c.Apply(gateway)
		o.Changed, o.Routing.Reports = c.ServerTime.Add(-time.Minute), reports
	})
}

func TestRoutingSituations(t *testing.T) {
	type (
		object  = model.GenericObject
		routing = model.Routing
	)
	const https = "the listener https"
	situation.Run(t, []situation.Situation{
		ofRoute("a route works", "pass", func(*object, *routing) {}),
		ofRoute("its Service was renamed", "fail ServiceWithoutEndpoints @30s", func(_ *object, r *routing) {
			r.Links[1] = backend("80")
			refuse(&r.Reports[1], "BackendNotFound")
		}),
		ofRoute("its controller has not noticed that", "fail ServiceWithoutEndpoints @30s", func(_ *object, r *routing) { r.Links[1] = backend("80") }),
		ofRoute("its Service lacks the port", "fail ServiceWithoutEndpoints @30s", func(_ *object, r *routing) { r.Links[1] = backend("8080", "80") }),
		ofRoute("a backend with no weight is missing", "pass", func(_ *object, r *routing) {
			r.Links = append(r.Links, backend("80"))
			r.Links[2].Idle = true
			refuse(&r.Reports[1], "BackendNotFound")
		}),
		ofRoute("its backend is at zero", "pass", func(_ *object, r *routing) { refuse(&r.Reports[1], "EndpointsNotFound") }),
		ofRoute("its controller takes that for a missing backend", "pass", func(_ *object, r *routing) {
			refuse(&r.Reports[1], "BackendNotFound")
			r.Reports[1].Message = "no ready endpoints for the Service apps/portal"
		}),
		ofRoute("no grant allows its backend", "fail ObjectFailed @30s", func(_ *object, r *routing) { refuse(&r.Reports[1], "RefNotPermitted") }),
		ofRoute("no listener takes its host name", "fail ObjectFailed @30s", func(_ *object, r *routing) { refuse(&r.Reports[0], "NoMatchingListenerHostname") }),
		ofRoute("that was said of an earlier spec", "unknown StatusPending", func(_ *object, r *routing) {
			refuse(&r.Reports[0], "NoMatchingListenerHostname")
			r.Reports[0].Current, r.Reports[1].Current = false, false
		}),
		ofRoute("its controller has yet to decide", "fail ObjectNotReady", func(_ *object, r *routing) { refuse(&r.Reports[0], "Pending") }),
		ofRoute("it is new", "unknown StatusPending", func(_ *object, r *routing) { r.Reports = nil }),
		ofRoute("no controller ever reports on it", "pass ~NoStatus", func(o *object, r *routing) { r.Reports, o.Changed = nil, o.Changed.Add(-time.Minute) }),
		ofRoute("its Gateway is misspelt", "fail ObjectMissing @30s", func(_ *object, r *routing) { r.Reports, r.Links[0].Target.Value = nil, nil }),
		ofRoute("this cluster lacks one of its Gateways", "pass ~ObjectMissing", func(_ *object, r *routing) {
			r.Links = append(r.Links, model.Link{To: model.KindGateway.Ref("apps", "internal"), Target: model.Read[*model.LinkTarget]{OK: true}})
		}),
		ofRoute("the caller may not list its Service", "pass", func(_ *object, r *routing) { situation.Spoil(&r.Links[1].Target, model.Forbidden) }),
		ofRoute("that list fails", "unknown ReadFailed", func(_ *object, r *routing) { situation.Spoil(&r.Links[1].Target, model.Failed) }),
		situation.OfManaged("its Gateway is at fault", "fail ObjectFailed @30s", func(c *situation.Cluster) {
			refuse(&addRoute(c).Routing.Reports[0], "NoMatchingParent")
			c.Apply(gateway).Routing.Reports = []model.RouteReport{report(https, "Conflicted", model.True, "ProtocolConflict")}
		}),
		situation.OfManaged("it was broken at the baseline", "pass ~ServiceWithoutEndpoints", func(c *situation.Cluster) {
			addRoute(c).Routing.Links[1] = backend("80")
			c.TakeBaseline()
		}),
		situation.OfManaged("the baseline is from before routes were judged", "pass ~ServiceWithoutEndpoints", func(c *situation.Cluster) {
			o := addRoute(c)
			c.TakeBaseline()
			c.Objects.Before.NotesRouting, o.Routing.Links[1] = false, backend("80")
		}),

		ofGateway("a Gateway works", "pass", report("", "Programmed", model.True, "Programmed"), report(https, "Conflicted", model.False, "NoConflicts")),
		ofGateway("it awaits its address", "fail ObjectNotReady", report("", "Programmed", model.False, "AddressNotAssigned")),
		ofGateway("a listener awaits its certificate", "fail ObjectNotReady",
			report("", "Accepted", model.False, "ListenersNotValid"), report(https, "ResolvedRefs", model.False, "InvalidCertificateRef")),
		ofGateway("a listener's port is not to be had", "fail ObjectFailed @30s", report(https, "Accepted", model.False, "PortUnavailable")),
		ofGateway("a condition is only advice", "pass", report("", "Accepted", model.True, "Accepted"), report(https, "OverlappingTLSConfig", model.True, "OverlappingHostnames")),

		ofIngress("an Ingress works", "pass", backend("http", "80", "http")),
		ofIngress("its Service is missing", "fail ServiceWithoutEndpoints @30s", backend("http")),
		ofIngress("its Service's port was renamed", "fail ServiceWithoutEndpoints @30s", backend("http", "80", "web")),
		ofIngress("it names the Service's targetPort", "pass ~ServiceWithoutEndpoints", backend("8080", "80")),
		ofIngress("its Service is only a DNS name", "pass", model.Link{To: portal, Port: "443", Target: model.ReadOf(&model.LinkTarget{}, nil)}),
	})
}
