package predict

import (
	"context"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// rbacObject has the fields of roles and of bindings.
type rbacObject struct {
	Metadata        struct{ Labels labels.Set }
	Rules           []rbacv1.PolicyRule
	AggregationRule *rbacv1.AggregationRule
	RoleRef         rbacv1.RoleRef
	Subjects        []rbacv1.Subject
}

// rbacState is all roles and bindings of a cluster.
type rbacState map[model.Ref]rbacObject

// rbacChange is for the questions that an access review cannot answer, as it knows only today's roles.
type rbacChange struct {
	// after is in force when an account acts, and written once all of the change is applied.
	before, after, written rbacState
	unread                 bool
}

// readRBAC returns nil if the change leaves RBAC alone.
func (p *predictor) readRBAC(ctx context.Context) *rbacChange {
	changed := slices.DeleteFunc(slices.Clone(p.changed), func(o *change.Object) bool { return o.Group != rbacv1.GroupName })
	if len(changed) == 0 && !slices.ContainsFunc(change.Sorted(p.Pruned), func(r *change.Removal) bool { return r.Group == rbacv1.GroupName }) {
		return nil
	}
	roles := &rbacChange{before: rbacState{}}
	for _, kind := range []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"} {
		objects, err := p.cluster.List(ctx, schema.GroupKind{Group: rbacv1.GroupName, Kind: kind}, "")
		if !p.Optional("the rights that the change gives and takes", err) {
			return &rbacChange{unread: true}
		}
		for _, o := range objects {
			roles.before[change.RefOf(o)] = change.Field[rbacObject](o)
		}
	}
	roles.after = maps.Clone(roles.before)
	maps.DeleteFunc(roles.after, func(ref model.Ref, _ rbacObject) bool { return p.Pruned[ref] != nil })
	for _, o := range changed {
		roles.after[o.Ref] = change.Field[rbacObject](o.Manifest)
	}
	roles.written = roles.after
	return roles
}

// withoutOwn leaves out what a Kustomization changes itself, as it needs its rights before it applies anything.
func (c rbacChange) withoutOwn(objects []*change.Object) *rbacChange {
	own := slices.DeleteFunc(slices.Clone(objects), func(o *change.Object) bool { return o.Change == nil || o.Group != rbacv1.GroupName })
	if len(own) > 0 && !c.unread {
		c.after = maps.Clone(c.after)
		for _, o := range own {
			c.after[o.Ref] = c.before[o.Ref]
		}
	}
	return &c
}

func (binding rbacObject) role(namespace string) model.Ref {
	if binding.RoleRef.Kind == "ClusterRole" {
		namespace = ""
	}
	return model.Ref{Group: rbacv1.GroupName, Kind: binding.RoleRef.Kind, Namespace: namespace, Name: binding.RoleRef.Name}
}

func (binding rbacObject) binds(account model.Ref, namespace string) bool {
	return slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.UserKind:
			return s.Name == model.AccountUser(account.Namespace, account.Name)
		case rbacv1.GroupKind:
			return slices.Contains(model.AccountGroups(account.Namespace), s.Name)
		default:
			return s.Name == account.Name && (s.Namespace == account.Namespace || (s.Namespace == "" && namespace == account.Namespace))
		}
	})
}

// rulesOf adds what a role will aggregate to what it has already.
func (s rbacState) rulesOf(ref model.Ref) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	seen := map[model.Ref]bool{ref: true}
	for next := []rbacObject{s[ref]}; len(next) > 0; next = next[1:] {
		if rules = append(rules, next[0].Rules...); next[0].AggregationRule == nil {
			continue
		}
		for _, written := range next[0].AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			for other, role := range s {
				if err == nil && other.Kind == "ClusterRole" && !seen[other] && selector.Matches(role.Metadata.Labels) {
					seen[other], next = true, append(next, role)
				}
			}
		}
	}
	return rules
}

// holds reports whether an account has all of some rules in a namespace, or cluster-wide.
func (s rbacState) holds(account model.Ref, namespace string, wanted []rbacv1.PolicyRule) bool {
	var held []rbacv1.PolicyRule
	for ref, binding := range s {
		if (ref.Namespace == "" || ref.Namespace == namespace) && binding.binds(account, ref.Namespace) {
			held = append(held, s.rulesOf(binding.role(ref.Namespace))...)
		}
	}
	covered, _ := validation.Covers(held, wanted)
	return covered
}

func (s rbacState) allows(a Action) bool {
	rule := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Resource.Group}, Resources: []string{a.Resource.Resource}}
	if a.Name != "" {
		rule.ResourceNames = []string{a.Name}
	}
	return s.holds(a.Account, a.Namespace, []rbacv1.PolicyRule{rule})
}
