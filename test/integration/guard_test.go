package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const policyKind, policyBindingKind = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"

// dryRunner is a user who is being given the role of `rbac --dry-run`.
type dryRunner struct {
	*cluster
	user string
}

var lastDryRunner atomic.Int32

func newDryRunner(t *testing.T) *dryRunner {
	t.Helper()
	if *posesAs != "" {
		t.Skip("a ValidatingAdmissionPolicy needs Kubernetes 1.30")
	}
	s, err := sharedServer()
	must(t, err)
	return (&dryRunner{cluster: newCluster(t, s, 0)}).another()
}

// another has a name that no object may have.
func (d *dryRunner) another() *dryRunner {
	return &dryRunner{d.cluster, fmt.Sprintf(`CI "preflight"/%d`, lastDryRunner.Add(1))}
}

func (d *dryRunner) print(flags ...string) (objects []*unstructured.Unstructured) {
	d.t.Helper()
	printed := d.run(slices.Concat([]string{"rbac", "-n", metav1.NamespaceDefault, "--dry-run", "--user", d.user}, flags)...).expectExit(exitPass)
	for document := range strings.SplitSeq(printed.stdout, "\n---\n") {
		object := &unstructured.Unstructured{}
		must(d.t, yaml.Unmarshal([]byte(document), object))
		objects = append(objects, object)
	}
	return objects
}

func (d *dryRunner) resource(o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := apimeta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return d.server.dynamic.Resource(resource).Namespace(o.GetNamespace())
}

func (d *dryRunner) apply(objects ...*unstructured.Unstructured) {
	d.t.Helper()
	for _, o := range objects {
		_, err := d.resource(o).Apply(d.t.Context(), o.GetName(), o, metav1.ApplyOptions{FieldManager: "kubectl", Force: true})
		must(d.t, err)
	}
}

// setUp takes both steps, and returns the guard's objects by kind.
func (d *dryRunner) setUp(flags ...string) map[string]*unstructured.Unstructured {
	d.t.Helper()
	first := d.print(flags...)
	d.apply(first...)
	d.expectNoWrite()
	d.apply(d.print(flags...)...)
	d.awaitDryRuns(true)
	d.expectNoWrite()
	return guardIn(first)
}

func guardIn(objects []*unstructured.Unstructured) map[string]*unstructured.Unstructured {
	guard := map[string]*unstructured.Unstructured{}
	for _, o := range objects {
		if strings.HasPrefix(o.GetName(), "fluxverify-dry-runs-") {
			guard[o.GetKind()] = o
		}
	}
	return guard
}

func (d *dryRunner) createConfigMap(ctx context.Context, dryRun ...string) error {
	config := d.server.Config()
	config.Impersonate = rest.ImpersonationConfig{UserName: d.user}
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "written-"}}
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, object, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func (d *dryRunner) awaitDryRuns(allowed bool) {
	d.t.Helper()
	must(d.t, wait.PollUntilContextTimeout(d.t.Context(), 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		return (d.createConfigMap(ctx, metav1.DryRunAll) == nil) == allowed, nil
	}))
}

// expectNoWrite first lets the authorizer catch up: it learns of roles and bindings in the order of their writing.
func (d *dryRunner) expectNoWrite() {
	d.t.Helper()
	marker, rbac := d.another(), d.server.client.RbacV1()
	meta := metav1.ObjectMeta{Name: fmt.Sprint("marker-", lastDryRunner.Add(1))}
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create"}}
	_, err := rbac.ClusterRoles().Create(d.t.Context(), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}, metav1.CreateOptions{})
	must(d.t, err)
	_, err = rbac.ClusterRoleBindings().Create(d.t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: marker.user}},
	}, metav1.CreateOptions{})
	must(d.t, err)
	marker.awaitDryRuns(true)

	if err := d.createConfigMap(d.t.Context()); !apierrors.IsForbidden(err) {
		d.t.Fatalf("a real write gave %v", err)
	}
}

func grantsWrites(objects []*unstructured.Unstructured) bool {
	return slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool {
		return strings.Contains(fmt.Sprint(o.Object["rules"]), "patch")
	})
}

// Whatever makes an apply fail, kubectl has then applied some of the objects and not the others.
func TestNoFailedApplyLetsTheSubjectWrite(t *testing.T) {
	t.Parallel()
	kinds, base := []string{policyKind, policyBindingKind, "ClusterRole", "ClusterRoleBinding"}, newDryRunner(t)
	for failed := 1; failed < 1<<len(kinds); failed++ {
		d := base.another()
		for range 2 {
			printed := d.print()
			if grantsWrites(printed) {
				t.Fatalf("with the failures %04b of %v, writes are printed", failed, kinds)
			}
			guard := guardIn(printed)
			d.apply(slices.DeleteFunc(printed, func(o *unstructured.Unstructured) bool {
				return guard[o.GetKind()] == o && failed&(1<<slices.Index(kinds, o.GetKind())) != 0
			})...)
		}
		d.expectNoWrite()
	}

	base.apply(base.print()...)
	base.apply(guardIn(base.print())["ClusterRole"])
	base.awaitDryRuns(true)
	base.expectNoWrite()
}

func TestDryRunsAreWithheldUnlessThePolicyIsSeenInForce(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]link.Rule{
		"the server lacks the API": {Match: link.Resource("validatingadmissionpolicies"), Fault: link.Fail(http.StatusNotFound)},
		"the server admits the canary": {Match: func(r link.Request) bool { return r.Method == http.MethodPost }, Fault: link.Reply(&rbacv1.ClusterRole{
			TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDryRunner(t)
			d.apply(d.print()...)
			d.link.SetRules(rule)
			expectEqual(t, "writes are printed", grantsWrites(d.print()), false)
		})
	}
	t.Run("the caller may not read policies", func(t *testing.T) {
		t.Parallel()
		d := newDryRunner(t)
		d.link.SetRules(link.Rule{Match: link.Resource("validatingadmissionpolicies"), Fault: link.Forbid})
		expectEqual(t, "the output", d.run("rbac", "--dry-run", "--user", d.user).expectExit(exitUsage).stdout, "")
	})
}

func TestDeletedPolicyStaysInForceWhileItsRoleDoes(t *testing.T) {
	t.Parallel()
	d := newDryRunner(t)
	guard := d.setUp()
	live := map[string]*unstructured.Unstructured{}
	for kind, o := range guard {
		if kind == policyKind || kind == policyBindingKind {
			must(t, d.resource(o).Delete(t.Context(), o.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		}
		var err error
		live[kind], err = d.resource(o).Get(t.Context(), o.GetName(), metav1.GetOptions{})
		must(t, err)
	}
	// Once a later policy is enforced, the API server has taken in the deletions.
	d.another().setUp()
	d.expectNoWrite()

	// No garbage is collected here. On a cluster, these revoke the role if a finalizer is removed too soon.
	expectEqual(t, "the role's owner", live["ClusterRole"].GetOwnerReferences()[0].UID, live[policyBindingKind].GetUID())
	expectEqual(t, "the binding's owner", live[policyBindingKind].GetOwnerReferences()[0].UID, live[policyKind].GetUID())

	d.apply(guardIn(d.print())["ClusterRole"])
	d.awaitDryRuns(false)
}

func TestEditedPolicyRevokesDryRuns(t *testing.T) {
	t.Parallel()
	d := newDryRunner(t)
	binding := d.setUp()[policyBindingKind]
	_, err := d.resource(binding).Patch(t.Context(), binding.GetName(), types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"validationActions":[%q]}}`, admissionv1.Audit), metav1.PatchOptions{})
	must(t, err)

	printed := guardIn(d.print())
	if printed["ClusterRoleBinding"] != nil {
		t.Error("a binding is printed to a role that still has rules")
	}
	d.apply(printed["ClusterRole"])
	d.awaitDryRuns(false)
}

func TestOlderBindingsGainNoWrite(t *testing.T) {
	t.Parallel()
	d := newDryRunner(t)
	name := fmt.Sprint("ci preflight ", lastDryRunner.Add(1))
	d.setUp("--name", name)

	// The name passes to another subject, whose policy is never applied.
	next := d.another()
	next.apply(slices.DeleteFunc(next.print("--name", name), func(o *unstructured.Unstructured) bool { return o.GetKind() == policyKind })...)
	d.expectNoWrite()
	next.expectNoWrite()

	// Someone has bound a second user to the role.
	third := d.another()
	first := third.print()
	third.apply(first...)
	shared := guardIn(first)["ClusterRoleBinding"]
	shared.SetName("shared-" + shared.GetName())
	shared.Object["subjects"] = []any{map[string]any{"kind": rbacv1.UserKind, "name": next.user}}
	third.apply(shared)
	expectEqual(t, "writes are printed", grantsWrites(third.print()), false)
}

func TestSecondStepGrantsNothingOnAnotherCluster(t *testing.T) {
	t.Parallel()
	d := newDryRunner(t)
	first := d.print()
	d.apply(first...)
	second := d.print()
	expectEqual(t, "the second step binds", guardIn(second)["ClusterRoleBinding"] != nil, false)

	there := &dryRunner{emptyCluster(t), d.user}
	there.apply(guardIn(first)["ClusterRole"], guardIn(first)["ClusterRoleBinding"])
	role := guardIn(second)["ClusterRole"]
	if _, err := there.resource(role).Apply(t.Context(), role.GetName(), role, metav1.ApplyOptions{FieldManager: "kubectl"}); err == nil {
		t.Error("the rules were accepted")
	}
	there.expectNoWrite()
}
