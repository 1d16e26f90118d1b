package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
)

const (
	// policyRefresh is how often each API server compiles the policies that have changed.
	policyRefresh = time.Second
	maxTrials     = 10
)

var (
	policies            = admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies")
	policyBindings      = admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings")
	clusterRoles        = rbacv1.SchemeGroupVersion.WithResource("clusterroles")
	clusterRoleBindings = rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")
	roleBindings        = rbacv1.SchemeGroupVersion.WithResource("rolebindings")
	apiServices         = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
)

// Step is what to apply next.
type Step struct {
	Objects []runtime.Object
	// Withheld says why the objects grant no write. It is empty if they do.
	Withheld string
}

// applied is the guard as the cluster has it. What is absent has no name.
type applied struct {
	policy        admissionv1.ValidatingAdmissionPolicy
	policyBinding admissionv1.ValidatingAdmissionPolicyBinding
	role          rbacv1.ClusterRole
	roleBinding   rbacv1.ClusterRoleBinding
}

// Next reads the cluster, and changes nothing. writes are the rules to grant once that is safe.
func (g Guard) Next(ctx context.Context, client dynamic.Interface, writes []rbacv1.PolicyRule) (Step, error) {
	var live applied
	err := cmp.Or(
		g.get(ctx, client.Resource(policies), &live.policy), g.get(ctx, client.Resource(policyBindings), &live.policyBinding),
		g.get(ctx, client.Resource(clusterRoles), &live.role), g.get(ctx, client.Resource(clusterRoleBindings), &live.roleBinding),
	)
	if err != nil {
		return Step{}, err
	}
	withheld := g.lacks(&live)
	if withheld == "" {
		withheld, err = g.sharedWith(ctx, client)
	}
	if withheld == "" && err == nil {
		withheld, err = g.try(ctx, client)
	}
	switch {
	case err != nil:
		return Step{}, err
	case withheld != "":
		return g.prepare(&live, withheld), nil
	default:
		writes, err = withoutAggregated(ctx, client, writes)
		return g.grant(&live, writes), err
	}
}

func (g Guard) prepare(live *applied, withheld string) Step {
	step := Step{Objects: []runtime.Object{g.policy(), g.policyBinding(), g.role()}, Withheld: withheld}
	// Emptying the role may fail, and the binding would then grant what it has.
	if len(live.role.Rules) == 0 {
		step.Objects = append(step.Objects, g.roleBinding())
	}
	return step
}

// grant chains the owners, so that the role goes with either the policy or its binding, should a finalizer be removed.
func (g Guard) grant(live *applied, writes []rbacv1.PolicyRule) Step {
	binding, role := g.policyBinding(), g.role()
	binding.UID, binding.OwnerReferences = live.policyBinding.UID, ownedBy(live.policy.TypeMeta, live.policy.ObjectMeta)
	role.UID, role.OwnerReferences = live.role.UID, ownedBy(live.policyBinding.TypeMeta, live.policyBinding.ObjectMeta)
	role.Rules = writes
	return Step{Objects: []runtime.Object{binding, role}}
}

func ownedBy(kind metav1.TypeMeta, owner metav1.ObjectMeta) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: kind.APIVersion, Kind: kind.Kind, Name: owner.Name, UID: owner.UID}}
}

func (g Guard) get(ctx context.Context, resource dynamic.ResourceInterface, into any) error {
	object, err := resource.Get(ctx, g.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
}

// lacks says what of the first step is not as it was printed.
func (g Guard) lacks(live *applied) string {
	policy, binding, equal := &live.policy, &live.policyBinding, equality.Semantic.DeepEqual
	switch {
	case policy.Name == "" || binding.Name == "":
		return "the cluster does not have the policy " + g.name + " and its binding, which need Kubernetes 1.30"
	case policy.DeletionTimestamp != nil || binding.DeletionTimestamp != nil:
		return "the policy " + g.name + " or its binding is being deleted; remove the finalizer of each once the ClusterRole is empty"
	case !equal(policy.Spec, g.policy().Spec), !equal(binding.Spec, g.policyBinding().Spec),
		!slices.Contains(policy.Finalizers, finalizer), !sets.New(binding.Finalizers...).HasAll(g.policyBinding().Finalizers...):
		return "the policy " + g.name + " or its binding has been edited"
	case live.role.Name == "" || live.roleBinding.RoleRef != g.roleBinding().RoleRef || len(live.roleBinding.Subjects) == 0:
		return "the cluster does not have the ClusterRole " + g.name + " and its binding"
	default:
		return ""
	}
}

// sharedWith names a binding that would hand the role to someone whom the policy does not stop.
func (g Guard) sharedWith(ctx context.Context, client dynamic.Interface) (string, error) {
	isOther := func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.GroupKind || access.UserName(s) != access.UserName(g.subject)
	}
	for _, resource := range []schema.GroupVersionResource{clusterRoleBindings, roleBindings} {
		list, err := client.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		var bindings rbacv1.RoleBindingList // Both kinds have these fields.
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &bindings); err != nil {
			return "", err
		}
		for _, b := range bindings.Items {
			if b.RoleRef == g.roleBinding().RoleRef && slices.ContainsFunc(b.Subjects, isOther) {
				return fmt.Sprintf("the %s %s gives the ClusterRole %s to another subject", b.Kind, b.Name, g.name), nil
			}
		}
	}
	return "", nil
}

// try sends a dry run that the policy must refuse. It takes two refusals in a row, as another API server may refresh later.
func (g Guard) try(ctx context.Context, client dynamic.Interface) (string, error) {
	var canary unstructured.Unstructured
	canary.SetGroupVersionKind(g.role().GroupVersionKind())
	canary.SetName(g.canary())
	trials, refusals := 0, 0
	err := wait.PollUntilContextCancel(ctx, policyRefresh, true, func(ctx context.Context) (bool, error) {
		switch _, err := client.Resource(clusterRoles).Create(ctx, &canary, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); {
		case err == nil:
			refusals = 0
		case strings.Contains(err.Error(), refusal):
			refusals++
		default:
			return false, err
		}
		trials++
		return refusals == 2 || trials == maxTrials, nil
	})
	if err != nil || refusals == 2 {
		return "", err
	}
	return "the API server does not enforce the policy " + g.name, nil
}

// withoutAggregated drops the groups that another server serves, as that need not apply any policy.
func withoutAggregated(ctx context.Context, client dynamic.Interface, writes []rbacv1.PolicyRule) ([]rbacv1.PolicyRule, error) {
	services, err := client.Resource(apiServices).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(writes), func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(services.Items, func(service unstructured.Unstructured) bool {
			_, group, _ := strings.Cut(service.GetName(), ".")
			server, _, _ := unstructured.NestedString(service.Object, "spec", "service", "name")
			return server != "" && slices.Contains(rule.APIGroups, group)
		})
	}), nil
}
