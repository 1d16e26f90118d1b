package collect

import (
	"cmp"
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// readGrants reads only the roles that carry Flux's label, so it costs the same on any cluster.
func (d *draft) readGrants(ctx context.Context) {
	ctx, cancel := d.client.WithRequestTimeout(ctx)
	defer cancel()
	var (
		ours                = labelled(install.LabelPartOf + "=flux")
		roles               = map[string][]rbacv1.PolicyRule{"cluster-admin": {{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}}
		bindings            []rbacv1.ClusterRoleBinding
		roleErr, bindingErr *model.Error
	)
	together(
		func() {
			d.Accounts, _ = list(ctx, d.client, d.inFlux(access.ListServiceAccounts), func(a *corev1.ServiceAccount) model.Account {
				return model.Account{Name: a.Name, Created: a.CreationTimestamp.UTC()}
			})
		},
		func() {
			_, roleErr = kube.List(ctx, d.client, kube.Request{Rule: access.ListClusterRoles, Query: ours},
				func(role *rbacv1.ClusterRole) { roles[role.Name] = role.Rules })
		},
		func() {
			_, bindingErr = kube.List(ctx, d.client, kube.Request{Rule: access.ListClusterRoleBindings, Query: ours},
				func(binding *rbacv1.ClusterRoleBinding) { bindings = append(bindings, *binding) })
		},
	)
	var grants []model.Grant
	for _, binding := range bindings {
		grant := model.Grant{Rules: roles[binding.RoleRef.Name]}
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace == d.Want.Namespace {
				grant.Users = append(grant.Users, model.AccountUser(subject.Namespace, subject.Name))
			}
		}
		if len(grant.Users) > 0 {
			grants = append(grants, grant)
		}
	}
	d.Grants = model.ReadOf(grants, cmp.Or(bindingErr, roleErr))
}

func (d *draft) readReviews(ctx context.Context, needs []model.Need) {
	reads := map[string]func() model.Read[bool]{}
	for _, need := range needs {
		account, request := need.Object, need.Request
		resource, subresource, _ := strings.Cut(request.Resource.Resource, "/")
		reads[model.ReviewKey(need)] = func() model.Read[bool] {
			return model.ReadOf(d.client.Review(ctx, authorizationv1.SubjectAccessReviewSpec{
				User:   model.AccountUser(account.Namespace, account.Name),
				Groups: model.AccountGroups(account.Namespace),
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: request.Namespace, Verb: request.Verb, Group: request.Resource.Group, Resource: resource, Subresource: subresource,
				},
			}))
		}
	}
	fill(d, &d.Reviews, reads)
}
