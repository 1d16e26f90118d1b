package access

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Roles returns a Role in the namespace, a ClusterRole if the grants need one,
// and their bindings if there are subjects.
func Roles(name, namespace string, plan Plan, grants Grant, locks []string, subjects []rbacv1.Subject) []runtime.Object {
	typed := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	ref := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
	}

	meta := metav1.ObjectMeta{Name: name, Namespace: namespace}
	objects := []runtime.Object{&rbacv1.Role{TypeMeta: typed("Role"), ObjectMeta: meta, Rules: policyRules(plan, grants&^ClusterReads, locks)}}
	if len(subjects) > 0 {
		objects = append(objects, &rbacv1.RoleBinding{TypeMeta: typed("RoleBinding"), ObjectMeta: meta, RoleRef: ref("Role"), Subjects: subjects})
	}
	if grants&ClusterReads == 0 {
		return objects
	}
	meta.Namespace = ""
	objects = append(objects, &rbacv1.ClusterRole{TypeMeta: typed("ClusterRole"), ObjectMeta: meta, Rules: policyRules(plan, ClusterReads, locks)})
	if len(subjects) > 0 {
		objects = append(objects, &rbacv1.ClusterRoleBinding{TypeMeta: typed("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: ref("ClusterRole"), Subjects: subjects})
	}
	return objects
}

// policyRules merges the granted rules that share a group and a verb.
func policyRules(plan Plan, grants Grant, locks []string) []rbacv1.PolicyRule {
	granted := slices.DeleteFunc(plan.UnsortedList(), func(r Rule) bool { return r.Grants&grants == 0 })
	slices.SortFunc(granted, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Resource, b.Resource))
	})
	var rules []rbacv1.PolicyRule
	for _, r := range granted {
		next := rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, Verbs: []string{r.Verb}}
		if r == GetConfigMapLock {
			// Other ConfigMaps can hold anything.
			next.ResourceNames = locks
		} else if n := len(rules) - 1; n >= 0 && rules[n].APIGroups[0] == r.Group && rules[n].Verbs[0] == r.Verb && rules[n].ResourceNames == nil {
			rules[n].Resources = append(rules[n].Resources, r.Resource)
			continue
		}
		rules = append(rules, next)
	}
	return rules
}
