package guard

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic/fake"
)

// The steps are tested on a real API server, in test/integration.

func TestEachSubjectHasAValidNameOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, user := range []string{"ci", "CI", "ci preflight", "ci-preflight", "日本", "-", strings.Repeat("a-", 300), strings.Repeat("a-", 301)} {
		name := For(rbacv1.Subject{Kind: rbacv1.UserKind, Name: user}).name
		if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 || seen[name] {
			t.Errorf("%q is named %s: %v", user, name, faults)
		}
		seen[name] = true
	}
}

func TestAggregatedGroupsGetNoWrite(t *testing.T) {
	service := func(name string, spec map[string]any) runtime.Object {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiServices.GroupVersion().String(), "kind": "APIService", "metadata": map[string]any{"name": name}, "spec": spec,
		}}
	}
	client := fake.NewSimpleDynamicClient(runtime.NewScheme(),
		service("v1.apps", nil), service("v3.projectcalico.org", map[string]any{"service": map[string]any{"name": "calico-api"}}))
	writes := []rbacv1.PolicyRule{{APIGroups: []string{"apps"}}, {APIGroups: []string{"projectcalico.org"}}}

	got, err := withoutAggregated(t.Context(), client, writes)

	if diff := cmp.Diff(writes[:1], got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
