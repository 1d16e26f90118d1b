package change

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func names(refs []model.Ref) string {
	var all []string
	for _, ref := range refs {
		all = append(all, ref.Name)
	}
	return strings.Join(all, " ")
}

func TestMergedRemovals(t *testing.T) {
	gone := func(c *fakeCluster) { delete(c.objects, model.KindClaim.Ref("apps", "ledger")) }
	optional := shopChart("1.0.0", "{{ if .Values.persistent }}\n"+claim("")+"{{ end }}")
	check(t, map[string]scenario{
		"a deleted file":       {mode: Merged, after: files{"apps/web.yaml": "", "apps/s.yaml": settings("", "")}, changes: "create settings, delete web"},
		"a forgotten file":     {mode: Merged, after: files{"apps/kustomization.yaml": "resources: []"}, changes: "drop web"},
		"a renamed file":       {mode: Merged, after: files{"apps/web.yaml": "", "apps/web.yaml.old": web("", "")}, changes: "drop web"},
		"a new prefix":         {mode: Merged, after: files{"apps/kustomization.yaml": "{resources: [web.yaml], namePrefix: x-}"}, changes: "delete web, create x-web"},
		"a retired layer":      {mode: Merged, after: files{"flux-system/apps.yaml": ""}, changes: "delete web, delete apps"},
		"a layer with no file": {mode: Merged, after: files{"flux-system/apps.yaml": "", "old/apps.yaml": layer("apps", "")}, changes: "drop web, drop apps"},
		"a claim that is gone": {mode: Merged, cluster: gone, before: files{"apps/c.yaml": claim("")}, after: files{"apps/c.yaml": ""}, want: "DataPruned ledger"},
		"with a value":         {mode: Merged, cluster: gone, before: withRelease("values: {persistent: true}", optional), after: files{"apps/r.yaml": release("")}, want: "DataPruned ledger"},
		"one that is kept":     {mode: Merged, before: files{"apps/c.yaml": claim(mark("prune: disabled"))}, after: files{"apps/c.yaml": ""}, changes: "delete ledger"},
	})
}

func TestAMergeGoesThroughWhatWasLeftBehind(t *testing.T) {
	labelled := func(ref model.Ref) func(*fakeCluster) {
		return func(c *fakeCluster) {
			c.set(ref, root.Name, "metadata", "labels", "kustomize.toolkit.fluxcd.io/name")
			c.set(ref, root.Namespace, "metadata", "labels", "kustomize.toolkit.fluxcd.io/namespace")
		}
	}
	check(t, map[string]scenario{
		"the root's source": {mode: Merged, cluster: labelled(fleet), after: files{"apps/web.yaml": web("replicas: 2", "")}, changes: "update web"},
	})
}

func TestWhatAMergeReaches(t *testing.T) {
	t.Parallel()
	account := "serviceAccountName: tenant, containers"
	before := all(withRelease("valuesFrom: [{kind: ConfigMap, name: values}]", shopChart("1.0.0")), files{
		"infra/v.yaml": object("v1 ConfigMap apps/values", "data: {values.yaml: 'a: b'}"), "infra/s.yaml": settings("", "a: b"),
		"apps/web.yaml": strings.Replace(web("", usesIt), "containers", account, 1), "apps/s.yaml": service("app: web", ""),
		"infra/a.yaml": object("v1 ServiceAccount apps/tenant"), "infra/role.yaml": strings.Replace(tenantRole("pods"), "namespace: flux-system", "namespace: apps", 1),
	})
	for _, c := range []struct {
		after                       files
		touched, affected, foreseen string
		settings                    int
	}{
		{after: files{"README.md": "a", "apps/s.yaml": before["apps/s.yaml"] + "# A comment."}},
		{after: shopChart("1.0.1"), touched: "shop"},
		{after: files{"infra/v.yaml": object("v1 ConfigMap apps/values", "data: {values.yaml: 'a: c'}")}, touched: "shop infra"},
		{after: files{"infra/s.yaml": settings("", "a: c")}, touched: "infra", affected: "web front", settings: 1},
		{after: files{"infra/s.yaml": ""}, touched: "infra", affected: "web front", foreseen: "web"},
		{after: files{"infra/role.yaml": strings.Replace(before["infra/role.yaml"], "pods", "services", 1)}, touched: "infra", affected: "web tenant front tenant"},
		{after: files{"flux-system/flux.yaml": controller("v1.9.0")}, touched: "flux-system", affected: "apps flux-system infra"},
	} {
		summary := scenario{mode: Merged, before: before, after: c.after}.run(t)
		var foreseen []model.Ref
		for _, f := range summary.Foreseen {
			foreseen = append(foreseen, f.Subject)
		}
		got, want := []string{names(summary.Touched), names(summary.Affected), names(foreseen)}, []string{c.touched, c.affected, c.foreseen}
		if !slices.Equal(got, want) || len(summary.Settings) != c.settings || len(summary.Untouched) != 4-len(summary.Touched) {
			t.Errorf("%v: got %q, the settings %v and not %v; want %q", slices.Collect(maps.Keys(c.after)), got, summary.Settings, summary.Untouched, want)
		}
	}
}

func TestAMergeLeavesWhatIsSuspendedAlone(t *testing.T) {
	t.Parallel()
	before := all(withRelease("suspend: true", shopChart("1.0.0")), files{appsLayer: layer("apps", "suspend: true")})
	summary := scenario{mode: Merged, before: before, after: files{"infra/s.yaml": settings("", "")}}.run(t)
	if touched := names(summary.Touched); touched != "infra" {
		t.Errorf("touched %q, want infra", touched)
	}
}
