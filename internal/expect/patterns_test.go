package expect

import (
	"fmt"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestPatternsMatchAsEachGlobWould(t *testing.T) {
	globs := []string{"Deployment/apps/web", "helmrelease/team-*/*", "*/*/*-canary", "Job/*/migrate-[0-9]", "ClusterIssuer/lets?ncrypt", "*/infra/*"}
	for object, want := range map[model.Ref]bool{
		{Kind: "Deployment", Namespace: "apps", Name: "web"}:       true,
		{Kind: "Deployment", Namespace: "apps", Name: "webhook"}:   false,
		{Kind: "HelmRelease", Namespace: "team-a", Name: "shop"}:   true,
		{Kind: "HelmRelease", Namespace: "team", Name: "shop"}:     false,
		{Kind: "Service", Namespace: "a", Name: "checkout-canary"}: true,
		{Kind: "Job", Namespace: "a", Name: "migrate-7"}:           true,
		{Kind: "Job", Namespace: "a", Name: "migrate-x"}:           false,
		{Kind: "ClusterIssuer", Name: "letsencrypt"}:               true,
		{Kind: "Namespace", Name: "infra"}:                         false,
		{Kind: "Pod", Namespace: "infra", Name: "a"}:               true,
	} {
		if got := NewPatterns(globs).Match(object); got != want {
			t.Errorf("%s: got %v", object, got)
		}
	}
}

func TestEachOfManyPatternsIsFiledApart(t *testing.T) {
	var globs []string
	for i := range 1000 {
		globs = append(globs, fmt.Sprintf([]string{"Deployment/apps/app-%d", "*/team-%d/*", "Deployment/*/app-%d-*", "*/*/*-%d"}[i%4], i))
	}
	for literal, filed := range NewPatterns(globs).filed {
		if len(filed) > 1 {
			t.Errorf("%d patterns are under %q", len(filed), literal.text)
		}
	}
}

func BenchmarkPatterns(b *testing.B) {
	for _, n := range []int{100, 1000} {
		var globs []string
		for i := range n {
			globs = append(globs, fmt.Sprintf("Deployment/*/app-%d-*", i))
		}
		b.Run(fmt.Sprintf("%d patterns on %d objects", n, 10*n), func(b *testing.B) {
			for b.Loop() {
				patterns := NewPatterns(globs)
				for i := range 10 * n {
					patterns.Match(model.KindDeployment.Ref("apps", fmt.Sprintf("app-%d-web", i)))
				}
			}
		})
	}
}
