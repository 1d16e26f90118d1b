package predict

import (
	"context"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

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
		c.checkTargets(ctx, service, selected, f)
		return
	}
	pods, err := c.Cluster.List(ctx, state.GroupKind(r.Ref), service.Namespace)
	for _, pod := range pods {
		// Such a pod is an operator's, or gets a label as it runs.
		if own := labels.Set(pod.GetLabels()); r.Selector.AsSelector().Matches(own) && r.Selector.AsSelector().Matches(c.labelsOfSuccessor(ctx, service.Namespace, own)) {
			return
		}
	}
	before, _ := c.selected(ctx, c.From, service.Namespace, c.selectorBefore(ctx, service))
	f.Meant = c.isOfRole(ctx, service.Namespace, r.Selector, pods) || c.isLeftOver(ctx, service, before)
	// There is no telling that of a chart's pods before they run.
	f.Harmless = f.Meant || (service.By.Is(model.KindHelmRelease) && c.From.Objects[service.Ref] == nil)
	// With no cluster to show other pods, only the loss of those that it had is certain.
	if c.optional("which pods each Service selects", err) || len(before) > 0 {
		c.predict(c.unlessProvided(f, r.Ref, model.Ref{}))
	}
}

// isOfRole reports whether a selector asks for a role, such as standby, that a workload's pods give themselves and that none has now.
func (c *checker) isOfRole(ctx context.Context, namespace string, selector labels.Set, pods []*unstructured.Unstructured) bool {
	return slices.ContainsFunc(c.workloads(ctx, c.To, namespace).all, func(w workload) bool {
		if w.template == nil || len(w.template.Labels) == 0 || labels.Conflicts(selector, w.template.Labels) {
			return false
		}
		given := sets.KeySet(w.template.Labels)
		earlier := state.Template(ptr.Deref(c.From.Objects[w.Ref], state.Object{}).Object)
		asked := sets.KeySet(selector).Difference(given)
		if earlier == nil || len(asked) == len(selector) || sets.KeySet(earlier.Labels).HasAny(asked.UnsortedList()...) || asked.HasAny(setByControllers...) {
			return false
		}
		return slices.ContainsFunc(pods, func(pod *unstructured.Unstructured) bool {
			return labels.Set(earlier.Labels).AsSelectorPreValidated().Matches(labels.Set(pod.GetLabels())) && sets.KeySet(pod.GetLabels()).IsSuperset(asked)
		})
	})
}

var setByControllers = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey}

// isLeftOver reports whether a chart goes on rendering the Service of a part that is turned off, and no route leads to that.
func (c *checker) isLeftOver(ctx context.Context, service *state.Object, before []workload) bool {
	if !service.By.Is(model.KindHelmRelease) || len(before) == 0 || slices.ContainsFunc(before, func(w workload) bool { return w.By != service.By || !c.isRetired(w.Ref) }) {
		return false
	}
	routes, unread := c.Referrers(ctx, service.Ref)
	return len(routes) == 0 && !slices.ContainsFunc(unread, func(err *model.Error) bool { return err != state.ErrNotAsked }) &&
		slices.ContainsFunc(c.workloads(ctx, c.To, service.Namespace).all, func(w workload) bool { return w.By == service.By && !w.Hook })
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

// selected returns the workloads of a state that a selector matches. known is false if another might.
func (c *checker) selected(ctx context.Context, s *state.State, namespace string, selector labels.Set) (all []workload, known bool) {
	in := c.workloads(ctx, s, namespace)
	known = in.complete
	for _, w := range in.all {
		path, _ := state.TemplatePath(w.Ref)
		if w.template == nil || (!w.Knows(path.Child("metadata").Child("labels")) && mayMatch(selector, w.template.Labels)) {
			known = false
		} else if len(selector) > 0 && selector.AsSelectorPreValidated().Matches(labelsOfPods(w, selector)) {
			all = append(all, w)
			known = known && w.Knows(path.Child("spec").Child("containers").Index(0).Child("ports"))
		}
	}
	return all, known
}

// labelsOfPods adds to a template's labels those by which a selector picks one of a StatefulSet's pods, if it has that pod.
func labelsOfPods(w workload, selector labels.Set) labels.Set {
	all := labels.Merge(w.template.Labels, nil)
	for name, prefix := range map[string]string{appsv1.StatefulSetPodNameLabel: w.Name + "-", appsv1.PodIndexLabel: ""} {
		if number, matches := strings.CutPrefix(selector[name], prefix); matches && selector.Has(name) && hasPod(w.Object.Object, number) {
			all[name] = selector[name]
		}
	}
	return all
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
		for _, kind := range slices.Sorted(maps.Keys(build.PodTemplates)) {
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
