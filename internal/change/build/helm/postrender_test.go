package helm

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

func TestPostRenderingInOrder(t *testing.T) {
	in := newInput(t, files{"templates/a.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a},
  spec: {template: {spec: {containers: [{name: main, image: "app:1"}, {name: side, image: side}]}}}}`}, `
  commonMetadata: {labels: {team: common, helm.toolkit.fluxcd.io/name: common}, annotations: {note: common}},
  postRenderers: [
    {kustomize: {patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, labels: {team: patch, first: patch}},
      spec: {template: {spec: {containers: [{name: main, image: "other:1"}]}}}}'}]}},
    {kustomize: {images: [{name: other, newTag: "2"}], patches: [{target: {labelSelector: first=patch}, patch: '- {op: add, path: /spec/replicas, value: 3}'}]}}]`)
	got, _ := json.Marshal(mustBuild(t, in).Objects[0].Manifest.Object)
	const want = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"note":"common"},` +
		`"labels":{"first":"patch","helm.toolkit.fluxcd.io/name":"web","helm.toolkit.fluxcd.io/namespace":"apps","team":"common"},"name":"a","namespace":"apps"},` +
		`"spec":{"replicas":3,"template":{"spec":{"containers":[{"image":"other:2","name":"main"},{"image":"side","name":"side"}]}}}}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestSkippingKustomizeMakesNoDifference(t *testing.T) {
	const head = "apiVersion: x.io/v1\nkind: A\nmetadata:\n  name: a\n"
	skipped := 0
	for _, text := range []string{
		head + "spec: {a: yes, b: 'no', c: 010, d: 0x10, e: 1e3, f: 1.0, g: ~, h: '', i: [], j: {}, k: 1_000, l: 9007199254740993, m: 12:30}",
		head + "spec: {a: 2020-01-01}", head + "spec: {1: a}", head + "spec: {a: .inf}", head + "spec: [null, a]", head + "spec: {a: !!binary YQ==}",
		head + "spec: {a: &x {b: c}, d: *x, e: {<<: *x, f: g}}", head + "spec: {a: 1, a: 2}",
		head + "spec:\n  a: |\n    text\n\n  b: >\n    folded\n    more\n\n    text\n  c: |+\n    kept\n\n", head + "spec:\n  a: |\n    no end",
		head + "  annotations: {}\n  labels:\n", head + "  annotations: {a: 1, b: true, c: null}", head + "  labels: {a: 1}", head + "  labels: [a]",
		head + "  annotations: {config.kubernetes.io/local-config: 'true'}", head + "  creationTimestamp: null",
		head + "---\n" + head + "  namespace: default", head + "---\n" + head + "  namespace: other",
		"{apiVersion: v1, kind: List, metadata: {name: a}, items: [{apiVersion: v1, kind: A, metadata: {name: b}}]}", "{}",
	} {
		a := (&renderer{request: request{PostRender: postRender{OriginLabels: files{"a": "b"}}}}).newAttempt(guess{})
		var documents []document
		for _, part := range a.Helm.split(text) {
			d, err := parseDocument("a.yaml", part)
			if err != nil {
				t.Fatal(err)
			}
			documents = append(documents, d)
		}
		quick, plain := decodePlain(documents)
		if !plain {
			continue
		}
		skipped++
		slow, err := a.throughKustomize(documents)
		if got, want := a.encode(quick), a.encode(slow); err != nil || got != want {
			t.Errorf("%s\ngot  %s\nwant %s, %v", text, got, want, err)
		}
	}
	if skipped < 5 {
		t.Errorf("kustomize was skipped only %d times", skipped)
	}
}

func (a *attempt) encode(objects []*object) (text string) {
	for _, o := range objects {
		a.PostRender.label(o)
		encoded, _ := json.Marshal(o.Object)
		text += string(encoded)
	}
	return text
}

func TestSplittingAsHelmDoes(t *testing.T) {
	pieces, random := []string{"---", "-", "\n", "\n", " ", "\t", "\r\n", "a: b"}, rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		file := ""
		for range random.IntN(12) {
			file += pieces[random.IntN(len(pieces))]
		}
		var want []string
		for split := releaseutil.SplitManifests(file); len(want) < len(split); {
			want = append(want, split[fmt.Sprint("manifest-", len(want))])
		}
		if got := (sdk{}).split(file); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestListsAndRepeatedObjects(t *testing.T) {
	in := newInput(t, files{
		"templates/a.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: b}}]}",
		"templates/b.yaml": configMap("a", "from: first") + "---\n# Nothing.\n---\n" + configMap("a\n  namespace: apps", "from: last"),
		"templates/c.yaml": "{apiVersion: batch/v1, kind: Job, metadata: {generateName: job-, annotations: {helm.sh/hook: post-install}}}",
	}, "")
	in.Version = semver.MustParse("1.5.5")
	result := mustBuild(t, in)
	expect(t, result, "ConfigMap/apps/a", "Service/apps/b", "Job/apps/job-xxxxx hook random[metadata.name]")
	if got := fieldOf(t, result, "a", "data", "from"); got != "last" {
		t.Error(got)
	}
}
