package predict

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// tenant is an applier that applies as a ServiceAccount.
type tenant struct {
	*checker
	applier *state.Applier
	account model.Ref
	// why says who names the account.
	why string
	// roles returns nil if the step leaves RBAC alone.
	roles func() *rbacChange
}

// request is one thing that an applier does to an object.
type request struct {
	verb   string
	object *state.Object
}

func (c *checker) checkRights(ctx context.Context) {
	roles := sync.OnceValue(func() *rbacChange { return c.readRBAC(ctx) })
	state.Each(state.Sorted(c.To.Appliers), func(a *state.Applier) {
		t := tenant{checker: c, applier: a, roles: roles}
		// The operator gives its own root an account.
		ofOperator := a.Labels[operatorGroup+"/name"] != "" && c.To.Objects[a.Ref] == nil
		if t.account, t.why = a.Account(); t.account.Name != "" && !a.Suspended && !state.HasUnknownName(t.account) && !ofOperator && c.looksAt(a.Ref) {
			t.check(ctx)
		}
	})
}

func (t tenant) check(ctx context.Context) {
	before, newAccount := t.From.Appliers[t.applier.Ref], true
	if before != nil {
		earlier, _ := before.Account()
		newAccount = earlier != t.account
	}
	// An account may lose a right that it needs for what does not change.
	whole := newAccount || t.roles() != nil || t.subjects != nil
	if roles := t.roles(); roles != nil && (!newAccount || before == nil) {
		roles = roles.withoutOwn(t.Changes, t.applier.Ref)
		t.roles = func() *rbacChange { return roles }
	}
	requests := t.requests(whole)
	everything := state.Action{Account: t.account, Request: model.Request{Verb: "*", Resource: schema.GroupResource{Group: "*", Resource: "*"}}}
	if len(requests) == 0 && !whole {
		return
	}
	if _, err := t.Cluster.Allows(ctx, everything); err == nil && t.allows(ctx, everything) {
		return
	}
	if release := t.applier.Release; release != nil {
		storage := model.Request{Verb: "list", Resource: corev1.Resource("secrets"), Namespace: release.StorageNamespace}
		if !t.allows(ctx, state.Action{Account: t.account, Request: storage}) {
			t.forbid(state.KindSecret.Ref(release.StorageNamespace, "sh.helm.release.*"), "", "cannot "+storage.String())
			return
		}
	}
	denied := sets.New[model.Request]()
	for _, r := range requests {
		api, _ := t.To.API(ctx, state.GroupKind(r.object.Ref))
		if api == nil {
			continue
		}
		action := state.Action{Account: t.account, Request: model.Request{Verb: r.verb, Resource: api.Resource, Namespace: r.object.Namespace}}
		if r.object.Is(state.KindNamespace) {
			action.Namespace = r.object.Name // The API server takes a namespace to be within itself.
		}
		named := action
		// One fault for each right is enough, and is the same whichever object comes first.
		if named.Name = r.object.Name; !denied.Has(action.Request) && !t.allows(ctx, action) && !t.allows(ctx, named) {
			denied.Insert(action.Request)
			t.forbid(r.object.Ref, r.object.File, "cannot "+action.Request.String())
		}
	}
	for _, change := range t.Changes {
		if change.By == t.applier.Ref && len(denied) == 0 && t.escalates(ctx, change.Object) {
			t.forbid(change.Ref, change.File, "would grant rights with "+change.Ref.String()+" that it does not hold")
		}
	}
}

// requests are those for what changes or, if whole is set, for all that the applier has.
func (t tenant) requests(whole bool) (all []request) {
	a := t.applier
	// A release sends its objects only when it is upgraded, and then all of them.
	if a.Release != nil {
		whole = t.Rebuilds(a)
	}
	for _, o := range a.Objects {
		change := t.Change(o.Ref)
		if (!whole && (change == nil || change.By != a.Ref)) || state.HasUnknownName(o.Ref) || a.Skips(o, nil) != "" {
			continue
		}
		if !o.Hook {
			all = append(all, request{"patch", o})
		}
		if o.Hook || (change != nil && change.Before == nil) {
			all = append(all, request{"create", o})
		}
	}
	for _, r := range state.Sorted(t.Removed) {
		if r.By == a.Ref && !slices.ContainsFunc(r.With, func(ref model.Ref) bool { return ref.Is(state.KindNamespace) }) {
			all = append(all, request{"delete", r.Object})
		}
	}
	return all
}

func (t tenant) forbid(object model.Ref, file, why string) {
	ref := t.applier.Ref
	f := t.fault(cause.ApplyFailed, ref, "%s is forbidden to apply all that it has: %s %s", ref, t.account, why)
	f.Evidence = []string{"it needs that for " + object.String(), fmt.Sprintf("%s applies as that account because of %s", ref, t.why)}
	f.Origin, f.Stops = cmp.Or(file, f.Origin), ref
	f.Title, f.Advice = "the account that it applies as would lack a right", "Grant the account the right, or name one that has it in spec.serviceAccountName."
	if t.applier.Release != nil {
		f.Code = cause.ReleaseFailed.Name
	}
	// A chart or an operator in the same change may bring the account's roles.
	if t.From.Appliers[ref] == nil {
		f = t.unlessProvided(f, model.Ref{Group: rbacv1.GroupName, Kind: "RoleBinding", Namespace: ref.Namespace}, ref)
	}
	t.predict(f)
}

// allows corrects today's answer by what the step does to RBAC. It says yes where it cannot tell.
func (t tenant) allows(ctx context.Context, action state.Action) bool {
	today, err := t.Cluster.Allows(ctx, action)
	known, roles := t.optional("the rights of the accounts that Flux applies as", err), t.roles()
	if roles == nil || roles.unread {
		return today || !known || roles != nil
	}
	// What RBAC does not grant today may be another authorizer's doing, or that of a role which Git does not hold.
	return roles.after.allows(action) || ((today || !known) && !roles.before.allows(action))
}

// escalates follows the API server's rule that nobody may grant more than they hold.
func (t tenant) escalates(ctx context.Context, o *state.Object) bool {
	roles := t.roles()
	if o.Group != rbacv1.GroupName || len(o.Unknown) > 0 || roles == nil || roles.unread {
		return false
	}
	role, verb := o.Ref, "escalate"
	if binding := roles.written[o.Ref]; binding.RoleRef.Name != "" {
		role, verb = state.RoleOf(binding.RoleRef, o.Namespace), "bind"
	}
	resource := rbacv1.Resource("roles")
	if role.Namespace == "" {
		resource = rbacv1.Resource("clusterroles")
	}
	return !roles.after.holds(t.account, o.Namespace, roles.written.rulesOf(role)) &&
		!t.allows(ctx, state.Action{Account: t.account, Request: model.Request{Verb: verb, Resource: resource, Namespace: o.Namespace}, Name: role.Name})
}
