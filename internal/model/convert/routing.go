package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// gatewayObject has the judged fields of Gateway API's Gateways, ListenerSets and routes, in all their versions.
type gatewayObject struct {
	Spec struct {
		ParentRefs []gatewayRef `json:"parentRefs"`
		Listeners  []listener   `json:"listeners"`
		Rules      []struct {
			BackendRefs []struct {
				gatewayRef `json:",inline"`
				Weight     *int32 `json:"weight"`
			} `json:"backendRefs"`
			Filters []struct {
				RequestMirror struct {
					BackendRef gatewayRef `json:"backendRef"`
				} `json:"requestMirror"`
			} `json:"filters"`
		} `json:"rules"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Listeners  []listener         `json:"listeners"`
		Parents    []struct {
			ParentRef  gatewayRef         `json:"parentRef"`
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"parents"`
	} `json:"status"`
}

type listener struct {
	Name       string             `json:"name"`
	Conditions []metav1.Condition `json:"conditions"`
}

// gatewayRef is a reference to a parent or a backend.
type gatewayRef struct {
	Group       *string `json:"group"`
	Kind        string  `json:"kind"`
	Namespace   string  `json:"namespace"`
	Name        string  `json:"name"`
	SectionName string  `json:"sectionName"`
	Port        int32   `json:"port"`
}

// to fills in what the reference leaves out.
func (r gatewayRef) to(kind *model.Kind, namespace string) model.Ref {
	return model.Ref{Group: ptr.Deref(r.Group, kind.Group), Kind: cmp.Or(r.Kind, kind.Name), Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// GatewayRouting converts a Gateway, a ListenerSet or a route of Gateway API.
func GatewayRouting(live *unstructured.Unstructured) (model.Routing, error) {
	var o gatewayObject
	// The unstructured converter cannot fill an embedded type that is not exported.
	content, err := live.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(content, &o)
	}
	if err != nil {
		return model.Routing{}, fmt.Errorf("%s: %w", refOf(live), err)
	}
	return model.Routing{Links: o.links(live.GetNamespace()), Reports: o.reports(live.GetNamespace(), live.GetGeneration())}, nil
}

// links leaves out the kinds that only the route's controller knows.
func (o *gatewayObject) links(namespace string) (links []model.Link) {
	for _, parent := range o.Spec.ParentRefs {
		if to := parent.to(model.KindGateway, namespace); to.Is(model.KindGateway) {
			links = withLink(links, model.Link{To: to})
		}
	}
	add := func(backend gatewayRef, idle bool) {
		if to := backend.to(model.KindService, namespace); to.Is(model.KindService) && to.Name != "" {
			links = withLink(links, model.Link{To: to, Port: portNumber(backend.Port), Idle: idle})
		}
	}
	for _, rule := range o.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			add(backend.gatewayRef, ptr.Deref(backend.Weight, 1) == 0)
		}
		for _, filter := range rule.Filters {
			add(filter.RequestMirror.BackendRef, true)
		}
	}
	return links
}

// reports leaves out what a controller wrote for a parent or a listener that the spec no longer has.
func (o *gatewayObject) reports(namespace string, generation int64) (reports []model.RouteReport) {
	add := func(on string, conditions []metav1.Condition) {
		for _, c := range conditions {
			// The schema gives each new Gateway conditions that are dated 1970.
			if c.LastTransitionTime.Unix() != 0 {
				reports = append(reports, model.RouteReport{On: on, Type: c.Type, Condition: model.Condition{
					Status: string(c.Status), Reason: c.Reason, Message: c.Message, Current: cmp.Or(c.ObservedGeneration, generation) >= generation,
				}})
			}
		}
	}
	add("", o.Status.Conditions)
	for _, status := range o.Status.Listeners {
		if slices.ContainsFunc(o.Spec.Listeners, func(spec listener) bool { return spec.Name == status.Name }) {
			add("the listener "+status.Name, status.Conditions)
		}
	}
	for _, status := range o.Status.Parents {
		said, parent := status.ParentRef, status.ParentRef.to(model.KindGateway, namespace)
		if slices.ContainsFunc(o.Spec.ParentRefs, func(spec gatewayRef) bool {
			// Some controllers do not repeat the section and the port.
			return spec.to(model.KindGateway, namespace) == parent && cmp.Or(said.SectionName, spec.SectionName) == spec.SectionName && cmp.Or(said.Port, spec.Port) == spec.Port
		}) {
			add(parent.String(), status.Conditions)
		}
	}
	return reports
}

// answeringAnnotations make an Ingress's controller answer by itself. The schema still demands a backend.
var answeringAnnotations = []string{
	"nginx.ingress.kubernetes.io/permanent-redirect", "nginx.ingress.kubernetes.io/temporal-redirect",
	"haproxy.org/request-redirect", "haproxy-ingress.github.io/redirect-to", "zalando.org/skipper-routes",
}

// IngressRouting converts an Ingress. It has no conditions, and many controllers give it no address.
func IngressRouting(ingress *networkingv1.Ingress) (routing model.Routing) {
	backends := []networkingv1.IngressBackend{ptr.Deref(ingress.Spec.DefaultBackend, networkingv1.IngressBackend{})}
	for _, rule := range ingress.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			backends = append(backends, path.Backend)
		}
	}
	idle := slices.ContainsFunc(answeringAnnotations, func(name string) bool { return ingress.Annotations[name] != "" })
	for _, backend := range backends {
		// To the AWS load balancer controller, this port says that the name is that of an action.
		if service := backend.Service; service != nil && service.Port.Name != "use-annotation" {
			routing.Links = withLink(routing.Links, model.Link{
				To: model.KindService.Ref(ingress.Namespace, service.Name), Port: cmp.Or(service.Port.Name, portNumber(service.Port.Number)), Idle: idle,
			})
		}
	}
	return routing
}

// LinkTarget converts the Service or the Gateway that a link leads to.
func LinkTarget(live runtime.Object) *model.LinkTarget {
	target := &model.LinkTarget{}
	// The ports of a Service that is only a DNS name bind nobody.
	if service, ok := live.(*corev1.Service); ok && service.Spec.Type != corev1.ServiceTypeExternalName {
		for _, port := range service.Spec.Ports {
			target.Ports, target.TargetPorts = append(target.Ports, portNumber(port.Port)), append(target.TargetPorts, port.TargetPort.String())
			if port.Name != "" {
				target.Ports = append(target.Ports, port.Name)
			}
		}
	}
	return target
}

func withLink(links []model.Link, link model.Link) []model.Link {
	if slices.Contains(links, link) {
		return links
	}
	return append(links, link)
}

func portNumber(port int32) string {
	if port == 0 {
		return ""
	}
	return strconv.Itoa(int(port))
}
