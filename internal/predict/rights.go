package predict

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// tenant is a Kustomization or a release that applies as a ServiceAccount.
type tenant struct {
	*change.FluxObject
	account model.Ref
	// why says who names the account.
	why string
	// newAccount is set unless it applies as that account today.
	newAccount bool
}

// accountOf returns nothing if the controller will use its own rights.
func accountOf(o *change.FluxObject, controllers []*install.Controller) (account model.Ref, why string) {
	if o == nil || o.Remote {
		return model.Ref{}, ""
	}
	name, why := change.String(o.Manifest, "spec", "serviceAccountName"), "its spec.serviceAccountName"
	if watcher := watcherOf(o, controllers); name == "" && watcher != nil {
		name, why = watcher.DefaultAccount(), "--default-service-account of "+watcher.Name
	}
	if name == "" {
		return model.Ref{}, ""
	}
	return model.Ref{Kind: kindAccount, Namespace: o.Namespace, Name: name}, why
}

// authorizer answers for the cluster as it will be.
type authorizer struct {
	*predictor
	// roles returns nil if the change leaves RBAC alone.
	roles func() *rbacChange
}

func (p *predictor) checkRights(ctx context.Context) {
	a := authorizer{p, sync.OnceValue(func() *rbacChange { return p.readRBAC(ctx) })}
	applied := map[model.Ref][]*change.Object{}
	for _, o := range p.Objects {
		applied[o.Owner()] = append(applied[o.Owner()], o)
	}
	each(change.Sorted(p.flux), func(o *change.FluxObject) {
		t := tenant{FluxObject: o}
		t.account, t.why = accountOf(o, p.Tomorrow)
		earlier, _ := accountOf(p.Live[o.Ref], p.Controllers)
		switch t.newAccount = earlier != t.account; {
		case t.account.Name == "", o.Suspended, change.HasUnknownName(t.account):
		case o.Labels[operatorGroup+"/name"] != "" && p.Applied[o.Ref] == nil: // The operator gives its own root an account.
		case o.Is(model.KindKustomization):
			a.checkKustomization(ctx, t, applied[o.Ref])
		case o.Is(model.KindHelmRelease):
			a.checkRelease(ctx, t)
		}
	})
}

// checkKustomization stops at the first refusal, as Flux does.
func (a authorizer) checkKustomization(ctx context.Context, t tenant, objects []*change.Object) {
	// An account may lose a right that it needs for what does not change.
	whole := t.newAccount || a.roles() != nil
	if roles := a.roles(); roles != nil && (!t.newAccount || a.Live[t.Ref] == nil) {
		roles = roles.withoutOwn(objects)
		a.roles = func() *rbacChange { return roles }
	}
	var steps []step
	for _, o := range objects {
		if (whole || o.Change != nil) && !change.HasUnknownName(o.Ref) && !change.ReconcileDisabled.On(o.Manifest) && !change.ApplyIgnore.On(o.Manifest) {
			steps = append(steps, step{"patch", o.Ref, o.File, o.Before() != nil})
			if live := a.Live[t.Ref]; o.Before() == nil && (live == nil || !live.Lists(o.Ref)) {
				steps = append(steps, step{"create", o.Ref, o.File, false})
			}
		}
	}
	for _, r := range change.Sorted(a.Pruned) {
		if r.By == t.Ref {
			steps = append(steps, step{"delete", r.Ref, r.File, false})
		}
	}
	if len(steps) == 0 || a.allows(ctx, Action{Account: t.account, Request: model.Request{Verb: "*", Resource: schema.GroupResource{Group: "*", Resource: "*"}}}) {
		return
	}
	for _, s := range steps {
		api := a.apiAfter(ctx, change.GroupKind(s.object))
		if api == nil {
			continue
		}
		action := Action{Account: t.account, Request: model.Request{Verb: s.verb, Resource: api.Resource, Namespace: s.object.Namespace}}
		if s.object.Is(change.KindNamespace) {
			action.Namespace = s.object.Name // The API server takes a namespace to be within itself.
		}
		named := action
		if named.Name = s.object.Name; a.allows(ctx, action) || a.allows(ctx, named) {
			continue
		}
		if allowedToday, _ := a.cluster.Allows(ctx, named); s.old && !t.newAccount && !allowedToday {
			continue // It is not the change's doing.
		}
		a.forbid(t, s, "cannot "+action.Request.String())
		return
	}
	for _, o := range objects {
		if o.Change != nil && a.escalates(ctx, t.account, o) {
			a.forbid(t, step{object: o.Ref, file: o.File}, "would grant rights that it does not hold")
			return
		}
	}
}

// step is one thing that a Kustomization does to an object. old is set if it did so before the change.
type step struct {
	verb   string
	object model.Ref
	file   string
	old    bool
}

func (a authorizer) forbid(t tenant, s step, why string) {
	f := a.fault(cause.ApplyFailed, t.Ref, "%s is forbidden to %s: %s %s", s.object, t.Ref, t.account, why)
	f.Origin, f.Evidence = cmp.Or(s.file, f.Origin), []string{fmt.Sprintf("%s applies as that account because of %s", t.Ref, t.why)}
	f.Title, f.Advice = "the account that it applies as would lack a right", "Grant the account the right, or name one that has it in spec.serviceAccountName."
	if t.Is(model.KindHelmRelease) {
		f.Code = cause.ReleaseFailed.Name
	}
	// A chart or an operator in the same change may bring the account's roles.
	if t.newAccount && a.Live[t.Ref] == nil {
		f = a.unlessProvided(f, model.Ref{Group: rbacv1.GroupName, Kind: "RoleBinding", Namespace: t.Namespace}, t.Ref)
	}
	a.Predict(f)
}

// checkRelease asks for the one right that every release needs, whatever its chart holds.
func (a authorizer) checkRelease(ctx context.Context, t tenant) {
	storage := cmp.Or(change.String(t.Manifest, "spec", "storageNamespace"), t.Namespace)
	action := Action{Account: t.account, Request: model.Request{Verb: "list", Resource: corev1.Resource("secrets"), Namespace: storage}}
	if (!t.newAccount && a.roles() == nil) || a.allows(ctx, action) {
		return
	}
	if allowedToday, _ := a.cluster.Allows(ctx, action); t.newAccount || allowedToday {
		a.forbid(t, step{object: change.KindSecret.Ref(storage, "sh.helm.release.*")}, "cannot "+action.Request.String())
	}
}

// allows corrects today's answer by what the change does to RBAC. It says yes where it cannot tell.
func (a authorizer) allows(ctx context.Context, action Action) bool {
	const what = "the rights of the accounts that Flux applies as"
	today, err := a.cluster.Allows(ctx, action)
	if !a.Optional(what, err) {
		return true
	}
	roles := a.roles()
	if roles == nil {
		return today
	} else if roles.unread {
		return true
	}
	// What RBAC does not grant today may be another authorizer's doing.
	return roles.after.allows(action) || (today && !roles.before.allows(action))
}

// escalates follows the API server's rule that nobody may grant more than they hold.
func (a authorizer) escalates(ctx context.Context, account model.Ref, o *change.Object) bool {
	if o.Group != rbacv1.GroupName || !o.Exact() || a.roles() == nil || a.roles().unread {
		return false
	}
	role, verb, roles := o.Ref, "escalate", a.roles()
	if binding := roles.written[o.Ref]; binding.RoleRef.Name != "" {
		role, verb = binding.role(o.Namespace), "bind"
	}
	resource := rbacv1.Resource("roles")
	if role.Namespace == "" {
		resource = rbacv1.Resource("clusterroles")
	}
	return !roles.after.holds(account, o.Namespace, roles.written.rulesOf(role)) &&
		!a.allows(ctx, Action{account, model.Request{Verb: verb, Resource: resource, Namespace: o.Namespace}, role.Name})
}
