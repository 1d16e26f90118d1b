package access

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Roles says which permissions to print, and for whom.
type Roles struct {
	Name, Namespace string
	Plan            Plan
	Grants          Grant
	// Names narrows a rule to some objects.
	Names    map[Rule][]string
	Subjects []rbacv1.Subject
}

// Objects returns a Role in the namespace, a ClusterRole if the grants need one,
// and their bindings if there are subjects.
func (r Roles) Objects() []runtime.Object {
	name, namespace, grants, subjects := r.Name, r.Namespace, r.Grants, r.Subjects
	typed := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	ref := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
	}

	meta := metav1.ObjectMeta{Name: name, Namespace: namespace}
	objects := []runtime.Object{&rbacv1.Role{TypeMeta: typed("Role"), ObjectMeta: meta, Rules: r.policyRules(grants &^ clusterWide)}}
	if len(subjects) > 0 {
		objects = append(objects, &rbacv1.RoleBinding{TypeMeta: typed("RoleBinding"), ObjectMeta: meta, RoleRef: ref("Role"), Subjects: subjects})
	}
	if grants&clusterWide == 0 {
		return objects
	}
	meta.Namespace = ""
	objects = append(objects, &rbacv1.ClusterRole{TypeMeta: typed("ClusterRole"), ObjectMeta: meta, Rules: r.policyRules(grants & clusterWide)})
	if len(subjects) > 0 {
		objects = append(objects, &rbacv1.ClusterRoleBinding{TypeMeta: typed("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: ref("ClusterRole"), Subjects: subjects})
	}
	return objects
}

// policyRules merges the granted rules that share a group and a verb.
func (r Roles) policyRules(grants Grant) []rbacv1.PolicyRule {
	granted := slices.DeleteFunc(r.Plan.UnsortedList(), func(rule Rule) bool { return rule.Grants&grants == 0 })
	slices.SortFunc(granted, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Resource, b.Resource))
	})
	var rules []rbacv1.PolicyRule
	for _, rule := range granted {
		next := rbacv1.PolicyRule{APIGroups: []string{rule.Group}, Resources: []string{rule.Resource}, Verbs: []string{rule.Verb}, ResourceNames: r.Names[rule]}
		n := len(rules) - 1
		if n < 0 || rules[n].APIGroups[0] != rule.Group || rules[n].Verbs[0] != rule.Verb || !slices.Equal(rules[n].ResourceNames, next.ResourceNames) {
			rules = append(rules, next)
		} else if !slices.Contains(rules[n].Resources, rule.Resource) {
			rules[n].Resources = append(rules[n].Resources, rule.Resource)
		}
	}
	return rules
}
