package predict

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/gitrepo"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

// scenario is a commit that is applied, laid over base, and a change to it.
type scenario struct {
	before, after files
	// cluster adds what Git does not hold.
	cluster func(*fakeCluster)
	// merged judges the change as committed.
	merged bool
	// want has the code and the name of each fault, with a ~ if it only warns, and ? for a failed read.
	want string
	// changes has the action and the name of each change, if that is of interest.
	changes string
}

func (s scenario) run(t *testing.T) *model.Change {
	repo, tree := gitfixture.New(t, t.TempDir()), maps.Clone(base)
	maps.Copy(tree, s.before)
	cluster, applied := &fakeCluster{t: t, objects: map[model.Ref]*unstructured.Unstructured{}}, repo.Commit("Start", tree)
	if cluster.apply(repo.Dir, applied); s.cluster != nil {
		s.cluster(cluster)
	}
	repo.Write(s.after)
	found, err := gitrepo.Find(t.Context(), repo.Dir)
	if err != nil {
		t.Fatal(err)
	}
	request := change.Request{Clones: []change.Clone{{Repository: found}}, Root: root, Namespace: root.Namespace, Registry: profile.Embedded()}
	for _, name := range request.Registry.Defaults() {
		request.Controllers = append(request.Controllers, install.Planned(request.Registry.Named(name), model.KindDeployment.Ref(root.Namespace, name), semver.New(1, 8, 5, "", ""), nil))
	}
	if s.merged {
		request.Since, request.Head = applied, repo.Commit("Change", nil)
	}
	comparison, err := change.Compare(t.Context(), cluster, request)
	if err != nil {
		t.Fatal(err)
	}
	if !s.merged {
		Predict(t.Context(), cluster, comparison, expect.DryRunAuto)
	}
	return comparison.Finish()
}

func check(t *testing.T, scenarios map[string]scenario) {
	t.Parallel()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			summary := s.run(t)
			var faults, changes []string
			for _, p := range summary.Predictions {
				if p.Old || p.Harmless {
					p.Code = "~" + p.Code
				}
				faults = append(faults, p.Code+" "+p.Subject.Name)
			}
			if len(summary.Errors) > 0 {
				faults = append(faults, "?")
			}
			if got := strings.Join(faults, ", "); got != s.want {
				t.Errorf("got %q, want %q\n%+v", got, s.want, summary.Predictions)
			}
			for _, o := range summary.Objects {
				if o.StillInTree {
					o.Action = "drop"
				}
				changes = append(changes, string(o.Action)+" "+o.Subject.Name)
			}
			if got := strings.Join(changes, ", "); s.changes != "" && got != strings.TrimPrefix(s.changes, "none") {
				t.Errorf("the changes are %q, want %q", got, s.changes)
			}
		})
	}
}

func TestMergedChanges(t *testing.T) {
	t.Parallel()
	shop := files{"apps/shop.yaml": release("valuesFrom: [{kind: ConfigMap, name: settings}]"), "charts/shop/Chart.yaml": "a", "infra/s.yaml": settings("", "a: b")}
	t.Run("removals", func(t *testing.T) {
		check(t, map[string]scenario{
			"a deleted file":       {merged: true, after: files{"apps/web.yaml": "", "apps/s.yaml": settings("", "")}, changes: "create settings, delete web"},
			"a forgotten file":     {merged: true, after: files{"apps/kustomization.yaml": "resources: []"}, changes: "drop web"},
			"a renamed file":       {merged: true, after: files{"apps/web.yaml": "", "apps/web.yaml.old": web("", "")}, changes: "drop web"},
			"a new prefix":         {merged: true, after: files{"apps/kustomization.yaml": "{resources: [web.yaml], namePrefix: x-}"}, changes: "delete web, create x-web"},
			"a retired layer":      {merged: true, after: files{"flux-system/apps.yaml": ""}, changes: "delete web, delete apps"},
			"a layer with no file": {merged: true, after: files{"flux-system/apps.yaml": "", "old/apps.yaml": layer("apps", "")}, changes: "drop web, drop apps"},
		})
	})
	for want, after := range map[string]files{
		"":           {"README.md": "a"},
		"shop":       {"charts/shop/Chart.yaml": "b"},
		"shop infra": {"infra/s.yaml": settings("", "a: c")},
		"shop apps":  {"apps/shop.yaml": release("")},
	} {
		summary := scenario{merged: true, before: shop, after: after}.run(t)
		var touched []string
		for _, ref := range summary.Touched {
			touched = append(touched, ref.Name)
		}
		if got := strings.Join(touched, " "); got != want || len(summary.Untouched) != 4-len(touched) {
			t.Errorf("%v touches %q and not %v, want %q", slices.Collect(maps.Keys(after)), got, summary.Untouched, want)
		}
	}
}
