package predict

import (
	"cmp"
	"context"
	"regexp"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var podSecurityRefusal = regexp.MustCompile(`(?s)violates PodSecurity.*`)

// templatePaths say where each kind keeps its pod template. A Pod is its own.
var templatePaths = map[string][]string{
	"Pod":              {},
	"Deployment.apps":  {"spec", "template"},
	"StatefulSet.apps": {"spec", "template"},
	"DaemonSet.apps":   {"spec", "template"},
	"ReplicaSet.apps":  {"spec", "template"},
	"Job.batch":        {"spec", "template"},
	"CronJob.batch":    {"spec", "jobTemplate", "spec", "template"},
}

// templateOf returns nil for what is no workload. o may be nil.
func templateOf(o *build.Object) *corev1.PodTemplateSpec {
	if o == nil {
		return nil
	}
	if path, runs := templatePaths[change.GroupKind(model.Ref(o.ID)).String()]; runs {
		return change.Field[*corev1.PodTemplateSpec](o.Manifest, path...)
	}
	return nil
}

// isIdle reports whether a workload asks for no pods.
func isIdle(o *build.Object) bool {
	return o != nil && (change.Field[bool](o.Manifest, "spec", "suspend") || change.Field[any](o.Manifest, "spec", "replicas") == 0.0)
}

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
func (p *predictor) checkPodSecurity(ctx context.Context, o *change.Object) {
	template := templateOf(o.Object)
	if template == nil || o.Is(model.KindPod) {
		return
	}
	ref := change.KindNamespace.Ref("", o.Namespace)
	live, err := p.cluster.Get(ctx, ref)
	p.Optional("Pod Security", err)
	today := labels.Set(change.Field[map[string]string](live, "metadata", "labels"))
	tomorrow := p.labelsAfter(ref, today)

	why := violation(tomorrow, template)
	if live != nil && tomorrow[podsecurity.EnforceLevelLabel] == today[podsecurity.EnforceLevelLabel] {
		// Only the API server knows the cluster's default level, its exemptions, and what webhooks add to a pod.
		if answered, refusal := p.send(ctx, "create", podOf(o, template)); answered && refusal == nil {
			return
		} else if answered {
			why = cmp.Or(podSecurityRefusal.FindString(refusal.Error()), why)
		}
	}
	if why == "" {
		return
	}
	f := p.fault(cause.PodCreationRefused, o.Ref, "a pod of %s %s", o.Ref, why)
	f.Title, f.Advice, f.Harmless = "the API server would refuse its pods", "Change the pod spec, or the namespace's Pod Security level.", isIdle(o.Object)
	if before := templateOf(o.Before()); before != nil && !isIdle(o.Before()) {
		f.Old = violation(today, before) == why
	}
	if !f.Old || o.Change != nil {
		p.Predict(f)
	}
}

// labelsAfter lays what the change does to an object's labels over those that it has.
func (p *predictor) labelsAfter(ref model.Ref, today labels.Set) labels.Set {
	o := p.Applied[ref]
	if o == nil || o.Change == nil {
		return today
	}
	kept := labels.Merge(today, nil)
	if before := o.Before(); before != nil {
		for name := range before.Manifest.GetLabels() {
			delete(kept, name)
		}
	}
	return labels.Merge(kept, o.Manifest.GetLabels())
}

func podOf(o *change.Object, template *corev1.PodTemplateSpec) *unstructured.Unstructured {
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.GenerateName = o.Namespace, "", o.Name+"-"
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(pod) // A Pod always converts.
	return &unstructured.Unstructured{Object: content}
}
