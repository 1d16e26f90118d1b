package diff

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// maxComparisons bounds the work on two roles. Each rule is broken down into the product of its lists.
const maxComparisons = 1_000_000

func widerRBAC(kind string, from, to map[string]any) (all []string) {
	switch kind {
	case "Role." + rbacv1.GroupName, "ClusterRole." + rbacv1.GroupName:
		rules := field.NewPath("rules")
		if rights := newRights(read[[]rbacv1.PolicyRule](from, rules), read[[]rbacv1.PolicyRule](to, rules)); rights != "" {
			all = append(all, rights)
		}
		all = append(all, added(aggregations(from), aggregations(to))...)
	case "RoleBinding." + rbacv1.GroupName, "ClusterRoleBinding." + rbacv1.GroupName:
		all = added(grants(from), grants(to))
	}
	for i := range all {
		all[i] = "wider RBAC: " + all[i]
	}
	return all
}

// newRights says what the later rules allow and the earlier do not, such as "get, list on secrets; delete on pods".
func newRights(before, after []rbacv1.PolicyRule) string {
	size := 0.0
	for _, r := range after {
		size += float64(len(r.Verbs)) * (float64(len(r.APIGroups))*float64(len(r.Resources))*float64(max(len(r.ResourceNames), 1)) + float64(len(r.NonResourceURLs)))
	}
	if size*float64(max(len(before), 10)) > maxComparisons {
		return "perhaps, as it has too many rules to compare"
	}
	_, uncovered := validation.Covers(before, after)
	var targets []string
	verbs := map[string][]string{}
	for _, rule := range uncovered {
		target := strings.Join(slices.Concat(rule.Resources, rule.NonResourceURLs), "")
		if target == rbacv1.ResourceAll && slices.ContainsFunc(rule.APIGroups, func(group string) bool { return group != "" }) {
			target += "." + rule.APIGroups[0]
		}
		targets, verbs[target] = append(targets, target), append(verbs[target], rule.Verbs...)
	}
	var rights []string
	for _, target := range added(nil, targets) {
		rights = append(rights, strings.Join(added(nil, verbs[target]), ", ")+" on "+target)
	}
	return strings.Join(rights, "; ")
}

// aggregations are the ways in which a ClusterRole gives its rules to another, or takes those of others.
func aggregations(role map[string]any) (all []string) {
	for label, value := range read[map[string]string](role, field.NewPath("metadata", "labels")) {
		if target, aggregates := strings.CutPrefix(label, rbacv1.GroupName+"/aggregate-to-"); aggregates && value == "true" {
			all = append(all, "its rules join the role "+target)
		}
	}
	for _, selector := range read[rbacv1.AggregationRule](role, field.NewPath("aggregationRule")).ClusterRoleSelectors {
		all = append(all, "it takes the rules of the roles labelled "+metav1.FormatLabelSelector(&selector))
	}
	slices.Sort(all)
	return all
}

func grants(manifest map[string]any) (all []string) {
	binding := read[rbacv1.RoleBinding](manifest, nil)
	for _, s := range binding.Subjects {
		all = append(all, fmt.Sprintf("%s gets %s/%s", model.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}, binding.RoleRef.Kind, binding.RoleRef.Name))
	}
	return all
}
