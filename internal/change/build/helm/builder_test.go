package helm

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
)

func newBuilder(t testing.TB) *Builder {
	pool := sandbox.NewPool()
	t.Cleanup(pool.Close)
	return NewBuilder(pool)
}

func TestWhatTemplatesAreTold(t *testing.T) {
	t.Setenv("HOME", "/home/someone")
	in := newInput(t, files{"templates/a.yaml": configMap("a",
		`release: "{{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .Revision }} {{ .IsInstall }} {{ .IsUpgrade }}{{ end }}"`,
		`versions: "{{ .Chart.Version }} {{ with .Capabilities }}{{ .KubeVersion.Version }} {{ .KubeVersion.Minor }} {{ .HelmVersion.Version }}{{ end }}"`,
		`apis: "{{ .Capabilities.APIVersions.Has "apps/v1" }} {{ .Capabilities.APIVersions.Has "batch/v1" }}"`,
		`host: "{{ getHostByName "localhost" }}"`,
	)}, "targetNamespace: shop")
	in.Chart.Version = "1.0.0+abc"
	builder := newBuilder(t)
	for revision, want := range map[int]string{0: "shop-web shop 1 true false", 4: "shop-web shop 5 false true"} {
		in.Revision = revision
		result, err := builder.Build(t.Context(), in)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, result, "ConfigMap/shop/a")
		if got := fieldOf(t, result, "a", "data"); got != "map[apis:true false host: release:"+want+" versions:1.0.0+abc v1.34.1 34 v4.2]" {
			t.Error(got)
		}
		if got := result.Objects[0].File; got != "web.yaml" {
			t.Error(got)
		}
	}
}

func TestFaults(t *testing.T) {
	template := func(text string) files { return files{"templates/a.yaml": text} }
	const secret = "apiVersion: v1\nkind: Secret\nstringData: {password: hunter2}\n"
	for name, test := range map[string]struct {
		chart      files
		spec, want string
	}{
		"no chart":     {files{"Chart.yaml": "{apiVersion: v2, name: app}"}, "", "the chart is not valid: …version is required"},
		"release name": {nil, "releaseName: Web", `"Web" is no valid name for a release`},
		"kubeVersion": {
			files{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: '>=1.35.0-0'}"}, "",
			"the chart requires kubeVersion >=1.35.0-0, and Kubernetes is v1.34.1",
		},
		"fail":          {template(`{{ fail "port\nis gone" }}{{ fail "later" }}`), "", "the chart refuses its values: port is gone"},
		"fail in notes": {files{"templates/NOTES.txt": `{{ tpl "{{ fail .Values.why }}" . }}`}, "values: {why: stop}", "the chart refuses its values: stop"},
		"required":      {template(`{{ required "give a host" .Values.host }}`), "values: {host: ''}", "the chart refuses its values: give a host"},
		"environment":   {template(`{{ env "HOME" }}`), "", `parse error at (app/templates/a.yaml:1): function "env" not defined`},
		"wrong type": {
			template(`{{ define "x" }}{{ .Values.expose.default }}{{ end }}{{ include "x" . }}`), "values: {expose: true}",
			`a template fails: app/templates/a.yaml:1:… at <.Values.expose.default>: can't evaluate field default in type …`,
		},
		"bad YAML":          {template("a: b\n c: d"), "", "app/templates/a.yaml is not valid YAML: …line 2…"},
		"text":              {template("hello"), "", "app/templates/a.yaml is not valid YAML: a document is not an object"},
		"no name":           {template(secret), "", "app/templates/a.yaml is not valid: missing metadata.name…"},
		"duplicate key":     {template(secret + "metadata: {name: a, labels: {x: a, x: b}}"), "", `…mapping key "x" already defined…`},
		"duplicate":         {template(configMap("a") + "---\n" + configMap("a")), "", "the chart's objects are not valid: …already registered id: ConfigMap.v1.[noGrp]/a.[noNs]"},
		"number as a key":   {template(secret + "metadata: {name: a}\ndata: {9000: a}"), "", "Secret/a is not valid: a key is a number or a boolean: put it in quotes"},
		"and a patch":       {template(secret + "metadata: {name: a}\ndata: {9000: a}"), "postRenderers: [{kustomize: {}}]", "a post-renderer fails: a key is a number…"},
		"number as a label": {template(secret + "metadata: {name: a, labels: {version: 1.2}}"), "", "the labels of Secret/a are not all strings…"},
		"bad CRD":           {files{"crds/a.yaml": "a: b\n c: d"}, "", "app/crds/a.yaml is not valid: …"},
		"no CRD":            {files{"crds/kustomization.yaml": "resources: []"}, "", `app/crds/kustomization.yaml holds the kind "" of "", which the cluster does not serve`},
		"patch of a missing path": {
			template(secret + "metadata: {name: a}"), `postRenderers: [{kustomize: {patches: [{target: {kind: Secret}, patch: '- {op: add, path: /a/b, value: hunter2}'}]}}]`,
			`a post-renderer fails: …doc is missing path: "/a/b"…`,
		},
		"no patch at all": {
			template(configMap("a")), `postRenderers: [{kustomize: {patches: [{patch: 'stringData: {password: hunter2}'}]}}]`,
			`a post-renderer fails: …unable to parse SM or JSON patch…`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustBuild(t, newInput(t, test.chart, test.spec))
			expect(t, result, "RenderFailed: "+test.want)
			if result.Complete || result.Faults[0].File != "web.yaml" || strings.Contains(summary(result), "hunter2") {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestValuesMergeAsInFlux(t *testing.T) {
	in := newInput(t, files{
		"values.yaml":      "{a: default, b: default, c: default, d: default, gone: default}",
		"templates/a.yaml": configMap("a", `all: {{ toJson .Values | quote }}`, `big: "{{ .Values.set.big }}"`),
	}, `values: {c: inline, gone: null, set: {big: inline}}, valuesFrom: [
		{kind: ConfigMap, name: one}, {kind: ConfigMap, name: one, valuesKey: number, targetPath: set.big},
		{kind: ConfigMap, name: absent, optional: true}, {kind: ConfigMap, name: one, valuesKey: absent, optional: true}]`)
	in.Values = build.Inputs{
		inApps("ConfigMap", "one"):    newObject(t, `{kind: ConfigMap, data: {values.yaml: "{b: file, c: file}", number: "10000000"}}`),
		inApps("ConfigMap", "absent"): nil,
	}
	if got, want := fieldOf(t, mustBuild(t, in), "a", "data"), `map[all:{"a":"default","b":"file","c":"inline","d":"default","set":{"big":10000000}} big:10000000]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesThatCannotBeHad(t *testing.T) {
	for _, test := range []struct{ kind, object, want string }{
		{"ConfigMap", "", "InputMissing: valuesFrom names the key values.yaml of ConfigMap/apps/v, which does not exist"},
		{"Secret", "", "InputMissing: valuesFrom names the key values.yaml of Secret/apps/v, which does not exist"},
		{"ConfigMap", "{kind: ConfigMap}", "InputMissing: valuesFrom names the key values.yaml, which ConfigMap/apps/v does not have"},
		{"Secret", "{kind: Secret, stringData: {values.yml: x}}", "InputMissing: valuesFrom names the key values.yaml, which Secret/apps/v does not have"},
		{"ConfigMap", "{kind: ConfigMap, data: {values.yaml: '['}}", "RenderFailed: the key values.yaml of ConfigMap/apps/v does not hold valid values: …"},
	} {
		in := newInput(t, nil, "valuesFrom: [{kind: "+test.kind+", name: v}]")
		in.Values = build.Inputs{inApps(test.kind, "v"): nil}
		if test.object != "" {
			in.Values[inApps(test.kind, "v")] = newObject(t, test.object)
		}
		result := mustBuild(t, in)
		expect(t, result, test.want)
		if fault := result.Faults[0]; fault.Reason == build.InputMissing && fault.Object != inApps(test.kind, "v") {
			t.Errorf("got %+v", fault)
		}
	}
}

func TestHooks(t *testing.T) {
	chart := files{"templates/a.yaml": configMap("plain")}
	for name, events := range map[string]string{
		"install": "pre-install", "both": "post-install, Pre-Upgrade", "test": "test-success", "delete": "pre-delete,post-rollback", "odd": "pre-install,crd-install",
	} {
		chart["templates/"+name+".yaml"] = configMap(name + "\n  annotations: {helm.sh/hook: '" + events + "'}")
	}
	for _, test := range []struct {
		spec     string
		revision int
		want     []string
	}{
		{"", 0, []string{"ConfigMap/apps/plain", "ConfigMap/apps/both hook", "ConfigMap/apps/install hook"}},
		{"install: {disableHooks: true}", 1, []string{"ConfigMap/apps/plain", "ConfigMap/apps/both hook"}},
		{"upgrade: {disableHooks: true}, test: {enable: true}", 1, []string{"ConfigMap/apps/plain", "ConfigMap/apps/test hook"}},
	} {
		in := newInput(t, chart, test.spec)
		in.Revision, in.Version = test.revision, semver.MustParse("1.5.5")
		expect(t, mustBuild(t, in), test.want...)
	}
}

func TestWhetherHooksArePostRendered(t *testing.T) {
	hook := configMap("a\n  annotations: {helm.sh/hook: pre-install}")
	for _, test := range []struct {
		version, spec   string
		helm3           bool
		labels, clashes bool
	}{
		{version: "1.4.5"},
		{version: "1.5.0", labels: true, clashes: true},
		{version: "1.5.4", spec: "postRenderStrategy: combined"},
		{version: "1.6.0-rc.1", labels: true, clashes: true},
		{version: "1.6.3", helm3: true},
		{version: "1.6.3", spec: "postRenderStrategy: nohooks"},
		{version: "1.6.3", spec: "postRenderStrategy: separate", helm3: true, labels: true},
	} {
		in := newInput(t, files{"templates/hook.yaml": hook}, test.spec)
		in.Version, in.FeatureGates = semver.MustParse(test.version), map[string]bool{"UseHelm3Defaults": test.helm3}
		labels := fieldOf(t, mustBuild(t, in), "a", "metadata", "labels")
		in.Chart = newChart(t, files{"templates/hook.yaml": hook, "templates/a.yaml": configMap("a")})
		if twice := mustBuild(t, in); strings.Contains(labels, "web") != test.labels || (len(twice.Objects) != 2) != test.clashes {
			t.Errorf("%+v: labels %s, and beside its namesake:\n%s", test, labels, summary(twice))
		}
	}
}

func TestCRDsAndSubcharts(t *testing.T) {
	crd := func(kind string) string {
		return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s},
  spec: {group: x.io, names: {kind: %[1]s}, versions: [{name: v1, served: true}, {name: v0, served: false}]}}`, kind)
	}
	chart := files{
		"Chart.yaml":                 "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: '*', alias: sql, condition: sql.enabled}]}",
		"values.yaml":                "sql: {enabled: false}",
		"crds/a.yaml":                "# A comment.\n---\n" + crd("A") + "\n---\n" + configMap("ignored"),
		"templates/a.yaml":           configMap("a", `has: "{{ range list "v1" "v1/A" "v0/A" "v1/B" }}{{ $.Capabilities.APIVersions.Has (print "x.io/" .) }} {{ end }}"`),
		"charts/db/Chart.yaml":       "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/crds/b.yaml":      "---\n" + crd("B"),
		"charts/db/templates/b.yaml": configMap("{{ .Chart.Name }}"),
	}
	builder, _ := inProcess()
	// One builder serves them all, since Helm changes a chart as it resolves its dependencies.
	for _, test := range []struct {
		spec, has string
		want      []string
	}{
		{"", "true true false false ", []string{"CustomResourceDefinition/A crd", "ConfigMap/apps/a"}},
		{"values: {sql: {enabled: true}}", "true true false true ", []string{"CustomResourceDefinition/A crd", "CustomResourceDefinition/B crd", "ConfigMap/apps/sql", "ConfigMap/apps/a"}},
		{"install: {crds: Skip}", "false false false false ", []string{"ConfigMap/apps/a"}},
	} {
		result, err := builder.Build(t.Context(), newInput(t, chart, test.spec))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, result, test.want...)
		if got := fieldOf(t, result, "a", "data", "has"); got != test.has {
			t.Errorf("%s: got %q", test.spec, got)
		}
		if got := result.Objects[0].Manifest.GetLabels()["helm.toolkit.fluxcd.io/name"]; got != "web" {
			t.Errorf("the origin is %q", got)
		}
	}
}

func TestAReleaseThatIsTooLargeToStore(t *testing.T) {
	noise := make([]byte, 900<<10)
	_, _ = rand.NewChaCha8(build.Key{}).Read(noise)
	const tooLarge = "RenderFailed: the release is too large for the 1 MiB …"
	expect(t, mustBuild(t, newInput(t, files{"big": string(noise)}, "")), tooLarge)
	expect(t, mustBuild(t, newInput(t, files{"big": strings.Repeat("a", 2<<20)}, "")))
	inSubchart := files{"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/big": hex.EncodeToString(noise)}
	expect(t, mustBuild(t, newInput(t, inSubchart, "")))
	inSubchart["charts/db/templates/a.yaml"] = configMap("a", `big: x{{ .Files.Get "big" }}`)
	expect(t, mustBuild(t, newInput(t, inSubchart, "")), "ConfigMap/apps/a", tooLarge)
}

func TestATemplateThatFillsMemoryIsAnError(t *testing.T) {
	in := newInput(t, files{"templates/a.yaml": `{{ $s := "x" }}{{ range until 64 }}{{ $s = repeat 64 $s }}{{ end }}`}, "")
	if _, err := newBuilder(t).Build(t.Context(), in); !errors.Is(err, sandbox.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestEqualInputsShareAResultAndAChartIsSentOnce(t *testing.T) {
	builder, requests := inProcess()
	chart := files{"templates/a.yaml": configMap("a", "n: x{{ .Values.count }}")}
	if _, err := builder.Build(t.Context(), newInput(t, chart, "")); err != nil {
		t.Fatal(err)
	}
	results := make([]*build.Result, 8)
	var all sync.WaitGroup
	for i := range results {
		in := newInput(t, chart, fmt.Sprintf("interval: %dm, values: {count: %d}", i+1, i%2))
		all.Go(func() { results[i], _ = builder.Build(t.Context(), in) })
	}
	all.Wait()
	for i, result := range results {
		if result == nil || result != results[i%2] || result == results[1-i%2] {
			t.Errorf("result %d of %v", i, results)
		}
	}
	if sent := *requests; len(sent) != 3 || sent[1].Files != nil || sent[2].Files != nil {
		t.Errorf("got %d requests", len(sent))
	}
}

func TestAWorkerAsksForAChartThatItHasDropped(t *testing.T) {
	builder, _ := inProcess()
	for i := range 40 {
		name := fmt.Sprint("a", i%20)
		result, err := builder.Build(t.Context(), newInput(t, files{"templates/a.yaml": configMap(name)}, fmt.Sprintf("values: {i: %d}", i)))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, result, "ConfigMap/apps/"+name)
	}
}

func TestReleaseName(t *testing.T) {
	for spec, want := range map[string]string{
		"":                      "web",
		"targetNamespace: shop": "shop-web",
		"releaseName: " + strings.Repeat("a", 53): strings.Repeat("a", 53),
		"releaseName: " + strings.Repeat("a", 54): strings.Repeat("a", 40) + "-a3f01b693925",
	} {
		if got := ReleaseName(newInput(t, nil, spec).Release); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
