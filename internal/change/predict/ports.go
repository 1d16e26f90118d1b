package predict

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkTargets completes a fault for each port of a Service that would lead to none of its pods.
func (c *checker) checkTargets(ctx context.Context, service *state.Object, pods []workload, f model.Prediction) {
	ports := state.Known[corev1.ServiceSpec](service.Object, "spec").Ports
	unmet := slices.DeleteFunc(slices.Clone(ports), func(port corev1.ServicePort) bool {
		target := targetOf(port)
		return declares(pods, target) || (target.Type == intstr.Int && !c.losesTarget(ctx, service, port, pods))
	})
	for _, port := range unmet {
		target := targetOf(port)
		f.Message, f.Advice = service.Ref.String()+" targets the port "+target.String()+", which none of its pods would have", "Make its targetPort match a container's port."
		// The check after the merge sees a Service whose every port is a name that no pod has.
		f.Silent = len(unmet) < len(ports) || target.Type == intstr.Int
		// Many charts list a port for a feature that is off.
		f.Harmless = len(unmet) < len(ports) && (!c.losesTarget(ctx, service, port, pods) || c.isTurnedOff(ctx, service, port, pods))
		c.predict(f)
	}
	for _, port := range ports {
		for _, stranger := range c.strangers(ctx, service, targetOf(port), pods) {
			f.Message = fmt.Sprintf("%s would also select the pods of %s, which lack its port %s", service.Ref, stranger, ptr.To(targetOf(port)))
			f.Title, f.Advice = "a part of its traffic would lead nowhere", "Give those pods other labels, or make its selector narrower."
			f.Harmless, f.Silent = false, true
			c.predict(f)
		}
	}
}

// isTurnedOff reports whether a chart's pods give a port up and take none in its place, and no route leads to it.
func (c *checker) isTurnedOff(ctx context.Context, service *state.Object, port corev1.ServicePort, pods []workload) bool {
	before, _ := c.selected(ctx, c.From, service.Namespace, c.selectorBefore(ctx, service))
	routes, _ := c.Referrers(ctx, service.Ref)
	return service.By.Is(model.KindHelmRelease) && declares(before, targetOf(port)) &&
		!slices.ContainsFunc(portsOf(pods), func(p corev1.ContainerPort) bool { return !slices.Contains(portsOf(before), p) }) &&
		!slices.ContainsFunc(routes, func(r state.Referrer) bool { return isPort(r.Reference.Port, port) })
}

// isPort reports whether a route's backend names a port of its Service.
func isPort(named intstr.IntOrString, port corev1.ServicePort) bool {
	return named == intstr.FromInt32(port.Port) || named == intstr.FromString(port.Name)
}

// strangers are the workloads that a Service comes to select beside its own, and that declare only other ports. A pod that lacks a
// named port is left out of the endpoints, and the clients of a headless Service pick a pod themselves.
func (c *checker) strangers(ctx context.Context, service *state.Object, target intstr.IntOrString, pods []workload) (all []model.Ref) {
	if target.Type == intstr.String || len(pods) < 2 || state.Known[corev1.ServiceSpec](service.Object, "spec").ClusterIP == corev1.ClusterIPNone {
		return nil
	}
	before, known := c.selected(ctx, c.From, service.Namespace, c.selectorBefore(ctx, service))
	for _, w := range pods {
		// The pods of a Job soon end.
		if w.Hook || w.Is(model.KindJob) || w.Is(model.KindCronJob) {
			continue
		}
		alone, wasSelected := []workload{w}, slices.ContainsFunc(before, func(was workload) bool { return was.Ref == w.Ref })
		if known && declares(before, target) && declares(pods, target) && !wasSelected && len(portsOf(alone)) > 0 && !declares(alone, target) && !state.IsIdle(w.Object.Object) {
			all = append(all, w.Ref)
		}
	}
	return all
}

// losesTarget reports whether a port of a Service led to one that its pods declare. A pod may listen on more than it declares, so for
// a number that counts only if they still declare the old one, or if they have traded it for another.
func (c *checker) losesTarget(ctx context.Context, service *state.Object, port corev1.ServicePort, pods []workload) bool {
	if c.From.Objects[service.Ref] == nil {
		return false
	}
	earlier, _ := c.From.Find(ctx, service.Ref)
	was := ptr.Deref(state.Known[corev1.ServiceSpec](earlier, "spec"), corev1.ServiceSpec{})
	before, _ := c.selected(ctx, c.From, service.Namespace, was.Selector)
	at := slices.IndexFunc(was.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name })
	if at < 0 || !declares(before, targetOf(was.Ports[at])) {
		return false
	}
	old := targetOf(was.Ports[at])
	if targetOf(port).Type == intstr.String {
		return true
	} else if old != targetOf(port) {
		return declares(pods, old) && c.runAlike(ctx, before, pods)
	}
	return slices.ContainsFunc(portsOf(pods), func(p corev1.ContainerPort) bool { return !declares(before, intstr.FromInt32(p.ContainerPort)) })
}

// runAlike reports whether nothing that pods run or read is changed, which might have them listen elsewhere.
func (c *checker) runAlike(ctx context.Context, before, after []workload) bool {
	return slices.EqualFunc(before, after, func(a, b workload) bool {
		return equality.Semantic.DeepEqual(a.template.Spec, b.template.Spec) && !slices.ContainsFunc(c.To.References(ctx, b.Object), func(r state.Reference) bool {
			return c.Change(r.Ref) != nil && !c.Change(r.Ref).IsOfMetadata()
		})
	})
}

// checkProbes finds a probe that names a port which its container lacks. The kubelet drops its results, so the pod is never Ready.
func (c *checker) checkProbes(o *state.Object) {
	template := state.Template(o.Object)
	if template == nil || slices.ContainsFunc(state.Guessed(o.Object), func(path field.Path) bool {
		return slices.ContainsFunc(path, func(step field.Step) bool { return step.Key == "ports" })
	}) {
		return
	}
	for _, container := range template.Spec.Containers {
		for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe} {
			handler := ptr.Deref(probe, corev1.Probe{}).ProbeHandler
			port := cmp.Or(ptr.Deref(handler.HTTPGet, corev1.HTTPGetAction{}).Port, ptr.Deref(handler.TCPSocket, corev1.TCPSocketAction{}).Port)
			// IntValue reads a number in quotes, as the kubelet does.
			if port.StrVal != "" && port.IntValue() == 0 && !slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal }) {
				f := c.fault(cause.ProbeFailing, o.Ref, "a probe of %s names the port %s, which its container %s would not have", o.Ref, port.StrVal, container.Name)
				f.Title, f.Advice = "its pods would never be Ready", "Give the probe the name of one of the container's ports."
				f.Harmless = state.IsIdle(o.Object) || o.Is(model.KindJob) || o.Is(model.KindCronJob) || o.Hook
				c.predict(f)
			}
		}
	}
}

func targetOf(port corev1.ServicePort) intstr.IntOrString {
	return cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
}

func portsOf(pods []workload) (all []corev1.ContainerPort) {
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.template.Spec.InitContainers, pod.template.Spec.Containers) {
			all = append(all, container.Ports...)
		}
	}
	return all
}

func declares(pods []workload, target intstr.IntOrString) bool {
	return slices.ContainsFunc(portsOf(pods), func(p corev1.ContainerPort) bool {
		return target == intstr.FromString(p.Name) || target == intstr.FromInt32(p.ContainerPort)
	})
}
