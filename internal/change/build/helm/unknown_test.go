package helm

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

func TestUnknownValues(t *testing.T) {
	const (
		token     = "valuesFrom: [{kind: Secret, name: s, valuesKey: t, targetPath: forge.token}]"
		whole     = "valuesFrom: [{kind: Secret, name: s}]"
		hiddenGap = "gap: the values in the key values.yaml of Secret/apps/s are unknown, so the chart's objects may be other than rendered"
		renderGap = "gap: whether the chart renders depends on …"
		object    = "ConfigMap/apps/a"
		misfit    = `postRenderers: [{kustomize: {patches: [{target: {name: a}, patch: '- {op: add, path: /x/y, value: 1}'}]}}]`
	)
	for name, test := range map[string]struct {
		defaults, spec string
		data           []string
		want           []string
	}{
		"through functions": {
			spec: token + ", values: {user: bob}",
			data: []string{`a: {{ required "no token" .Values.forge.token | b64enc }}`, `b: {{ toJson .Values | sha256sum }}`, `c: "{{ int .Values.forge.token }}"`, "d: {{ .Values.user }}"},
			want: []string{object + " unknown[data.a data.b data.c]"},
		},
		"a variable": {
			spec: `values: {hosts: ["a.${X}", b], "${X}": c}`,
			data: []string{"a: {{ first .Values.hosts | upper | b64enc }}", "b: {{ last .Values.hosts }}", `{{ first (keys .Values) }}: c`},
			want: []string{object + " unknown[data.${X} data.a]"},
		},
		"encrypted":              {spec: `values: {p: "ENC[AES256_GCM,data:x]"}`, data: []string{"a: {{ .Values.p | b64enc }}"}, want: []string{object + " unknown[data.a]"}},
		"a number":               {defaults: "count: 2", spec: `values: {count: "${X}"}`, data: []string{`a: "{{ gt .Values.count 2.0 }}"`}, want: []string{object + " unknown[data.a]"}},
		"a choice":               {defaults: "mode: one", spec: `values: {mode: "${X}"}`, data: []string{`a: "{{ eq .Values.mode "one" }}"`}, want: []string{object + " unknown[data.a]"}},
		"a number of no default": {spec: `values: {count: "${X}"}`, data: []string{`a: "{{ gt .Values.count 1.0 }}"`, `b: "{{ .Values.count }}"`}, want: []string{object + " unknown[data.a data.b]", renderGap}},
		"in flow style":          {spec: `values: {a: "${X}"}`, data: []string{`a: [{{ .Values.a }}]`}, want: []string{object + " unknown[data.a[0]]", renderGap}},
		"a switch": {
			defaults: "more: false", spec: `values: {more: "${X}"}`, data: []string{"{{ if .Values.more }}\n---\n" + configMap("b") + "{{ end }}"},
			want: []string{object, "gap: which objects the chart renders depends on the variable X"},
		},
		"a refusal that quotes it": {spec: `values: {a: "${X}"}`, data: []string{`{{ fail (print "bad: " .Values.a) }}`}, want: []string{object, renderGap}},
		"a refusal that names it": {
			spec: token, data: []string{`{{ if ne (len .Values.forge.token) 40 }}{{ fail "The token has 40 characters" }}{{ end }}`},
			want: []string{object, "gap: whether the chart renders depends on the key t of Secret/apps/s: with a stand-in, the chart refuses its values: The token has 40 characters"},
		},
		"a refusal of its key": {spec: token, data: []string{`{{ fail "forge.token was renamed" }}`}, want: []string{"RenderFailed: …renamed"}},
		"a refusal of another": {spec: token, data: []string{`{{ fail "bad token" }}{{ required "give a host" .Values.host }}`}, want: []string{"RenderFailed: …give a host"}},
		"an error of another":  {spec: token, data: []string{`{{ .Values.a.b }}`}, want: []string{"RenderFailed: a template fails: …nil pointer…"}},
		"a refusal before a guess fails": {
			spec: `values: {count: "${X}"}`, data: []string{`{{ required "give a host" .Values.host }}`, `{{ if ne .Values.count 2.0 }}{{ .Values.a.b }}{{ end }}`},
			want: []string{"RenderFailed: …give a host"},
		},
		"a patch beside it":     {spec: token + ", " + misfit, want: []string{"RenderFailed: a post-renderer fails: …"}},
		"a variable in a patch": {spec: `postRenderers: [{kustomize: {patches: [{patch: "${X}"}]}}]`, want: []string{object, renderGap}},

		"hidden":           {spec: whole, data: []string{`a: "{{ .Values.a }}"`, "b: c"}, want: []string{object + " unknown[data.a]", hiddenGap}},
		"hidden, required": {spec: whole, data: []string{`a: {{ required "no a" .Values.a | b64enc }}`}, want: []string{object + " unknown[data.a]", hiddenGap, renderGap}},
		"hidden, absent":   {spec: whole, data: []string{`a: {{ .Values.db.user }}`, `b: {{ .Values.p | b64enc }}`}, want: []string{object + " unknown[data.a data.b]", hiddenGap}},
		"hidden, out of reach": {
			spec: whole, data: []string{`{{ $v := .Values }}`, `a: {{ $v.db.user }}`}, want: []string{hiddenGap, renderGap, "incomplete"},
		},
		"hidden, asked for": {
			spec: whole + ", values: {auth: {enabled: true}}", data: []string{`{{ fail "auth needs a password" }}`}, want: []string{object + "…", hiddenGap, renderGap},
		},
		"hidden, patch":        {spec: whole + ", " + misfit, want: []string{object + "…", hiddenGap, renderGap}},
		"hidden, removed key":  {spec: whole + ", values: {redirectTo: x}", data: []string{`{{ fail "redirectTo has been removed. Set redirections" }}`}, want: []string{"RenderFailed: …removed…"}},
		"hidden, wrong choice": {spec: whole + ", values: {mode: odd}", data: []string{`{{ fail (print .Values.mode " is not supported") }}`}, want: []string{"RenderFailed: …odd is not supported"}},
		"hidden, wrong type":   {defaults: "a: {b: c}", spec: whole + ", values: {a: true}", data: []string{`a: {{ .Values.a.b }}`}, want: []string{"RenderFailed: a template fails: …"}},
		"hidden, broken chart": {spec: whole, data: []string{`{{ end }}`}, want: []string{"RenderFailed: parse error…"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInput(t, files{"values.yaml": test.defaults, "templates/a.yaml": configMap("a", test.data...)}, test.spec, "X")
			expect(t, mustBuild(t, in), test.want...)
		})
	}
}

func TestNoValueOfASecretReachesAWorker(t *testing.T) {
	in := newInput(t, files{"templates/a.yaml": configMap("a", "a: {{ .Values.a }}")}, "valuesFrom: [{kind: Secret, name: s}, {kind: Secret, name: s, valuesKey: a, targetPath: a}]")
	in.Values = build.Inputs{inApps("Secret", "s"): newObject(t, "{kind: Secret, data: {a: hunter2, values.yaml: 'a: hunter2'}}")}
	builder, requests := inProcess()
	if _, err := builder.Build(t.Context(), in); err != nil || strings.Contains(fmt.Sprint(*requests), "hunter2") {
		t.Errorf("got %v for %v", err, *requests)
	}
}

func TestVariablesInAConfigMapReachTheObjects(t *testing.T) {
	in := newInput(t, files{"templates/a.yaml": configMap("a", "a: {{ .Values.a }}", "b: {{ .Values.b }}")}, "valuesFrom: [{kind: ConfigMap, name: v}]")
	in.Values = build.Inputs{inApps("ConfigMap", "v"): newObject(t, `{kind: ConfigMap, data: {values.yaml: "a: x.${X}\nb: c"}}`, "X", "Y")}
	result := mustBuild(t, in)
	expect(t, result, "ConfigMap/apps/a unknown[data.a]")
	if got := result.Objects[0].UnknownVariables; !slices.Equal(got, []string{"X"}) {
		t.Errorf("got %v", got)
	}
}

func TestLookupsOfSecrets(t *testing.T) {
	const look = `{{- $old := lookup "v1" "Secret" "apps" "db" }}` + "\n"
	secret := func(password string) string {
		return look + "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  user: Ym9i\n  password: " + password + "\n"
	}
	const gap = "gap: whether the chart renders depends on the lookup of Secret/apps/db: …"
	for name, test := range map[string]struct {
		template string
		want     []string
	}{
		"kept if there": {
			secret(`{{ if $old }}{{ index $old.data (print "pass" "word") }}{{ else }}{{ randAlphaNum 8 | b64enc }}{{ end }}`),
			[]string{"Secret/apps/db unknown[data.password] random[data.password]"},
		},
		"insisted on":  {secret(`{{ if not $old }}{{ fail "stop" }}{{ else }}{{ $old.data.password }}{{ end }}`), []string{"Secret/apps/db unknown[data.password]", gap}},
		"relied on":    {secret(`{{ $old.data.token | b64dec | sha256sum }}`), []string{"Secret/apps/db unknown[data.password]", gap}},
		"another need": {secret(`{{ $old.data.token }}{{ required "give a host" .Values.host }}`), []string{"RenderFailed: …give a host"}},
		"made if not there": {
			look + "{{ if not $old }}\n" + configMap("a") + "{{ end }}",
			[]string{"ConfigMap/apps/a", "gap: which objects the chart renders depends on the lookup of Secret/apps/db"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInput(t, files{"templates/a.yaml": test.template}, "")
			in.Lookup = func(_ context.Context, gvk schema.GroupVersionKind, _, _ string) ([]*unstructured.Unstructured, error) {
				return nil, fmt.Errorf("a %s was looked up", gvk.Kind)
			}
			expect(t, mustBuild(t, in), test.want...)
		})
	}
}

func TestLookups(t *testing.T) {
	in := newInput(t, files{"templates/a.yaml": `{{ $first := lookup "v1" "ConfigMap" "apps" "first" }}` + configMap("a",
		`next: {{ (lookup "v1" "ConfigMap" "apps" (required "the first is missing" ($first.data).next)) | dig "data" "next" "none" }}`,
		`all: "{{ len (lookup "v1" "ConfigMap" "apps" "").items }}"`,
	)}, "")
	live := files{"first": "second", "second": "third"}
	var failure error
	in.Lookup = func(_ context.Context, _ schema.GroupVersionKind, _, name string) (found []*unstructured.Unstructured, _ error) {
		for have, next := range live {
			if name == have || name == "" {
				found = append(found, newObject(t, "data: {next: "+next+"}").Manifest)
			}
		}
		return found, failure
	}
	builder := newBuilder(t)
	render := func() *build.Result {
		result, err := builder.Build(t.Context(), in)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	if got := fieldOf(t, render(), "a", "data"); got != "map[all:2 next:third]" {
		t.Error(got)
	}
	delete(live, "first")
	expect(t, render(), "RenderFailed: the chart refuses its values: the first is missing")

	failure = build.Gap{Message: "forbidden"}
	expect(t, render(), "ConfigMap/apps/a unknown[data.all…", "gap: whether the chart renders depends on …the lookup of ConfigMap/apps/first…")

	failure = errors.New("timeout")
	if _, err := builder.Build(t.Context(), in); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestEndlessLookupsAreAnError(t *testing.T) {
	in := newInput(t, files{"templates/a.yaml": `{{ range until 10000 }}{{ $_ := lookup "v1" "Pod" "apps" (print .) }}{{ end }}`}, "")
	builder, _ := inProcess()
	if _, err := builder.Build(t.Context(), in); err == nil || !strings.Contains(err.Error(), "limit of 500 lookups") {
		t.Errorf("got %v", err)
	}
}

func TestRandomFields(t *testing.T) {
	calls := []string{
		"randAlphaNum 1", "randAlpha 5", "randAscii 5", "randNumeric 1", "randBytes 4", "randInt 0 2", "uuidv4", `shuffle "ab"`,
		`now | date "2006"`, `now | date "05"`, "ago 5", `bcrypt "a"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, `genPrivateKey "rsa"`,
		`(genSelfSignedCert "a" nil nil 1).Key`, `(genSignedCert "a" nil (list "b") 1 (genCA "ca" 1)).Cert`,
	}
	for _, call := range calls {
		in := newInput(t, files{"templates/a.yaml": configMap("a", "a: x{{ "+call+" | toString | sha256sum }}", "b: c")}, "")
		if got := summary(mustBuild(t, in)); got != "ConfigMap/apps/a random[data.a]" {
			t.Errorf("%s: %s", call, got)
		}
	}
}

func TestTwoSidesAgreeOnWhatIsRandom(t *testing.T) {
	chart := files{
		"templates/a.yaml": configMap("a-{{ randAlphaNum 5 }}", `{{ $ca := genCA "ca" 1 }}`, "cert: {{ quote $ca.Cert }}", "key: {{ quote $ca.Key }}"),
		"templates/b.yaml": configMap("a-{{ randAlphaNum 5 }}", "at: {{ now | quote }}", `order: {{ keys (dict "b" 1 "a" 2 "c" 3) | join "" }}`),
	}
	builder, _ := inProcess()
	before, _ := builder.Build(t.Context(), newInput(t, chart, ""))
	after, _ := builder.Build(t.Context(), newInput(t, chart, "values: {a: b}"))
	expect(t, after, "ConfigMap/apps/a-… random[data.cert data.key metadata.name]", "ConfigMap/apps/a-… random[data.at metadata.name]")
	for i, o := range after.Objects {
		if differences := field.Compare(before.Objects[i].Manifest.Object, o.Manifest.Object); len(differences) > 0 {
			t.Errorf("got %v", differences)
		}
	}
	name := after.Objects[0].Ref.Name
	if _, err := tls.X509KeyPair([]byte(fieldOf(t, after, name, "data", "cert")), []byte(fieldOf(t, after, name, "data", "key"))); err != nil {
		t.Error(err)
	}
}
