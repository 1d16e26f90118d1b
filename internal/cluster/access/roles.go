package access

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Roles says which permissions to print, and for whom.
type Roles struct {
	Name, Namespace string
	// Only, if set, are the namespaces of a tenant, who gets no right outside them.
	Only   []string
	Plan   Plan
	Grants Grant
	// Names narrows a rule to some objects.
	Names    map[Rule][]string
	Subjects []rbacv1.Subject
}

// UserName is the name under which a user or a service account makes requests.
func UserName(subject rbacv1.Subject) string {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return model.AccountUser(subject.Namespace, subject.Name)
	}
	return subject.Name
}

// NameAfter returns a name for the roles of some subjects, so that they replace nobody else's.
func NameAfter(subjects []rbacv1.Subject) string {
	name := "fluxverify"
	for _, subject := range subjects {
		switch {
		case subject.Kind == rbacv1.ServiceAccountKind:
			name += ":" + subject.Namespace + ":" + subject.Name
		case strings.ContainsAny(subject.Name, ":/%"):
			// A name may have no slash and no percent sign, and a colon would make it an account's.
			name += fmt.Sprintf(":%s:%.4x", strings.NewReplacer("/", ":", "%", "").Replace(subject.Name), sha256.Sum256([]byte(subject.Name)))
		default:
			name += ":" + subject.Name
		}
	}
	return name
}

// Objects returns a Role in the namespace, a ClusterRole if the grants need one,
// and their bindings if there are subjects. For a tenant it returns a Role in each namespace.
func (r Roles) Objects() (objects []runtime.Object) {
	for _, namespace := range r.Only {
		objects = append(objects, r.role(namespace, r.policyRules(r.Grants&(Managed|Discovered|ReconcileAll), true))...)
	}
	if len(r.Only) == 0 {
		objects = r.role(r.Namespace, r.policyRules(r.Grants&^clusterWide, true))
	}
	if len(r.Only) == 0 && r.Grants&clusterWide != 0 {
		objects = append(objects, r.role("", r.policyRules(r.Grants&clusterWide, false))...)
	}
	return objects
}

// role returns a Role, or without a namespace a ClusterRole, and its binding if there are subjects.
func (r Roles) role(namespace string, rules []rbacv1.PolicyRule) []runtime.Object {
	meta, kind := metav1.ObjectMeta{Name: r.Name, Namespace: namespace}, "Role"
	if namespace == "" {
		kind = "ClusterRole"
	}
	typed := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: r.Name}
	objects := []runtime.Object{
		&rbacv1.Role{TypeMeta: typed(kind), ObjectMeta: meta, Rules: rules},
		&rbacv1.RoleBinding{TypeMeta: typed(kind + "Binding"), ObjectMeta: meta, RoleRef: ref, Subjects: r.Subjects},
	}
	if namespace == "" {
		objects = []runtime.Object{
			&rbacv1.ClusterRole{TypeMeta: typed(kind), ObjectMeta: meta, Rules: rules},
			&rbacv1.ClusterRoleBinding{TypeMeta: typed(kind + "Binding"), ObjectMeta: meta, RoleRef: ref, Subjects: r.Subjects},
		}
	}
	if len(r.Subjects) == 0 {
		return objects[:1]
	}
	return objects
}

var clusterScoped = sets.New(GetNamespace, GetNode, ListStorageClasses)

// policyRules merges the granted rules that share a group and a verb.
func (r Roles) policyRules(grants Grant, namespaced bool) []rbacv1.PolicyRule {
	granted := slices.DeleteFunc(r.Plan.UnsortedList(), func(rule Rule) bool {
		// A wildcard would cover Secrets. Its instances are printed instead.
		return rule.Grants&grants == 0 || rule.Resource == "*" || !Allows(r.Plan, rule) || (namespaced && clusterScoped.Has(rule))
	})
	slices.SortFunc(granted, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Grants, b.Grants))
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
