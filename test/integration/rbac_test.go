package integration

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const account = "verifier"

// becomeAccount makes the plugin run as a new ServiceAccount with no rights, and returns its user name.
func (c *cluster) becomeAccount() string {
	c.t.Helper()
	accounts := c.server.client.CoreV1().ServiceAccounts(c.flux.Namespace)
	_, err := accounts.Create(c.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account}}, metav1.CreateOptions{})
	must(c.t, err)
	token, err := accounts.CreateToken(c.t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(c.t, err)

	c.link.SetRules() // only RBAC may refuse a port-forward
	config := c.link.Config()
	config.BearerToken = token.Status.Token
	c.useConfig(config)
	return "system:serviceaccount:" + c.flux.Namespace + ":" + account
}

// runAsAccountWith makes the plugin run with just the roles that `rbac` prints for flags.
func (c *cluster) runAsAccountWith(flags ...string) {
	c.t.Helper()
	c.grant(c.becomeAccount(), slices.Concat(flags, []string{"--service-account", c.flux.Namespace + "/" + account})...)
}

// grant applies the output of `rbac`, and returns once the roles hold for user.
func (c *cluster) grant(user string, flags ...string) {
	c.t.Helper()
	namespace := c.flux.Namespace
	printed := c.with(c.t).run(slices.Concat([]string{"rbac", "-n", namespace, "--name", namespace}, flags)...).expectExit(exitPass)
	c.applyRoles(user, printed.stdout)
}

func (c *cluster) applyRoles(user, manifests string) {
	c.t.Helper()
	for _, document := range strings.Split(strings.TrimPrefix(manifests, "---\n"), "\n---\n") {
		decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
		must(c.t, err)
		var meta metav1.ObjectMeta
		switch object := decoded.(type) {
		case *rbacv1.Role:
			meta = object.ObjectMeta
			defer c.awaitAnswer(true, user, object.Namespace, object.Rules[0])
		case *rbacv1.RoleBinding:
			meta = object.ObjectMeta
		case *rbacv1.ClusterRole:
			meta = object.ObjectMeta
			if len(object.Rules) > 0 {
				defer c.awaitAnswer(true, user, metav1.NamespaceAll, object.Rules[0])
			}
		case *rbacv1.ClusterRoleBinding:
			meta = object.ObjectMeta
		case *admissionv1.ValidatingAdmissionPolicy:
			meta = object.ObjectMeta
		case *admissionv1.ValidatingAdmissionPolicyBinding:
			meta = object.ObjectMeta
		default:
			c.t.Fatalf("rbac printed a %T", object)
		}
		resource, _ := apimeta.UnsafeGuessKindToResource(*kind)
		_, err = c.server.dynamic.Resource(resource).Namespace(meta.Namespace).
			Patch(c.t.Context(), meta.Name, types.ApplyPatchType, []byte(document), metav1.PatchOptions{FieldManager: "kubectl"})
		must(c.t, err)
	}
}

// awaitAnswer waits for the authorizer, which learns of roles through a watch.
func (c *cluster) awaitAnswer(allowed bool, user, namespace string, rule rbacv1.PolicyRule) {
	attributes := &authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0],
	}
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: attributes}}
	must(c.t, wait.PollUntilContextTimeout(c.t.Context(), 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		answer, err := c.server.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed == allowed, err
	}))
}

func TestMissingRightsAreListedAtOnce(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.becomeAccount()

	v := c.verify()

	v.expectInconclusive("AccessDenied").mentions(requiredResources...)
	expectEqual(t, "endedBy", v.EndedBy, "settled")
}

func TestEachRoleIsEnoughForAPass(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		flags                   []string
		omitsProbes, omitsNodes bool
	}{
		{flags: nil, omitsProbes: true, omitsNodes: true},
		{flags: []string{"--live-probes"}, omitsNodes: true},
		{flags: []string{"--cluster-reads"}, omitsProbes: true},
		{flags: []string{"--live-probes", "--cluster-reads"}},
	} {
		t.Run(strings.Join(append([]string{"rbac"}, test.flags...), " "), func(t *testing.T) {
			t.Parallel()
			c := healthyCluster(t)
			c.runAsAccountWith(test.flags...)

			omitted := strings.Join(c.verify("--strict").expectPass().Omitted, "\n")

			expectEqual(t, "omits probes", strings.Contains(omitted, "probe"), test.omitsProbes)
			expectEqual(t, "omits nodes", strings.Contains(omitted, "node"), test.omitsNodes)
			expectEqual(t, "omits anything", omitted != "", test.omitsProbes || test.omitsNodes)
		})
	}
}

func TestDefaultRoleIsEnoughForADiagnosis(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, badArgument)
	c.runAsAccountWith()

	c.verify().expectFail(badArgument.code).mentions("--no-such-flag")
}

func TestLiveProbesRoleAllowsAPortForward(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.runAsAccountWith("--live-probes", "--cluster-reads")
	c.link.SetRules(link.ShutOutPodProxy())

	expectEqual(t, "omitted", c.verify().expectPass().Omitted, []string{})
}

func TestClusterReadsRoleIsEnoughForPreflight(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.runAsAccountWith("--cluster-reads")

	c.preflight("--to=v2.9.4").expectPass()
}

func TestReconcileNeedsItsOwnRole(t *testing.T) {
	t.Parallel()

	t.Run("granted", func(t *testing.T) {
		t.Parallel()
		c := healthyCluster(t)
		c.runAsAccountWith("--reconcile")
		running := c.startVerify("--reconcile")

		c.answerRequests(running)

		running.verdict().expectPass()
	})
	t.Run("withheld", func(t *testing.T) {
		t.Parallel()
		c := healthyCluster(t)
		c.runAsAccountWith()

		c.verify("--reconcile").expectInconclusive("AccessDenied").mentions("patch")
	})
}

func TestRoleForAnImpersonatedUser(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.link.SetRules()
	c.grant("alice", "--user=alice")

	c.verify("--as=alice").expectPass()
	c.verify("--as=bob").expectInconclusive("AccessDenied")
}

func TestCommandOfAccessDeniedGrantsAccess(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	user := c.becomeAccount()
	commands := c.verify().expectInconclusive("AccessDenied").Commands
	expectEqual(t, "commands", len(commands), 1)

	// The function stands for kubectl, which finds a plugin on PATH.
	shell := exec.Command("sh", "-c", `kubectl() { plugin=$1; shift; "kubectl-$plugin" "$@"; }; `+commands[0])
	shell.Env = slices.Concat(c.env, []string{"PATH=" + filepath.Dir(c.program)})
	roles, err := shell.Output()
	must(t, err)
	c.applyRoles(user, string(roles))

	c.verify().expectPass()
}

func TestLeaderThatLosesItsRightsFails(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Namespace: "rights"})
	rbac, ctx := c.server.client.RbacV1(), t.Context()
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-reconciler", Labels: map[string]string{"app.kubernetes.io/part-of": "flux"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}
	for _, controller := range defaultControllers {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: c.flux.Namespace, Name: controller})
	}
	binding, err := rbac.ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		must(t, rbac.ClusterRoleBindings().Delete(context.Background(), binding.Name, metav1.DeleteOptions{}))
	})
	c.verify().expectPass()
	expectEqual(t, "reviews on a healthy cluster", len(c.link.Requests(link.Resource("subjectaccessreviews"))), 0)

	binding.Subjects = slices.DeleteFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name == flux.Helm })
	_, err = rbac.ClusterRoleBindings().Update(ctx, binding, metav1.UpdateOptions{})
	must(t, err)
	c.awaitAnswer(false, "system:serviceaccount:"+c.flux.Namespace+":"+flux.Helm, metav1.NamespaceAll,
		rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{"helm.toolkit.fluxcd.io"}, Resources: []string{"helmreleases"}})

	c.failsWith("ControllerForbidden").about(c.deployment(flux.Helm)).mentions("helmreleases")
}

func TestLeaderWhoseServiceAccountIsDeletedFails(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	accounts := c.server.client.CoreV1().ServiceAccounts(c.flux.Namespace)
	for _, name := range append([]string{"default"}, defaultControllers...) {
		_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		must(t, err)
	}
	c.runAsAccountWith()
	c.verify().expectPass()

	must(t, accounts.Delete(t.Context(), flux.Kustomize, metav1.DeleteOptions{}))
	c.failsWith("ControllerForbidden").about(c.deployment(flux.Kustomize)).mentions("ServiceAccount/" + c.flux.Namespace + "/" + flux.Kustomize)
}
