package predict

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var (
	podSecurityRefusal = regexp.MustCompile(`(?s)violates PodSecurity.*`)
	missingAccount     = regexp.MustCompile(`error looking up service account`)
	podPrefix          = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)
)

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

// checkPods is for workloads, which the API server takes although it will refuse their pods.
func (c *checker) checkPods(ctx context.Context, o *state.Object) {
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
		} else if answered && podSecurityRefusal.MatchString(refusal.Error()) {
			why = podSecurityRefusal.FindString(refusal.Error())
		} else if answered {
			c.checkAdmission(o, refusal)
		}
	}
	if why != "" {
		c.predict(c.refusedPods(o, why, "Change the pod spec, or the namespace's Pod Security level."))
	}
}

func (c *checker) refusedPods(o *state.Object, why, advice string) model.Prediction {
	f := c.fault(cause.PodCreationRefused, o.Ref, "a pod of %s %s", o.Ref, why)
	f.Title, f.Advice, f.Harmless = "the API server would refuse its pods", advice, state.IsIdle(o.Object)
	return f
}

// checkAdmission is for a pod that a quota, a LimitRange, a class or a policy refuses. Its controller keeps trying, so
// anything in the change may mend that, in whatever order it comes.
func (c *checker) checkAdmission(o *state.Object, refusal error) {
	message := refusal.Error()
	// The dry run of the workload validates its template, and the check of references finds its account.
	if !model.DeniedByAdmission(message) && (!apierrors.IsForbidden(refusal) || missingAccount.MatchString(message)) {
		return
	}
	template, _ := state.TemplatePath(o.Ref)
	if slices.ContainsFunc(state.Guessed(o.Object), func(path field.Path) bool { return path.Overlaps(template) && mayBearOn(message, path) }) {
		c.skip("%s of the pods of %s, as that rests on a field that is not known", admission, o.Ref)
		return
	}
	governs := governing(model.KindPod.Ref(o.Namespace, ""), message)
	if at := slices.IndexFunc(c.Altered(), func(ref model.Ref) bool {
		return governs(ref) && (c.Change(ref) == nil || !c.Change(ref).IsOfMetadata() || ref.Is(state.KindNamespace))
	}); at >= 0 {
		c.skip("%s of the pods of %s, as %s changes too", admission, o.Ref, c.Altered()[at])
		return
	}
	f := c.refusedPods(o, "would be refused: "+podPrefix.ReplaceAllString(message, ""), "Change the pod spec, or what refuses it.")
	// The pods that it replaces may make room.
	f.Harmless = f.Harmless || strings.Contains(message, "exceeded quota")
	c.predict(f)
}

// mayBearOn reports whether a pod may be refused for the lack of a field.
func mayBearOn(message string, path field.Path) bool {
	return mentions(message, path) || slices.ContainsFunc(path, func(step field.Step) bool { return step.Key == "resources" })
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

// podOf makes a pod as a workload's controller would. It has a fixed name, so that a refusal reads the same each time.
func podOf(o *state.Object, template *corev1.PodTemplateSpec) model.Write {
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.GenerateName = o.Namespace, o.Name+"-dry-run", o.Name+"-"
	// Some policies refuse a pod that no controller owns.
	owner := map[string]string{"Deployment": "ReplicaSet", "CronJob": "Job"}[o.Kind]
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: o.Manifest.GetAPIVersion(), Kind: cmp.Or(owner, o.Kind), Name: o.Name, UID: "dry-run", Controller: ptr.To(true)}}
	for _, claim := range state.ClaimTemplates(o.Object) {
		if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name }) {
			source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimOf(o.Ref, claim, 0).Name}
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
		}
	}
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
