package helm

import (
	"strings"
	"testing"
)

func ignoredValues(t *testing.T, before *Input, after Input) string {
	t.Helper()
	builder, _ := inProcess()
	paths, err := builder.IgnoredValues(t.Context(), before, after)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(sorted(paths), " ")
}

func TestValuesThatANewReleaseSetsToNoEffect(t *testing.T) {
	chart := files{
		"Chart.yaml":  "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: '*', condition: db.enabled}, {name: cache, version: '*', tags: [fast]}]}",
		"values.yaml": "{replicas: 1, unused: 1, resources: {}, ingress: {enabled: false, host: '', annotations: {}}, db: {enabled: false}, image: {tag: 1.0.0}}",
		"templates/a.yaml": configMap("a",
			`replicas: "{{ .Values.replicas }}"`,
			`resources: {{ toYaml .Values.resources | sha256sum }}`,
			`tag: "{{ (semver .Values.image.tag).Major }}"`,
			`debug: "{{ if .Values.debug }}on{{ end }}"`,
			`mode: "{{ if eq (.Values.mode | default "") "cluster" }}on{{ end }}"`,
			`first: "{{ if .Release.IsUpgrade }}{{ .Values.migrate }}{{ end }}"`,
			`{{ range $name, $_ := .Values.services }}{{ if or .primary (eq (len $.Values.services) 1) }}main: {{ $name }}{{ end }}{{ end }}`,
			`{{ range .Values.ports }}p{{ .number }}: x{{ end }}`,
			`{{ if .Values.ingress.enabled }}host: {{ .Values.ingress.host }}{{ toJson .Values.ingress.annotations }}{{ end }}`,
			`{{ if .Values.strict }}{{ $_ := required "no owner" .Values.owner }}{{ end }}`,
		),
		"templates/NOTES.txt":        "{{ .Values.greeting }}",
		"templates/test.yaml":        configMap("t\n  annotations: {helm.sh/hook: test}", "a: {{ .Values.tested }}"),
		"charts/db/Chart.yaml":       "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/templates/a.yaml": configMap("db", "size: {{ .Values.size }}"),
		"charts/cache/Chart.yaml":    "{apiVersion: v2, name: cache, version: 1.0.0}",
	}
	const secret = "}, valuesFrom: [{kind: Secret, name: s}], install: {"
	for values, want := range map[string]string{
		"replicas: 2, replicaCount: 3, image: {tag: 2.0.0, tga: x}, debgu: true": "debgu image.tga replicaCount",
		"unused: 2":                     "unused",
		"ingress: {host: a}":            "ingress.host",
		"db: {enabled: true, sise: 1}":  "db.sise",
		"persistency: {enabled: true}":  "persistency.enabled",
		"tolerations: [{key: a}]":       "tolerations",
		`hostname: "${X}"`:              "hostname",
		"replicaCount: 3" + secret:      "replicaCount",
		"image: {tga: x}" + secret:      "image.tga",
		"replicas: 1, unused: 1":        "",
		"a: {}, b: [], c: '', d: null":  "",
		"resources: {limits: {cpu: 1}}": "",
		"debug: false, mode: single":    "",
		"greeting: hi, tested: x":       "",
		"migrate: x":                    "",
		"strict: true, owner: me":       "",
		"ports: [{number: 80}]":         "",
		"global: {cluster: one}":        "",

		"services: {a: {primary: true}}":                            "",
		"db: {enabled: true, size: 1}, tags: {fast: false}":         "",
		"ingress: {enabled: false, host: a}":                        "",
		`ingress: {enabled: "${X}", host: a}`:                       "",
		"ingress: {host: a, annotations: {some: thing}}" + secret:   "",
		"shared: &s {cpu: 1, memory: 1Gi}, resources: {limits: *s}": "",
		"name: &n hello, greeting: *n, x-base: {a: b}":              "",
	} {
		if got := ignoredValues(t, nil, newInput(t, chart, "values: {"+values+"}", "X")); got != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

func TestWhichIgnoredValuesAChangeIsToBlameFor(t *testing.T) {
	reading := func(expression string) files { return files{"templates/a.yaml": configMap("a", `a: "`+expression+`"`)} }
	old, renamed := reading("{{ .Values.replicaCount }}{{ .Values.global.zone }}"), reading("{{ .Values.replicas }}")
	gated := func(version string) files {
		return reading(version + "{{ if not .Values.auto }}{{ .Values.replicas }}{{ end }}")
	}
	for name, test := range map[string]struct {
		before, after              files
		oldValues, newValues, want string
	}{
		"no longer read":  {old, renamed, "replicaCount: 2, typo: 1, global: {zone: a}", "replicaCount: 2, typo: 1, global: {zone: a}", "global.zone replicaCount"},
		"a switch":        {reading("{{ if .Values.a.on }}1{{ end }}"), reading("{{ if .Values.a }}{{ .Values.on }}{{ end }}"), "a: {'on': true}", "a: {'on': true}", "a.on"},
		"moved with it":   {old, renamed, "replicaCount: 2, global: {}", "replicas: 2", ""},
		"an old mistake":  {renamed, renamed, "typo: 1", "typo: 1, replicas: 2", ""},
		"altered":         {renamed, renamed, "typo: 1", "typo: 2", "typo"},
		"turned off":      {gated("1"), gated("1"), "replicas: 2", "replicas: 2, auto: true", ""},
		"and a new chart": {gated("1"), gated("2"), "replicas: 2", "replicas: 2, auto: true", ""},
		"broken before":   {reading("{{ end }}"), renamed, "typo: 1", "typo: 1", ""},
		"broken after":    {renamed, reading("{{ end }}"), "replicas: 2", "replicas: 2, typo: 1", ""},
	} {
		before := newInput(t, test.before, "values: {"+test.oldValues+"}")
		if got := ignoredValues(t, &before, newInput(t, test.after, "values: {"+test.newValues+"}")); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOneReleaseAnswersOnlyForThoseOfItsShape(t *testing.T) {
	chart := files{"templates/a.yaml": configMap("a", `a: "{{ if not .Values.auto }}{{ .Values.replicas }}{{ end }}"`)}
	builder, _ := inProcess()
	for _, test := range [][2]string{{"replicas: 2, auto: ''", ""}, {"replicas: 3, auto: ''", ""}, {"replicas: 3, auto: always", "replicas"}} {
		paths, err := builder.IgnoredValues(t.Context(), nil, newInput(t, chart, "values: {"+test[0]+"}"))
		if got := strings.Join(sorted(paths), " "); err != nil || got != test[1] {
			t.Errorf("%s: got %q, %v", test[0], got, err)
		}
	}
}
