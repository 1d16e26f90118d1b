package integration

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestSubjectOfDryRunsCanChangeNothingAndReadNoSecret(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	if *posesAs != "" {
		t.Skip("a ValidatingAdmissionPolicy needs Kubernetes 1.30")
	}
	f, namespace := c.newFleet(), c.flux.Namespace
	user := c.becomeAccount()
	// Only the API server knows which values the field takes.
	f.edit("deployment.yaml", "name: app", "name: app\n          imagePullPolicy: Sometimes")

	c.grant(user, "--dry-run=client", "--service-account", account)
	unsent := c.preflight("--fetch=false", "--repo", f.Dir).expectPass()
	expectMentions(t, "what was not checked", strings.Join(unsent.Comparison.NotChecked, "\n"), "may not patch deployments")
	c.preflight("--fetch=false", "--repo", f.Dir, "--dry-run=server").expectInconclusive("AccessDenied").mentions("--dry-run --service-account")

	for range 2 {
		c.grant(user, "--dry-run", "--service-account", account)
	}
	config := c.server.Config()
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	typed, untyped := kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	isGuarded := func(err error) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "only dry runs")
	}
	c.preflight("--fetch=false", "--repo", f.Dir, "--dry-run=server").expectFail("ApplyFailed").mentions("imagePullPolicy")

	// Every right that it has, by the API server's own account, is a read of no Secret, a review, or a write that is refused.
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	rights, err := typed.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(), review, metav1.CreateOptions{})
	must(t, err)
	_, served, _ := c.server.client.Discovery().ServerGroupsAndResources()
	tried := 0
	for _, rule := range rights.Status.ResourceRules {
		named := slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs)
		if slices.ContainsFunc(named, func(name string) bool {
			return name == "secrets" || strings.Contains(name, "*") || (strings.Contains(name, "/") && name != "pods/log")
		}) {
			t.Errorf("the rule %v reaches Secrets or a subresource", rule)
		}
		writes := slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool { return verb == "get" || verb == "list" || verb == "watch" })
		if len(writes) == 0 || rule.APIGroups[0] == "authorization.k8s.io" || rule.APIGroups[0] == "authentication.k8s.io" {
			continue
		}
		expectEqual(t, "the writes of "+rule.APIGroups[0], writes, []string{"create", "patch"})
		for _, list := range served {
			version, _ := schema.ParseGroupVersion(list.GroupVersion)
			for _, r := range list.APIResources {
				if version.Group != rule.APIGroups[0] || !slices.Contains(rule.Resources, r.Name) {
					continue
				}
				// Admission sees an update after validation, so each is tried on an object that exists.
				for _, object := range c.existing(version.WithResource(r.Name), r.Namespaced) {
					_, err := untyped.Resource(version.WithResource(r.Name)).Namespace(object.GetNamespace()).
						Patch(t.Context(), object.GetName(), types.MergePatchType, []byte(`{"metadata":{"labels":{"changed":"yes"}}}`), metav1.PatchOptions{})
					if tried++; !isGuarded(err) {
						t.Errorf("a patch of %s %s gave %v", r.Name, object.GetName(), err)
					}
				}
			}
		}
	}
	if tried < 10 {
		t.Errorf("only %d kinds were tried", tried)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "new"}, Spec: corev1.PodSpec{ServiceAccountName: account, Containers: []corev1.Container{{Name: "a", Image: "a"}}}}
	if _, err := typed.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{}); !isGuarded(err) {
		t.Errorf("creating a pod gave %v", err)
	}
	if _, err := typed.CoreV1().Secrets(namespace).Get(t.Context(), "token", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("reading a Secret gave %v", err)
	}
	dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	if _, err := typed.CoreV1().Secrets(namespace).Patch(t.Context(), "token", types.MergePatchType, []byte("{}"), dryRun); !apierrors.IsForbidden(err) {
		t.Errorf("a dry run on a Secret gave %v", err)
	}
}

// existing returns at most one object of a resource.
func (c *cluster) existing(resource schema.GroupVersionResource, namespaced bool) []unstructured.Unstructured {
	namespace := metav1.NamespaceAll
	if namespaced {
		namespace = c.flux.Namespace
	}
	list, err := c.server.dynamic.Resource(resource).Namespace(namespace).List(c.t.Context(), metav1.ListOptions{Limit: 1})
	must(c.t, err)
	return list.Items
}
