package flux

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

const (
	healthPort   = 9440
	artifactPort = 9090

	startupLog = `{"level":"info","logger":"setup","msg":"starting manager"}` + "\n"
)

// hashedLocks are the names of the locks before Flux 0.11.
var hashedLocks = map[string]string{
	Source: "305740c0.fluxcd.io", Kustomize: "7593cc5d.fluxcd.io",
	Helm: "5b6ca942.fluxcd.io", Notification: "4ae6d3b3.fluxcd.io",
}

func (o Options) components() []component {
	if o.Method == AllInOne {
		return []component{o.allInOne()}
	}
	var components []component
	for _, name := range o.controllers() {
		components = append(components, o.controller(name))
	}
	switch o.Method {
	case Operator:
		components = append(components, o.operator())
	case AKS:
		components = append(components, o.aksAgent("fluxconfig-agent", "fluxconfig-agent"), o.aksAgent("fluxconfig-controller", "manager"))
	}
	return components
}

func (o Options) controller(name string) component {
	container := corev1.Container{
		Name:           "manager",
		Image:          o.image(name),
		Args:           []string{"--watch-all-namespaces=true", "--log-level=info", "--enable-leader-election"},
		Env:            runtimeNamespace(),
		Ports:          []corev1.ContainerPort{{Name: "http-prom", ContainerPort: 8080}, {Name: "healthz", ContainerPort: healthPort}},
		LivenessProbe:  httpProbe("healthz", "/healthz"),
		ReadinessProbe: httpProbe("healthz", "/readyz"),
	}
	program := node.Program{Serves: healthEndpoints(healthPort), Lock: o.lock(name), Log: startupLog}
	strategy := appsv1.RollingUpdateDeploymentStrategyType

	switch name {
	case Source, SourceWatcher:
		container.Args = append(container.Args, "--storage-adv-addr="+name+".$(RUNTIME_NAMESPACE).svc.cluster.local.")
		container.Ports = append(container.Ports, corev1.ContainerPort{Name: "http", ContainerPort: artifactPort})
		container.ReadinessProbe = httpProbe("http", "/")
		program.Serves = append(program.Serves, node.Endpoint{Port: artifactPort, Path: "/", LeaderOnly: true})
		strategy = appsv1.RecreateDeploymentStrategyType
	case Notification:
		container.Ports = append(container.Ports,
			corev1.ContainerPort{Name: "http", ContainerPort: 9090}, corev1.ContainerPort{Name: "http-webhook", ContainerPort: 9292})
	}

	deployment := newDeployment(o.meta(name, name), labels.Set{"app": name}, container)
	deployment.Spec.Strategy.Type = strategy
	if o.Release.since("2.7") && (o.Method == Bootstrap || o.Method == CLI) {
		deployment.Spec.Template.Labels = labels.Set{
			"app": name, componentLabel: name, instanceLabel: o.Namespace, partOfLabel: "flux", versionLabel: string(o.Release),
		}
	}
	return component{deployment, program}
}

func (o Options) lock(controller string) node.Lock {
	if !o.Release.since("0.11") {
		return node.Lock{Name: hashedLocks[controller], Lease: true, ConfigMap: true, Duration: 15 * time.Second}
	}
	return node.Lock{Name: controller + "-leader-election", Lease: true, Duration: 35 * time.Second}
}

func (o Options) services() []*corev1.Service {
	if o.Method == AllInOne {
		return o.allInOneServices()
	}
	var services []*corev1.Service
	for _, controller := range o.controllers() {
		selector := labels.Set{"app": controller}
		if controller == Source || controller == SourceWatcher || controller == Notification {
			services = append(services, newService(o.meta(controller, controller), selector, 80, "http"))
		}
		if controller == Notification {
			services = append(services, newService(o.meta("webhook-receiver", controller), selector, 80, "http-webhook"))
		}
	}
	return services
}

// aksAgent is labelled as a part of Flux, and is no controller of it.
func (o Options) aksAgent(name, containerName string) component {
	return component{deployment: newDeployment(o.meta(name, name), labels.Set{"app": name},
		corev1.Container{Name: containerName, Image: "mcr.microsoft.com/azurek8sflux/" + name + ":1.19.5"},
		corev1.Container{Name: "fluent-bit", Image: "mcr.microsoft.com/azurek8sflux/fluent-bit-mariner:1.19.5"},
	)}
}

func (o Options) meta(name, controller string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: o.Namespace, Labels: o.labels(controller)}
}
