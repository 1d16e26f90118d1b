package flux_test

import (
	"slices"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func endpoint(c *situation.Cluster, service string) *model.Endpoint {
	return &c.Flux.Endpoints.Value[slices.IndexFunc(c.Flux.Endpoints.Value, func(e model.Endpoint) bool { return e.Service == service })]
}

func serveArtifactsFrom(c *situation.Cluster, pod string) {
	c.Flux.Endpoints.Value = append(c.Flux.Endpoints.Value, model.Endpoint{Service: situation.Source, Pod: pod, Ready: true, Ports: []int32{9090}})
}

func breakBalancer(c *situation.Cluster) {
	c.AddBalancer("v2.6.2", false)
	c.Unready(situation.Balancer)
	c.Answer(situation.Balancer, situation.Answered(404, ""))
}

const webhookDown = `Service/a/b dry-run failed: failed calling webhook "mservice.elbv2.k8s.aws": no endpoints available`

func TestServiceSituations(t *testing.T) {
	situation.Run(t, []situation.Situation{
		situation.OfFlux("no endpoint", "fail ServiceWithoutEndpoints", func(c *situation.Cluster) { endpoint(c, situation.Source).Ready = false }),
		situation.OfFlux("the events Service has no endpoint", "fail ServiceWithoutEndpoints", func(c *situation.Cluster) { endpoint(c, situation.Notification).Ready = false }),
		situation.OfFlux("the wrong port", "fail ServiceWithoutEndpoints @30s", func(c *situation.Cluster) { endpoint(c, situation.Source).Ports = []int32{8080} }),
		situation.OfFlux("artifacts are advertised at the address of the pod", "pass", func(c *situation.Cluster) {
			c.Flag(situation.Source, "storage-adv-addr", "$(POD_IP):9090")
		}),
		situation.OfFlux("a moved port", "pass", func(c *situation.Cluster) {
			c.Flag(situation.Source, "storage-addr", ":9790")
			endpoint(c, situation.Source).Ports = []int32{9790}
		}),
		situation.OfFlux("the Services are gone", "fail ServiceWithoutEndpoints @30s", func(c *situation.Cluster) { c.Flux.Services.Value = nil }),
		situation.OfFlux("a standby passes a changed readiness probe", "fail StandbyInService @2s", func(c *situation.Cluster) {
			c.Spec(situation.Source, func(s *model.Container) { s.Probes[1].Port = 9440 })
			c.Deployment(situation.Source).Replicas = 2
			serveArtifactsFrom(c, c.AddPod(situation.Source))
		}),
		situation.OfFlux("a former leader is still an endpoint", "fail StandbyInService", func(c *situation.Cluster) {
			c.Deployment(situation.Source).Replicas = 2
			serveArtifactsFrom(c, c.AddPod(situation.Source))
		}),
		situation.OfFlux("the selector takes in other pods", "fail StandbyInService @2s", func(c *situation.Cluster) { serveArtifactsFrom(c, c.Pod(situation.Helm).Name) }),
	})
}
