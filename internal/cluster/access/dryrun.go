package access

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// DryRunAny stand for dry runs on every kind but Secrets. A server-side apply of a new object needs both.
var DryRunAny = []Rule{
	OfAnyKind("patch", schema.GroupResource{Group: "*", Resource: "*"}),
	OfAnyKind("create", schema.GroupResource{Group: "*", Resource: "*"}),
}

// applied are the resources that a repository commonly holds, by group. The core group
// is spelt out, as a wildcard would cover Secrets and the tokens of accounts.
var applied = map[string][]string{
	"": {"configmaps", "limitranges", "namespaces", "persistentvolumeclaims", "persistentvolumes", "pods", "resourcequotas", "serviceaccounts", "services"},

	"apps":                           {"daemonsets", "deployments", "replicasets", "statefulsets"},
	"batch":                          {"cronjobs", "jobs"},
	"autoscaling":                    {"horizontalpodautoscalers"},
	"policy":                         {"poddisruptionbudgets"},
	"networking.k8s.io":              {"ingressclasses", "ingresses", "networkpolicies"},
	"scheduling.k8s.io":              {"priorityclasses"},
	"storage.k8s.io":                 {"csidrivers", "storageclasses"},
	"apiextensions.k8s.io":           {"customresourcedefinitions"},
	"apiregistration.k8s.io":         {"apiservices"},
	"notification.toolkit.fluxcd.io": {"alerts", "providers", "receivers"},
	rbacv1.GroupName:                 {"clusterrolebindings", "clusterroles", "rolebindings", "roles"},
	admissionGroup:                   {"mutatingwebhookconfigurations", "validatingadmissionpolicies", "validatingadmissionpolicybindings", "validatingwebhookconfigurations"},
}

// unguarded are the groups that get no write. No policy sees admission's own objects or the
// reviews, and the others could undo the policy's work if it were ever missing.
var unguarded = []string{admissionGroup, rbacv1.GroupName, "apiregistration.k8s.io", "authentication.k8s.io", "authorization.k8s.io", "certificates.k8s.io"}

// ChangeRole returns the ClusterRole for the preflight of a clone, and its binding. custom are further resources.
func (r Roles) ChangeRole(custom []schema.GroupResource, dryRuns bool) []runtime.Object {
	groups := maps.Clone(applied)
	for _, kind := range model.KindsWhere((*model.Kind).IsFlux) {
		custom = append(slices.Clip(custom), kind.GroupResource())
	}
	for _, resource := range custom {
		groups[resource.Group] = append(slices.Clip(groups[resource.Group]), resource.Resource)
	}
	groups[GetInstance.Group] = append(groups[GetInstance.Group], GetInstance.Resource)

	rules := []rbacv1.PolicyRule{{APIGroups: []string{CreateReview.Group}, Resources: []string{CreateReview.Resource}, Verbs: []string{CreateReview.Verb}}}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		verbs := []string{"get", "list"}
		if dryRuns && !slices.Contains(unguarded, group) {
			verbs = append(verbs, "create", "patch")
		}
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: slices.Compact(slices.Sorted(slices.Values(groups[group]))), Verbs: verbs})
	}
	r.Name += "-changes"
	return r.role("", rules)
}

// Guard returns a policy that refuses the subjects every write that is no dry run, and its binding.
func (r Roles) Guard() []runtime.Object {
	var users []string
	for _, subject := range r.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			subject.Name = model.AccountUser(subject.Namespace, subject.Name)
		}
		users = append(users, strconv.Quote(subject.Name))
	}
	// A role's name may have colons, and a policy's may not.
	meta := metav1.ObjectMeta{Name: strings.NewReplacer(":", "-", "@", "-", "_", "-").Replace(strings.ToLower(r.Name)) + "-dry-run-only"}
	typed := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
	}
	all := []string{"*"}
	policy := &admissionv1.ValidatingAdmissionPolicy{TypeMeta: typed("ValidatingAdmissionPolicy"), ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Fail),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll},
			Rule:       admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: []string{"*/*"}},
		}}}},
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "subject", Expression: fmt.Sprintf("request.userInfo.username in [%s]", strings.Join(users, ", "))},
			{Name: "no-review", Expression: "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])"},
		},
		Validations: []admissionv1.Validation{{
			Expression: "has(request.dryRun) && request.dryRun", Message: "this user may make only dry runs", Reason: new(metav1.StatusReasonForbidden),
		}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{TypeMeta: typed("ValidatingAdmissionPolicyBinding"), ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	return []runtime.Object{policy, binding}
}
