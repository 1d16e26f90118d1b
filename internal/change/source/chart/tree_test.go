package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

const revision = "feature/x@sha1:0123456789abcdef0123456789abcdef01234567"

func app(more files) files { return under("app", chartOf("app", "1.0.0", more)) }

func needing(dependencies string, more ...files) files {
	return merge(app(files{chartFile: "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [" + dependencies + "]}"}), merge(more...))
}

func TestFromTree(t *testing.T) {
	lib := chartOf("lib", "1.2.0")
	for name, tc := range map[string]struct {
		spec  string
		files files
		want  string
	}{
		"a folder":           {"chart: ./app/", app(nil), "app 1.0.0 a: 1"},
		"the root":           {"chart: ./", chartOf("app", "1.0.0", files{".helmignore": "/x", "x": "", "y/x": ""}), "app 1.0.0 a: 1 .helmignore y/x"},
		"an archive":         {"chart: a.tgz", files{"a.tgz": packaged(lib)}, "lib 1.2.0 a: 1"},
		"by revision":        {"chart: app, reconcileStrategy: Revision", app(nil), "app 1.0.0+0123456789ab a: 1"},
		"with values too":    {"chart: app, reconcileStrategy: Revision, valuesFiles: [../v.yaml]", merge(app(nil), files{"v.yaml": "b: 2"}), "app 1.0.0+0123456789ab.3 b: 2"},
		"values are at root": {"chart: app, valuesFiles: [v.yaml]", app(files{"v.yaml": ""}), "fault: chart app: there is no values file v.yaml"},
		"values in a folder": {"chart: app, valuesFiles: [app], ignoreMissingValuesFiles: true", app(nil), "fault: chart app: values file app: it is a folder"},
		"a byte order mark":  {"chart: app", app(files{valuesFile: "\ufeffb: 2"}), "app 1.0.0 b: 2"},
		"ignored files":      {"chart: app", app(files{".helmignore": "ci/\n*.md\n.helmignore", "ci/a": "", "d/ci": "", "d/e.md": "", "templates/.x": ""}), "app 1.0.0 a: 1 d/ci"},
		"a bad .helmignore":  {"chart: app", app(files{".helmignore": "**/a"}), "fault: chart app: .helmignore is not valid: …"},
		"a bad schema":       {"chart: app", app(files{schemaFile: "{"}), "fault: chart app: values.schema.json is not valid JSON"},
		"a bad version":      {"chart: app", under("app", chartOf("app", "one")), `fault: chart app: Chart.yaml is not valid: chart.metadata.version "one" is invalid`},
		"nothing there":      {"chart: gone", app(nil), "fault: chart gone: it is not in the source"},
		"an absolute path":   {"chart: /app", app(nil), "fault: the path of the chart, /app, must be relative"},
		"a damaged archive":  {"chart: app", app(files{"charts/a.tgz": "version https://git-lfs"}), "fault: chart app: charts/a.tgz: it is not a gzipped archive: …"},
		"a large file":       {"chart: app", app(files{"a": strings.Repeat("a", maxFileSize+1)}), "error: chart app: app/a is over the limit of 5 MiB…"},
		"nested archives": {
			"chart: app", app(files{"charts/a.tgz": packaged(merge(lib, files{"charts/b.tgz": packaged(lib)})), "charts/a/Chart.yaml": lib[chartFile], "charts/_c.tgz": ""}),
			"app 1.0.0 a: 1 charts/_c.tgz charts/a/Chart.yaml charts/a-/Chart.yaml charts/a-/charts/b/Chart.yaml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, tc.want, summary(NewLoader(nil).FromTree(t.Context(), treeOf(t, tc.files), revision, helmChart(t, tc.spec), nil)))
		})
	}
}

// subchartsOf loads a chart with Helm, and returns the names and versions of its subcharts.
func subchartsOf(t *testing.T, chart *source.Chart) string {
	var buffered []*archive.BufferedFile
	for name, e := range chart.Files.Walk(".") {
		if content, err := chart.Files.ReadFile(name); !e.Folder {
			must(t, err)
			buffered = append(buffered, &archive.BufferedFile{Name: name, Data: content})
		}
	}
	loaded, err := loader.LoadFiles(buffered)
	must(t, err)
	var names []string
	for _, sub := range loaded.Dependencies() {
		names = append(names, sub.Name()+" "+sub.Metadata.Version)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func TestDependencies(t *testing.T) {
	charts, server := start(t)
	server.Publish(chartOf("db", "1.0.0"))
	server.Publish(chartOf("db", "1.1.0"))
	oci, private, elsewhere := server.OCIHelmRepository(), server.HelmRepository(), server.HelmRepository()
	private.Spec.URL, private.Spec.SecretRef = server.URL+"/private/", &meta.LocalObjectReference{Name: "login"}
	elsewhere.Namespace, elsewhere.Spec.SecretRef = "other", private.Spec.SecretRef
	server.Serve("/private/index.yaml", []byte("apiVersion: v1"))
	db, lib := "{name: db, version: 1.x, repository: '"+server.URL+"'}", under("lib", chartOf("lib", "1.2.0"))
	const local = "{name: lib, version: 1.x, repository: 'file://../lib'}"
	with := strings.Replace
	for name, tc := range map[string]struct {
		files files
		want  string
	}{
		"from an index":      {needing(db), "db 1.1.0"},
		"from a registry":    {needing(with(db, server.URL, oci.Spec.URL+"/", 1)), "db 1.1.0"},
		"locked":             {needing(db, files{"app/Chart.lock": "dependencies: [" + with(db, "1.x", "1.0.0", 1) + "]"}), "db 1.0.0"},
		"of apiVersion v1":   {app(files{chartFile: "{name: app, version: 1.0.0}", "requirements.yaml": "dependencies: [" + db + "]"}), "db 1.1.0"},
		"aliases":            {needing(with(db, "}", ", alias: a}", 1) + "," + with(db, "1.x", "1.0.0, alias: b", 1)), "a 1.1.0, b 1.0.0"},
		"vendored":           {needing(db+","+local, lib, files{"app/charts/x.tgz": packaged(chartOf("db", "0.1.0"))}), "db 0.1.0, lib 1.2.0"},
		"only counted":       {needing(db, under("app/charts", lib)), "lib 1.2.0"},
		"within the source":  {needing(with(local, "../", "../../../", 1), lib), "lib 1.2.0"},
		"a local mismatch":   {needing(with(local, "1.x", "2.x", 1), lib), `fault: chart app: dependency lib: lib: its version is 1.2.0, which does not match "2.x"`},
		"no local folder":    {needing("{name: lib, version: 1.x}"), "fault: chart app: dependency lib: app/charts/lib: it is not in the source"},
		"no such version":    {needing(with(db, "1.x", "2.x", 1)), "fault: chart app: dependency db: " + server.URL + " has no version of db…"},
		"behind a login":     {needing(with(db, server.URL, private.Spec.URL, 1)), "error: chart app: dependency db: " + private.Spec.URL + " has no chart db without a login…"},
		"a fault comes out":  {needing(with(db, server.URL, private.Spec.URL, 1) + "," + local), "fault: chart app: dependency lib: …"},
		"a repository alias": {needing(with(db, server.URL, "@stable", 1)), "fault: chart app: dependency db: Flux takes a repository only by…"},
		"an empty lock line": {needing(db, files{"app/Chart.lock": "dependencies: [null]"}), "fault: chart app: Chart.lock has an empty dependency"},
	} {
		t.Run(name, func(t *testing.T) {
			chart, err := charts.FromTree(t.Context(), treeOf(t, tc.files), revision, helmChart(t, "chart: app"), []*sourcev1.HelmRepository{elsewhere, oci, private})
			if err != nil {
				expect(t, tc.want, summary(nil, err))
			} else {
				expect(t, tc.want, subchartsOf(t, chart))
			}
		})
	}
}

func TestAChartChangesWithItsInputsAlone(t *testing.T) {
	charts, spec := NewLoader(nil), helmChart(t, "chart: app, valuesFiles: [app/values.yaml, prod.yaml, gone.yaml], ignoreMissingValuesFiles: true")
	before := needing("{name: lib, version: 1.x, repository: 'file://../lib'}", under("lib", chartOf("lib", "1.0.0")), files{"prod.yaml": "b: 1"})
	expect(t, "app app/values.yaml gone.yaml lib prod.yaml", strings.Join(Inputs(treeOf(t, before), spec), " "))
	first, err := charts.FromTree(t.Context(), treeOf(t, before), "main@sha1:a", spec, nil)
	must(t, err)
	if e, _ := first.Files.Stat("charts/lib/values.yaml"); e.Origin != "lib/values.yaml" {
		t.Errorf("the origin of a dependency's file is %q", e.Origin)
	}
	for name, reaches := range map[string]bool{"app/templates/a": true, "lib/values.yaml": true, "prod.yaml": true, "gone.yaml": true, "other.yaml": false} {
		second, err := charts.FromTree(t.Context(), treeOf(t, before, files{name: "c: 3"}), "main@sha1:b", spec, nil)
		must(t, err)
		if (second != first) != reaches || (second.Digest != first.Digest) != reaches {
			t.Errorf("a change to %s gave %s", name, summary(second, nil))
		}
	}
}

func TestASubmoduleIsNoFault(t *testing.T) {
	for _, name := range []string{"app", "app/charts/lib", "lib", "values"} {
		tree := treeOf(t, needing("{name: lib, version: 1.x, repository: 'file://../lib'}"))
		must(t, tree.Add(name, source.Entry{Origin: name, Folder: true, Err: source.ErrSubmodule}))
		got := summary(NewLoader(nil).FromTree(t.Context(), tree, revision, helmChart(t, "chart: app, valuesFiles: [values/a], ignoreMissingValuesFiles: true"), nil))
		if !strings.HasPrefix(got, "error: ") || !strings.HasSuffix(got, source.ErrSubmodule.Error()) {
			t.Errorf("%s gave %s", name, got)
		}
	}
}
