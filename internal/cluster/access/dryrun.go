package access

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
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
	"gateway.networking.k8s.io":      {"gatewayclasses", "gateways", "grpcroutes", "httproutes", "referencegrants", "tcproutes", "tlsroutes", "udproutes"},
	"scheduling.k8s.io":              {"priorityclasses"},
	"storage.k8s.io":                 {"csidrivers", "storageclasses"},
	"apiextensions.k8s.io":           {"customresourcedefinitions"},
	"apiregistration.k8s.io":         {"apiservices"},
	"notification.toolkit.fluxcd.io": {"alerts", "providers", "receivers"},
	rbacv1.GroupName:                 {"clusterrolebindings", "clusterroles", "rolebindings", "roles"},
	admissionGroup:                   {"mutatingwebhookconfigurations", "validatingadmissionpolicies", "validatingadmissionpolicybindings", "validatingwebhookconfigurations"},
}

// ChangeRole returns the ClusterRole with the reads for the preflight of a clone, and its binding. custom are further resources.
func (r Roles) ChangeRole(custom []schema.GroupResource) []runtime.Object {
	rules := []rbacv1.PolicyRule{
		{APIGroups: []string{CreateReview.Group}, Resources: []string{CreateReview.Resource}, Verbs: []string{CreateReview.Verb}},
		// The nodes' platforms say which images can run.
		{APIGroups: []string{GetNode.Group}, Resources: []string{GetNode.Resource}, Verbs: []string{"list"}},
	}
	r.Name += "-changes"
	return r.role("", append(rules, onApplied(custom, "get", "list")...))
}

// DryRunRules returns the writes that dry runs need. Only the package guard may grant them.
func DryRunRules(custom []schema.GroupResource) []rbacv1.PolicyRule {
	return slices.DeleteFunc(onApplied(custom, "create", "patch"), func(rule rbacv1.PolicyRule) bool { return model.IsUnguarded(rule.APIGroups[0]) })
}

func onApplied(custom []schema.GroupResource, verbs ...string) (rules []rbacv1.PolicyRule) {
	groups := maps.Clone(applied)
	for _, kind := range model.KindsWhere((*model.Kind).IsFlux) {
		custom = append(slices.Clip(custom), kind.GroupResource())
	}
	for _, resource := range append(slices.Clip(custom), GetInstance.GroupResource()) {
		groups[resource.Group] = append(slices.Clip(groups[resource.Group]), resource.Resource)
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: slices.Compact(slices.Sorted(slices.Values(groups[group]))), Verbs: verbs})
	}
	return rules
}
