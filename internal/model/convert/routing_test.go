package convert

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func describeRouting(routing model.Routing) (lines []string) {
	for _, link := range routing.Links {
		lines = append(lines, fmt.Sprintf("%s:%s idle=%v", link.To, link.Port, link.Idle))
	}
	for _, r := range routing.Reports {
		lines = append(lines, fmt.Sprintf("%s %s=%s current=%v", r.On, r.Type, r.Status, r.Current))
	}
	return lines
}

func TestRouting(t *testing.T) {
	const gatewayAPI = "apiVersion: gateway.networking.k8s.io/v1\nmetadata: {namespace: apps, name: a, generation: 2}\n"
	for name, test := range map[string]struct {
		live runtime.Object
		want []string
	}{
		"a route's backends": {decode[unstructured.Unstructured](t, gatewayAPI+`
kind: HTTPRoute
spec:
  parentRefs: [{name: public, namespace: infra}, {group: "", kind: Service, name: meshed}]
  rules:
  - backendRefs: [{name: web, port: 80}, {group: "", kind: Service, name: canary, port: 80, weight: 0}]
    filters: [{type: RequestMirror, requestMirror: {backendRef: {name: shadow, port: 81}}}, {type: RequestHeaderModifier}]
  - backendRefs: [{name: web, port: 80}, {name: api, namespace: team, port: 443}, {group: traefik.io, kind: TraefikService, name: api@internal}]
`), []string{"Gateway/infra/public: idle=false", "Service/apps/web:80 idle=false", "Service/apps/canary:80 idle=true", "Service/apps/shadow:81 idle=true", "Service/team/api:443 idle=false"}},

		"the parents that a route has now": {decode[unstructured.Unstructured](t, gatewayAPI+`
kind: GRPCRoute
spec: {parentRefs: [{name: public, sectionName: https}]}
status:
  parents:
  - parentRef: {group: gateway.networking.k8s.io, kind: Gateway, namespace: apps, name: public, sectionName: https}
    conditions: [{type: Accepted, status: "True", observedGeneration: 2}, {type: ResolvedRefs, status: "False", observedGeneration: 1}]
  - {parentRef: {name: public}, conditions: [{type: Accepted, status: "True"}]}
  - {parentRef: {name: public, sectionName: http}, conditions: [{type: Accepted, status: "False", observedGeneration: 2}]}
  - {parentRef: {name: retired}, conditions: [{type: Accepted, status: "False", observedGeneration: 2}]}
`), []string{
			"Gateway/apps/public: idle=false", "Gateway/apps/public Accepted=True current=true",
			"Gateway/apps/public ResolvedRefs=False current=false", "Gateway/apps/public Accepted=True current=true",
		}},

		"a Gateway that has only its schema's status": {decode[unstructured.Unstructured](t, gatewayAPI+`
kind: Gateway
status: {conditions: [{type: Accepted, status: Unknown, reason: Pending, message: Waiting for controller, lastTransitionTime: "1970-01-01T00:00:00Z"}]}
`), nil},

		"the listeners that a Gateway has now": {decode[unstructured.Unstructured](t, gatewayAPI+`
kind: Gateway
spec: {listeners: [{name: https, port: 443, protocol: HTTPS}]}
status:
  conditions: [{type: Programmed, status: "True", observedGeneration: 2}]
  listeners: [{name: https, conditions: [{type: ResolvedRefs, status: "False"}]}, {name: http, conditions: [{type: Accepted, status: "False"}]}]
`), []string{" Programmed=True current=true", "the listener https ResolvedRefs=False current=true"}},

		"an Ingress's backends": {decode[networkingv1.Ingress](t, `
metadata: {namespace: apps}
spec:
  defaultBackend: {service: {name: errors, port: {number: 80}}}
  rules:
  - host: only-for-its-certificate.example.com
  - http:
      paths:
      - backend: {service: {name: web, port: {name: http}}}
      - backend: {service: {name: ssl-redirect, port: {name: use-annotation}}}
      - backend: {resource: {apiGroup: k8s.example.com, kind: StorageBucket, name: icons}}
`), []string{"Service/apps/errors:80 idle=false", "Service/apps/web:http idle=false"}},

		"an Ingress that only redirects": {decode[networkingv1.Ingress](t, `
metadata: {namespace: apps, annotations: {nginx.ingress.kubernetes.io/permanent-redirect: "https://example.com"}}
spec: {defaultBackend: {service: {name: unused, port: {number: 80}}}}
`), []string{"Service/apps/unused:80 idle=true"}},
	} {
		o, err := GenericObject(test.live, true)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(test.want, describeRouting(o.Routing)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
