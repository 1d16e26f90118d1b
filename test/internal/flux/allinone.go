package flux

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// AllInOneName is the one Deployment of the AllInOne method.
const AllInOneName = "flux"

var allInOneSelector = labels.Set{nameLabel: AllInOneName}

// allInOne runs every controller in one pod on the host's network, with no leader election.
func (o Options) allInOne() component {
	program := node.Program{Log: startupLog, Serves: []node.Endpoint{{Port: 9790, Path: "/"}}}
	container := func(controller, suffix string, health int32, ports ...corev1.ContainerPort) corev1.Container {
		program.Serves = append(program.Serves, healthEndpoints(health)...)
		return corev1.Container{
			Name:  controller,
			Image: o.image(controller),
			Args: []string{
				"--watch-all-namespaces", "--enable-leader-election=false", fmt.Sprintf("--health-addr=:%d", health),
			},
			Env:            runtimeNamespace(),
			Ports:          append(ports, corev1.ContainerPort{Name: "healthz-" + suffix, ContainerPort: health}),
			LivenessProbe:  httpProbe("healthz-"+suffix, "/healthz"),
			ReadinessProbe: httpProbe("healthz-"+suffix, "/readyz"),
		}
	}
	source := container(Source, "sc", 9792, corev1.ContainerPort{Name: "http-sc", ContainerPort: 9790})
	source.Args = append(source.Args, "--storage-addr=:9790", "--watch-label-selector=!sharding.fluxcd.io/key")
	source.ReadinessProbe = httpProbe("http-sc", "/")

	deployment := newDeployment(o.meta(AllInOneName, ""), allInOneSelector,
		source,
		container(Kustomize, "kc", 9794),
		container(Helm, "hc", 9796),
		container(Notification, "nc", 9799,
			corev1.ContainerPort{Name: "http-nc", ContainerPort: 9690}, corev1.ContainerPort{Name: "http-webhook-nc", ContainerPort: 9797}),
	)
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	deployment.Spec.Template.Spec.HostNetwork = true
	return component{deployment, program}
}

func (o Options) allInOneServices() []*corev1.Service {
	return []*corev1.Service{
		newService(o.meta(Source, ""), allInOneSelector, 80, "http-sc"),
		newService(o.meta(Notification, ""), allInOneSelector, 80, "http-nc"),
		newService(o.meta("webhook-receiver", ""), allInOneSelector, 80, "http-webhook-nc"),
	}
}
