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
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// rbacObject has the fields of roles and of bindings.
type rbacObject struct {
	Metadata        metav1.ObjectMeta       `json:"metadata"`
	Rules           []rbacv1.PolicyRule     `json:"rules"`
	AggregationRule *rbacv1.AggregationRule `json:"aggregationRule"`
	RoleRef         rbacv1.RoleRef          `json:"roleRef"`
	Subjects        []rbacv1.Subject        `json:"subjects"`
}

func readRBACObject(o *build.Object) rbacObject {
	return ptr.Deref(state.Known[rbacObject](o), rbacObject{})
}

// rbacState is all roles and bindings of a cluster.
type rbacState map[model.Ref]rbacObject

// rbacChange is for the questions that an access review cannot answer, as it knows only today's roles.
type rbacChange struct {
	// after is in force when an account acts, and written once all of the change is applied.
	before, after, written rbacState
	unread                 bool
}

// readRBAC returns nil if the step leaves RBAC alone.
func (c *checker) readRBAC(ctx context.Context) *rbacChange {
	altered := slices.DeleteFunc(c.Altered(), func(ref model.Ref) bool { return ref.Group != rbacv1.GroupName })
	if len(altered) == 0 {
		return nil
	}
	roles := &rbacChange{before: rbacState{}}
	for _, kind := range []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"} {
		objects, err := c.Cluster.List(ctx, schema.GroupKind{Group: rbacv1.GroupName, Kind: kind}, "")
		if !c.optional("the rights that the change gives and takes", err) && err != state.ErrNotAsked {
			return &rbacChange{unread: true}
		}
		for _, o := range objects {
			roles.before[state.RefOf(o)] = readRBACObject(state.AsBuilt(o))
		}
	}
	roles.after = maps.Clone(roles.before)
	for _, ref := range altered {
		if delete(roles.after, ref); c.Change(ref) == nil {
			continue
		}
		roles.after[ref] = readRBACObject(c.Change(ref).Object.Object)
		// A binding to a role that is not known may give any right.
		if binding := roles.after[ref].RoleRef; binding.Name != "" {
			role, err := c.To.Find(ctx, state.RoleOf(binding, ref.Namespace))
			roles.unread = roles.unread || (role == nil && err != nil)
		}
	}
	roles.written = roles.after
	return roles
}

// withoutOwn leaves out what an applier changes itself, as it needs its rights before it applies anything.
func (c rbacChange) withoutOwn(changes []*state.Change, applier model.Ref) *rbacChange {
	own := slices.DeleteFunc(slices.Clone(changes), func(o *state.Change) bool { return o.By != applier || o.Group != rbacv1.GroupName })
	if len(own) > 0 && !c.unread {
		c.after = maps.Clone(c.after)
		for _, o := range own {
			c.after[o.Ref] = c.before[o.Ref]
		}
	}
	return &c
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
				if err == nil && other.Kind == "ClusterRole" && !seen[other] && selector.Matches(labels.Set(role.Metadata.Labels)) {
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
			held = append(held, s.rulesOf(state.RoleOf(binding.RoleRef, ref.Namespace))...)
		}
	}
	covered, _ := validation.Covers(held, wanted)
	return covered
}

func (s rbacState) allows(a state.Action) bool {
	return s.holds(a.Account, a.Namespace, ruleFor(a))
}

func ruleFor(a state.Action) []rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Resource.Group}, Resources: []string{a.Resource.Resource}}
	if a.Name != "" {
		rule.ResourceNames = []string{a.Name}
	}
	return []rbacv1.PolicyRule{rule}
}

// covered reports whether some rules allow an action, whoever holds them.
func covered(rules []rbacv1.PolicyRule, a state.Action) bool {
	all, _ := validation.Covers(rules, ruleFor(a))
	return all
}
