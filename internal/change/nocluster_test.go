package change

import (
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

func TestWithoutACluster(t *testing.T) {
	fromRepository := func(name string) string {
		return object("helm.toolkit.fluxcd.io/v2 HelmRelease apps/"+name, "spec: {chart: {spec: {chart: shop, sourceRef: {kind: HelmRepository, name: charts}}}}")
	}
	scenarios := map[string]scenario{
		"no change":                             {after: files{"README.md": "a"}, changes: "none"},
		"a build that fails":                    {after: files{"apps/bad.yaml": "["}, want: "BuildFailed apps"},
		"a wrong type":                          {after: files{"apps/web.yaml": web("replicas: '2'", "")}, want: "ApplyFailed web"},
		"a new selector":                        {after: files{"apps/web.yaml": strings.ReplaceAll(web("", ""), "app: web", "app: www")}, want: "ApplyFailed web"},
		"a claim is removed":                    {before: files{"apps/c.yaml": claim("")}, after: files{"apps/c.yaml": ""}, want: "DataPruned ledger", says: "any data that it holds"},
		"against a CRD":                         {after: files{"apps/w.yaml": widget("colour: blue")}, want: "ApplyFailed basket"},
		"against its CEL rule":                  {before: files{"infra/widgets.yaml": widgets("colour: {type: string, x-kubernetes-validations: [{rule: \"self != 'blue'\"}]}")}, after: files{"apps/w.yaml": widget("colour: blue")}, want: "ApplyFailed basket"},
		"against a chart's CRD":                 {before: withRelease("", all(shopChart("1.0.0"), files{"charts/shop/crds/w.yaml": base["infra/widgets.yaml"], "infra/widgets.yaml": "#"})), after: files{"apps/w.yaml": widget("colour: blue")}, want: "ApplyFailed basket"},
		"a chart that asks for one":             {after: withRelease("", shopChart("1.0.0", `{{ if not (.Capabilities.APIVersions.Has "a.io/v1") }}{{ fail "install a.io/v1 first" }}{{ end }}`))},
		"or for an older Kubernetes":            {after: withRelease("", all(shopChart("1.0.0"), files{"charts/shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0, kubeVersion: '<1.30'}"}))},
		"a chart has got by with a stray field": {before: withRelease("", shopChart("1.0.0", settings("", "")+"stray: true")), after: shopChart("2.0.0", settings("", "")+"stray: true"), want: "~ApplyFailed settings"},
		"a release moves":                       {before: all(shopChart("1.0.0", claim("")), files{"infra/r.yaml": release("")}), after: files{"infra/r.yaml": "", "apps/r.yaml": release("")}, want: "DataPruned shop"},
		"below a remote file":                   {before: files{"flux-system/kustomization.yaml": "resources: [apps.yaml, 'https://example.com/crds.yaml']"}, after: files{"apps/web.yaml": web("replicas: 2", "")}, says: "fetching is turned off"},
		"a kind that may exist":                 {after: files{"apps/g.yaml": object("a.io/v1 Gadget apps/g")}},
		"a removed API":                         {after: files{"apps/c.yaml": object("batch/v1beta1 CronJob apps/tick")}, want: "APIRemoved tick"},
		"a ConfigMap that may":                  {after: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": service("app: www", ""), "apps/n.yaml": object("v1 ConfigMap elsewhere/a")}},
		"one that is deleted":                   {before: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": settings("", "")}, after: files{"apps/s.yaml": ""}, want: "PodConfigMissing web"},
		"from under a chart":                    {before: all(withRelease("values: {name: settings}", shopChart("1.0.0", web("", usesIt))), files{"apps/web.yaml": "", "apps/s.yaml": settings("", "")}), after: files{"apps/s.yaml": ""}, want: "PodConfigMissing web"},
		"a Service loses its app":               {before: files{"apps/s.yaml": service("app: web", "")}, after: files{"apps/s.yaml": service("app: www", "")}, want: "ServiceWithoutEndpoints front"},
		"a dependency that may":                 {after: files{appsLayer: layer("apps", "dependsOn: [{name: other}]")}, want: "NotChecked apps"},
		"one that is removed":                   {after: files{"flux-system/infra.yaml": ""}, want: "ObjectMissing apps"},
		"a parent awaits the child that depends on it": {
			before: files{appsLayer: layer("apps", "wait: true"), "cart/s.yaml": settings("", "")},
			after:  files{"apps/cart.yaml": layer("cart", "dependsOn: [{name: apps}]")}, want: "DependencyCycle apps, DependencyCycle cart",
		},
		"or does not":                    {before: files{"cart/s.yaml": settings("", "")}, after: files{"apps/cart.yaml": layer("cart", "dependsOn: [{name: apps}]")}},
		"kustomize's own file is listed": {after: files{"apps/k.yaml": object("kustomize.config.k8s.io/v1alpha1 Component apps/k")}, want: "APINotServed k"},
		"a field that Flux lacks":        {after: files{appsLayer: layer("apps", "dependOn: []")}, want: "FieldIgnored apps"},
		"values lack their hash": {
			before: withRelease("", shopChart("1.0.0")),
			after: files{
				"apps/r.yaml":             release("valuesFrom: [{kind: ConfigMap, name: values}]"),
				"apps/kustomization.yaml": "{resources: [r.yaml, web.yaml], configMapGenerator: [{name: values, namespace: apps, literals: ['values.yaml={}']}]}",
			}, want: "ReleaseFailed shop",
		},
		"values move to a Secret": {
			before: all(decrypts, withRelease("values: {keep: true}", shopChart("1.0.0", "{{ if .Values.keep }}\n"+claim("")+"{{ end }}"))),
			after:  files{"apps/r.yaml": release("valuesFrom: [{kind: Secret, name: token}]"), "apps/t.yaml": encrypted("values.yaml")},
			want:   "ExpectationUnverifiable ledger", says: "Secret/apps/token",
		},
		"two releases lose their repository": {
			before: files{"apps/h.yaml": object("source.toolkit.fluxcd.io/v1 HelmRepository apps/charts", "spec: {url: 'https://example.com'}"), "apps/r.yaml": join(fromRepository("a"), fromRepository("b"))},
			after:  files{"apps/h.yaml": ""}, want: "ObjectMissing a, ObjectMissing b",
		},
		"a right is taken away":    {before: files{appsLayer: layer("apps", "serviceAccountName: tenant"), "infra/role.yaml": tenantRole("deployments")}, after: files{"infra/role.yaml": tenantRole("pods")}, want: "ApplyFailed apps"},
		"a right that it may have": {before: files{appsLayer: layer("apps", "serviceAccountName: tenant")}, after: files{"apps/s.yaml": settings("", "")}},
	}
	for name, s := range scenarios {
		s.mode = NoCluster
		scenarios[name] = s
	}
	check(t, scenarios)
}

func TestEachRootThatAChangeReachesIsFound(t *testing.T) {
	t.Parallel()
	sync := "sync: {kind: GitRepository, url: 'https://example.com/fleet', ref: refs/heads/main, path: clusters/NAME}"
	repo := gitfixture.New(t, t.TempDir())
	applied := repo.Commit("Start", files{
		"clusters/a/flux-system/gotk-sync.yaml": strings.Replace(rootSync, "path: flux-system", "path: clusters/a", 1),
		"clusters/a/apps.yaml":                  layer("apps", ""),
		"clusters/b/instance.yaml":              object("fluxcd.controlplane.io/v1 FluxInstance flux-system/flux", "spec: {distribution: {version: 2.x}, "+strings.Replace(sync, "NAME", "b", 1)+"}"),
		"clusters/b/apps.yaml":                  layer("apps", ""),
		"values/c.yaml":                         "instance: {" + strings.Replace(sync, "NAME", "c", 1) + "}",
		"clusters/c/s.yaml":                     settings("", ""),
		"apps/web.yaml":                         web("", ""),
	})
	for want, after := range map[string]files{
		"":                      {"README.md": "a"},
		"clusters/a clusters/b": {"apps/web.yaml": web("replicas: 2", "")},
		"clusters/c":            {"clusters/c/s.yaml": settings("", "a: b")},
	} {
		repo.Git("checkout", "--quiet", ".")
		repo.Write(after)
		w, err := Open(t.Context(), []Repo{{Dir: repo.Dir}}, remote.Options{Disabled: true})
		must(t, err)
		results, err := w.CompareWithoutCluster(t.Context(), Request{Since: applied, Namespace: root.Namespace, Registry: profile.Embedded()}, nil)
		must(t, err)
		must(t, w.Close())
		var paths []string
		for _, result := range results {
			if paths = append(paths, result.Path); faultsOf(result.Change) != "" || (len(result.Objects) == 0) != (want == "") {
				t.Errorf("%q has the changes %v and the faults %v", result.Path, result.Objects, result.Predictions)
			}
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("it reaches %q, want %q", got, want)
		}
	}
}
