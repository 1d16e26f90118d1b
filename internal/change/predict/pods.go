package predict

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var podSecurityRefusal = regexp.MustCompile(`(?s)violates PodSecurity.*`)

var evaluator = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic(err) // The library's own checks are valid.
	}
	return evaluator
})

// violation says why a namespace with some labels refuses a pod, or is empty.
func violation(namespace map[string]string, template *corev1.PodTemplateSpec) string {
	open := podsecurity.LevelVersion{Level: podsecurity.LevelPrivileged, Version: podsecurity.LatestVersion()}
	levels, _ := podsecurity.PolicyToEvaluate(namespace, podsecurity.Policy{Enforce: open, Audit: open, Warn: open})
	result := policy.AggregateCheckResults(evaluator().EvaluatePod(levels.Enforce, &template.ObjectMeta, &template.Spec))
	if result.Allowed {
		return ""
	}
	return `violates PodSecurity "` + levels.Enforce.String() + `": ` + result.ForbiddenDetail()
}

// checkPodSecurity is for workloads, which the API server takes although it will refuse their pods.
func (c *checker) checkPodSecurity(ctx context.Context, o *state.Object) {
	template := state.Template(o.Object)
	ofSecurity := func(path field.Path) bool {
		return slices.ContainsFunc(path, func(step field.Step) bool { return step.Key == "securityContext" })
	}
	if template == nil || o.Is(model.KindPod) || slices.ContainsFunc(o.Unknown, ofSecurity) {
		return
	}
	ref := state.KindNamespace.Ref("", o.Namespace)
	live, err := c.Cluster.Get(ctx, ref)
	c.optional("Pod Security", err)
	var today labels.Set
	if live != nil {
		today = live.GetLabels()
	}
	after := c.labelsAfter(ref, today)
	why := violation(after, template)
	if live != nil && after[podsecurity.EnforceLevelLabel] == today[podsecurity.EnforceLevelLabel] {
		// Only the API server knows the cluster's default level, its exemptions, and what webhooks add to a pod.
		if answered, refusal := c.send(ctx, podOf(o, template)); answered && refusal == nil {
			return
		} else if answered {
			why = cmp.Or(podSecurityRefusal.FindString(refusal.Error()), why)
		}
	}
	if why != "" {
		f := c.fault(cause.PodCreationRefused, o.Ref, "a pod of %s %s", o.Ref, why)
		f.Title, f.Advice, f.Harmless = "the API server would refuse its pods", "Change the pod spec, or the namespace's Pod Security level.", state.IsIdle(o.Object)
		c.predict(f)
	}
}

// labelsAfter lays what the change does to an object's labels over those that it has.
func (c *checker) labelsAfter(ref model.Ref, today labels.Set) labels.Set {
	change := c.Change(ref)
	if change == nil {
		return today
	}
	kept := labels.Merge(today, nil)
	if change.Before != nil && change.Before.Manifest != nil {
		for name := range change.Before.Manifest.GetLabels() {
			delete(kept, name)
		}
	}
	return labels.Merge(kept, change.Manifest.GetLabels())
}

func podOf(o *state.Object, template *corev1.PodTemplateSpec) model.Write {
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.GenerateName = o.Namespace, "", o.Name+"-"
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(pod) // A Pod always converts.
	return model.Write{Object: &unstructured.Unstructured{Object: content}, Manager: model.KindOf(o.By).Controller}
}

// checkSettings warns of an edit that running pods will not see.
func (c *checker) checkSettings(ctx context.Context) {
	for _, setting := range c.Settings(ctx) {
		if !setting.Reloaded {
			f := c.fault(cause.NotDelivered, setting.Workload, "the pods of %s read %s only as they start, and nothing would restart them", setting.Workload, setting.Source)
			f.Origin, f.Title, f.Harmless = setting.Origin, "its pods would run on with the old setting", true
			f.Advice = "Restart it after the merge, or have its pod template change with the setting, as through a checksum annotation or a generated name."
			c.predict(f)
		}
	}
}
