// Package guard lets a subject make dry runs, and no real write. RBAC does not know dry runs, so the
// subject needs the rights to write, and an admission policy must refuse it their real use.
//
// kubectl carries on after an error, so no one file can grant those rights safely. They come in two steps:
//
//  1. The policy, and a binding of the subject to a role that is empty.
//  2. The role's rules, once the API server has been seen to enforce the policy.
//
// Neither step grants anything without the other, and the second names the role by its UID, so it does nothing on another cluster.
package guard

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
)

const (
	// finalizer keeps a deleted policy in force, as garbage collection would revoke the rights only a while later.
	finalizer = "fluxverify/delete-the-clusterrole-first"
	refusal   = "this user may make only dry runs"
)

// Guard is the policy, the role and their bindings for one subject.
type Guard struct {
	subject rbacv1.Subject
	// name is that of all four objects. It follows from the subject alone, so no other's policy can replace this one.
	name string
}

// For returns the guard of a user or a service account.
func For(subject rbacv1.Subject) Guard {
	const longestHint = 40
	user := access.UserName(subject)
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(strings.TrimPrefix(user, "system:serviceaccount:")), -1)
	hint := strings.Join(words, "-")
	return Guard{subject: subject, name: fmt.Sprintf("fluxverify-dry-runs-%.*s-%.5x", longestHint, hint, sha256.Sum256([]byte(user)))}
}

// canary is a name that the policy refuses to anyone, so that it can be tried before the subject has a right.
func (g Guard) canary() string { return g.name + "-canary" }

func (g Guard) meta() metav1.ObjectMeta { return metav1.ObjectMeta{Name: g.name} }

func (g Guard) heldMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: g.name, Finalizers: []string{finalizer}}
}

// policy spells out the defaults, so that it equals what the API server stores.
func (g Guard) policy() *admissionv1.ValidatingAdmissionPolicy {
	all, isSubject := []string{"*"}, "request.userInfo.username == "+strconv.Quote(access.UserName(g.subject))
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicy"},
		ObjectMeta: g.heldMeta(),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{
				MatchPolicy: new(admissionv1.Equivalent), NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.OperationAll},
					Rule:       admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: []string{"*/*"}, Scope: new(admissionv1.AllScopes)},
				}}},
			},
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "subject", Expression: fmt.Sprintf("%s || (has(request.name) && request.name == %q)", isSubject, g.canary())},
				{Name: "no-review", Expression: "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])"},
			},
			Validations: []admissionv1.Validation{{
				Expression: isSubject + " && has(request.dryRun) && request.dryRun", Message: refusal, Reason: new(metav1.StatusReasonForbidden),
			}},
		},
	}
}

func (g Guard) policyBinding() *admissionv1.ValidatingAdmissionPolicyBinding {
	// Should the policy go, this has the garbage collector delete the role, which would otherwise wait for the binding's other finalizer.
	meta := g.heldMeta()
	meta.Finalizers = append(meta.Finalizers, metav1.FinalizerDeleteDependents)
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: meta,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: g.name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}
}

// role has an empty list of rules, which takes away any that it had.
func (g Guard) role() *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: g.meta(), Rules: []rbacv1.PolicyRule{},
	}
}

func (g Guard) roleBinding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
		ObjectMeta: g.meta(),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: g.name}, Subjects: []rbacv1.Subject{g.subject},
	}
}
