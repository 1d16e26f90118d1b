package kustomize

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

func TestBuildsAreReused(t *testing.T) {
	content := files{root: "resources: [a.yaml, ../b]", "app/a.yaml": configMap("a", "v: '${A}'"), "b/kustomization.yaml": "resources: []"}
	const spec = "postBuild: {substitute: {A: a}}"
	builder := NewBuilder(pool)
	run := func(in Input) *build.Result {
		t.Helper()
		result, err := builder.Build(t.Context(), in)
		must(t, err)
		return result
	}
	// unreadable has the digests of the files, and one file more.
	unreadable := func(fields ...string) Input {
		in := inputFor(t, content, fields...)
		for name, e := range in.Tree.Walk(".") {
			e.Read = func() ([]byte, error) { return nil, errors.New("it was read again") }
			must(t, in.Tree.Add(name, e))
		}
		must(t, in.Tree.Add("app/unused.yaml", source.NewFile("app/unused.yaml", nil)))
		return in
	}
	first := run(inputFor(t, content, spec))

	live := unreadable("path: app/", "force: true", "interval: 1m", "patches: []", "commonMetadata: {labels: {}}", "postBuild: {substitute: {A: a}, substituteStrategy: WithVariables}")
	if live.Definition = nil; run(live) != first {
		t.Error("the same build gave another result")
	}
	equal(t, "b", describeValue(run(unreadable("postBuild: {substitute: {A: b}}", "commonMetadata: {labels: {a: b}}"))))
	equal(t, "a", describeValue(first))
	equal(t, map[string]string{}, first.Objects[0].Manifest.GetLabels())

	for name, text := range map[string]string{root: "resources: [a.yaml]", "app/a.yaml": configMap("b", ""), "b/kustomization.yaml": "resources: [absent]"} {
		edited := maps.Clone(content)
		edited[name] = text
		if result := run(inputFor(t, edited, spec)); result == first || result != run(inputFor(t, edited, spec)) {
			t.Errorf("an edit of %s did not give one new result", name)
		}
	}
}

func TestACancelledBuildIsNotRemembered(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	builder, in := NewBuilder(pool), inputFor(t, files{"app/a.yaml": configMap("a", "")})
	e := source.NewFile("app/a.yaml", []byte(configMap("a", "")))
	read := e.Read
	e.Read = func() ([]byte, error) { cancel(); return read() }
	must(t, in.Tree.Add(e.Origin, e))
	if _, err := builder.Build(ctx, in); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	equal(t, []string{"ConfigMap/a in app/a.yaml"}, summarize(builder.Build(t.Context(), in)))
}

func TestFaultsThatRestOnAStandInOfTheSpec(t *testing.T) {
	const (
		patch = `patches: [{target: {name: a}, patch: '- {op: remove, path: "/data/${S}"}'}]`
		fine  = `patches: [{target: {name: a}, patch: '- {op: add, path: /data/v, value: "${S}"}'}]`
	)
	healthy, broken := files{"app/a.yaml": configMap("a", "")}, files{"app/a.yaml": "["}
	for _, tc := range []struct {
		spec  string
		files files
		want  []string
	}{
		{"path: ${S}", healthy, []string{"gap layer.yaml: its build depends on spec.path"}},
		{patch, healthy, []string{"gap layer.yaml: its build depends on spec.patches[0]"}},
		{"components: ['${S}']", healthy, []string{"gap layer.yaml: its build depends on spec.components[0]"}},
		{"{components: ['${S}'], ignoreMissingComponents: true}", healthy, []string{"ConfigMap/a", "gap layer.yaml: its build depends on spec.components[0]"}},
		{fine, healthy, []string{"ConfigMap/a in app/a.yaml unknown[data.v]"}},
		{"commonMetadata: {labels: {a: '${S}'}}", healthy, []string{"ConfigMap/a in app/a.yaml unknown[metadata.labels.a]"}},
		// No value would mend these.
		{fine, broken, []string{"BuildFailed app/a.yaml"}},
		{fine, files{"other": ""}, []string{"PathNotFound"}},
		{"postBuild: {substitute: {B: '${S}'}}", files{"other": ""}, []string{"PathNotFound"}},
	} {
		t.Run(tc.spec, func(t *testing.T) {
			in := inputFor(t, tc.files, tc.spec)
			in.Definition.UnknownVariables = []string{"S"}
			want(t, in, tc.want...)
		})
	}
}
