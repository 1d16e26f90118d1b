package predict

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkSelector requires that a Service leads to some workload's pods, and to a port that they have.
func (c *checker) checkSelector(ctx context.Context, service *state.Object, r state.Reference) {
	selected, known := c.selected(ctx, c.To, service.Namespace, r.Selector)
	if !known {
		return
	}
	f := c.fault(cause.ServiceWithoutEndpoints, service.Ref, "%s selects %q, which no pod and no workload's template would match", service.Ref, r.Selector.String())
	f.Title, f.Advice = "the Service would lead nowhere", "Make its selector match the labels of the pods."
	if len(selected) > 0 {
		if names := unmetPorts(service.Object, selected); len(names) > 0 {
			f.Message, f.Advice = service.Ref.String()+" targets the port "+strings.Join(names, " or ")+", which none of its pods would have", "Make its targetPort match the name of a container's port."
			c.predict(f)
		}
		return
	}
	pods, err := c.Cluster.List(ctx, state.GroupKind(r.Ref), service.Namespace)
	for _, pod := range pods {
		// Such a pod is an operator's, or gets a label as it runs.
		if own := labels.Set(pod.GetLabels()); r.Selector.AsSelector().Matches(own) && r.Selector.AsSelector().Matches(c.labelsOfSuccessor(ctx, service.Namespace, own)) {
			return
		}
	}
	// There is no telling that of a chart's pods before they run.
	f.Harmless = service.By.Is(model.KindHelmRelease) && c.From.Objects[service.Ref] == nil
	// With no cluster to show other pods, only the loss of those that it had is certain.
	if before, _ := c.selected(ctx, c.From, service.Namespace, c.selectorBefore(ctx, service)); c.optional("which pods each Service selects", err) || len(before) > 0 {
		c.predict(c.unlessProvided(f, r.Ref, model.Ref{}))
	}
}

func (c *checker) selectorBefore(ctx context.Context, service *state.Object) labels.Set {
	if before := c.From.Objects[service.Ref]; before != nil {
		for _, r := range c.From.References(ctx, before) {
			if r.Use == state.Selects {
				return r.Selector
			}
		}
	}
	return nil
}

// selected returns the templates of a state that a selector matches. known is false if another might.
func (c *checker) selected(ctx context.Context, s *state.State, namespace string, selector labels.Set) (all []*corev1.PodTemplateSpec, known bool) {
	in := c.workloads(ctx, s, namespace)
	known = in.complete
	for _, w := range in.all {
		path, _ := state.TemplatePath(w.Ref)
		if w.template == nil || (!w.Knows(path.Child("metadata").Child("labels")) && mayMatch(selector, w.template.Labels)) {
			known = false
		} else if len(selector) > 0 && selector.AsSelectorPreValidated().Matches(labels.Set(w.template.Labels)) {
			all = append(all, w.template)
			known = known && w.Knows(path.Child("spec").Child("containers").Index(0).Child("ports"))
		}
	}
	return all, known
}

// mayMatch reports whether some labels could match a selector, given more of them.
func mayMatch(selector, known labels.Set) bool { return !labels.Conflicts(selector, known) }

// workloads are those of a namespace. complete is unset if some could not be read.
type workloads struct {
	all      []workload
	complete bool
}

type workload struct {
	*state.Object
	template *corev1.PodTemplateSpec
}

type namespaceOfState struct {
	state     *state.State
	namespace string
}

func (c *checker) workloads(ctx context.Context, s *state.State, namespace string) workloads {
	all, _ := c.templates.Get(namespaceOfState{s, namespace}, func() (workloads, error) {
		in := workloads{complete: true}
		for kind := range build.PodTemplates {
			found, err := s.Manifested(ctx, runtimeschema.ParseGroupKind(kind), namespace)
			in.complete = c.optional("which pods each Service selects", err) && in.complete
			for _, o := range found {
				in.all = append(in.all, workload{o, state.Template(o.Object)})
			}
		}
		return in, nil
	})
	return all
}

// labelsOfSuccessor returns those of the pod that takes a live one's place, or none if its workload is deleted.
func (c *checker) labelsOfSuccessor(ctx context.Context, namespace string, pod labels.Set) labels.Set {
	for _, w := range c.workloads(ctx, c.From, namespace).all {
		if !c.Alters(w.Ref) || w.template == nil || len(w.template.Labels) == 0 || !labels.Set(w.template.Labels).AsSelectorPreValidated().Matches(pod) {
			continue
		}
		if change := c.Change(w.Ref); change != nil && state.Template(change.Object.Object) != nil {
			own := maps.Clone(pod)
			maps.DeleteFunc(own, func(name, _ string) bool { return labels.Set(w.template.Labels).Has(name) })
			return labels.Merge(own, state.Template(change.Object.Object).Labels)
		}
		return nil
	}
	return pod
}

// unmetPorts returns the names that a Service targets, if it has no other port and no pod has one of them.
func unmetPorts(service *build.Object, pods []*corev1.PodTemplateSpec) (names []string) {
	spec := state.Known[corev1.ServiceSpec](service, "spec")
	for _, port := range spec.Ports {
		if port.TargetPort.Type != intstr.String {
			return nil
		}
		names = append(names, port.TargetPort.StrVal)
	}
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return slices.Contains(names, p.Name) }) {
				return nil
			}
		}
	}
	return names
}
