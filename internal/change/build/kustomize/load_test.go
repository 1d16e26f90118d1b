package kustomize

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"

func utf16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	return encoded
}

func TestBadInput(t *testing.T) {
	a := configMap("a", "")
	for fault, content := range map[string]files{
		"PathNotFound layer.yaml: the path app is not in the source":              {"other/a.yaml": a},
		"BuildFailed app: the path is a file":                                     {"app": a},
		"BuildFailed app/kustomization.yaml: forgotten.yaml is not in the source": {root: "resources: [forgotten.yaml]"},
		"BuildFailed app/kustomization.yaml: ../../a.yaml is outside the tree":    {root: "resources: [../../a.yaml]"},
		"BuildFailed app/kustomization.yaml: /a.yaml is outside the tree":         {root: "resources: [/a.yaml]"},
		"BuildFailed app/kustomization.yaml: file:///repo is outside the tree":    {root: "resources: ['file:///repo']"},
		"BuildFailed b/kustomization.yaml: the base app is, or holds, a folder":   {root: "resources: [../b]", "b/kustomization.yaml": "resources: [../app]"},
		"BuildFailed app/kustomization.yaml: the folder b has no kustomization":   {root: "resources: [../b]", "b/a.yaml": a},
		"BuildFailed app/kustomization.yaml: the folder has more than one":        {root: "resources: []", "app/Kustomization": "resources: []"},
		"BuildFailed app/kustomization.yaml: p is a folder":                       {root: "patches: [{path: p}]", "app/p/a.yaml": a},
		"BuildFailed app/kustomization.yaml: helmCharts needs a plugin":           {root: "helmCharts: [{name: a}]"},
		"BuildFailed app/p.yaml: Exec needs a plugin":                             {root: "generators: [p.yaml]", "app/p.yaml": object("example.com/v1", "Exec", "a", "")},
		"BuildFailed app/a.yaml: the file is in UTF-16":                           {"app/a.yaml": utf16(t, "a")},
		"BuildFailed app/env: the env file is not in UTF-8":                       {root: "configMapGenerator: [{name: a, envs: [env]}]", "app/env": utf16(t, "A=b")},
		"BuildFailed app/a.yaml: the file is kept in Git LFS":                     {"app/a.yaml": lfsPointer},
		"BuildFailed app/p.yaml: the file is kept in Git LFS":                     {root: "patches: [{path: p.yaml}]", "app/p.yaml": lfsPointer},
		"BuildFailed app/kustomization.yaml: the file is kept in Git LFS":         {root: lfsPointer},
		"BuildFailed app/b.yaml: MalformedYAMLError: yaml: line 8":                {"app/a.yaml": a, "app/b.yaml": configMap("b", "") + "---\na: b\nc: d: e"},
		"BuildFailed app/values.yaml: line 1: missing Resource metadata":          {"app/values.yaml": "replicas: 1"},
		"BuildFailed b/kustomization.yaml: invalid Kustomization: json: unknown":  {root: "resources: [../b]", "b/kustomization.yaml": "resource: []"},
		"BuildFailed b/kustomization.yaml: no resource matches":                   {root: "resources: [../b]", "b/kustomization.yaml": "patches: [{path: p}]", "b/p": a},
		"BuildFailed app: merging resources from './b.yaml': may not add":         {"app/a.yaml": a, "app/b.yaml": a},
		"BuildFailed app/c.yaml: may not add resource with an already registered": {"app/a.yaml": a, "app/b.yaml": manyConfigMaps("b", shardSize), "app/c.yaml": a},
		"BuildFailed app/b.yaml: may not add resource with an already registered": {"app/a.yaml": a, "app/b.yaml": a, "app/c.yaml": manyConfigMaps("c", shardSize)},
		"BuildFailed app/b.yaml: MalformedYAMLError: yaml: line 302":              {"app/b.yaml": manyConfigMaps("b", 60) + "---\nc: d: e"},
		"BuildFailed b/kustomization.yaml: kustomization.yaml is empty":           {root: "resources: [a.yaml, ../b]", "app/a.yaml": manyConfigMaps("a", 60), "b/kustomization.yaml": "{}"},
		"error a kustomization edits a plugin's configuration": {
			root: "transformers: [../p]", "app/a.yaml": a, "app/b.yaml": a,
			"p/kustomization.yaml": "resources: [p.yaml]\npatches: [{target: {name: p}, patch: '- {op: add, path: /path, value: b.yaml}'}]",
			"p/p.yaml":             "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: a.yaml}",
		},
	} {
		t.Run(fault, func(t *testing.T) { want(t, inputFor(t, content), fault) })
	}
	want(t, inputFor(t, files{"app/a.yaml": a}, "components: ['https://example.invalid/a/b']"), "BuildFailed layer.yaml: the component https://example.invalid/a/b must be local")
}

func TestMisreadFiles(t *testing.T) {
	a, b := configMap("a", ""), configMap("b", "")
	const built = "ConfigMap/a in app/a.yaml"
	want(t, inputFor(t, files{"app/a.yaml": utf16(t, a+b)}), built, "Misread app/a.yaml: the file is in UTF-16")
	want(t, inputFor(t, files{"app/a.yaml": strings.ReplaceAll(a+b, "\n", "\r")}), built, "Misread app/a.yaml: Flux reads only some of its documents")
	want(t, inputFor(t, files{root: "configMapGenerator: [{name: a, files: [logo]}]", "app/logo": lfsPointer}), "ConfigMap/a-", "Misread app/logo: the file is kept in Git LFS")

	// Flux reads these as they were meant.
	want(t, inputFor(t, files{"app/a.yaml": utf16(t, a+"---\n")}), built)
	want(t, inputFor(t, files{"app/a.yaml": "\ufeff" + strings.ReplaceAll(a+"...\n"+b, "\n", "\r\n")}), built, "ConfigMap/b")
	want(t, inputFor(t, files{root: "configMapGenerator: [{name: a, files: [text]}]", "app/text": utf16(t, a+b)}), "ConfigMap/a-")
}

func TestImagesBeforeTheyWereMerged(t *testing.T) {
	for version, image := range map[string]string{"1.9.3": "site:1", "1.9.4": "site:2"} {
		in := inputFor(t, files{
			root: "resources: [a.yaml]\nimages: [{name: web, newTag: '2'}]", "app/a.yaml": object("v1", "Pod", "a", "spec: {containers: [{image: 'web:1'}]}"),
		}, "images: [{name: web, newName: site}]")
		in.Version = semver.MustParse(version)
		got, _ := field.NewPath("spec", "containers").Index(0).Child("image").Get(manifestsOf(t, in)[0].Object)
		equal(t, image, got)
	}
}

func TestFilesThatWereRead(t *testing.T) {
	content := files{
		"app/a.yaml": configMap("a", ""), "app/README.md": "", "app/b/unused.yaml": "", "env": "A=b",
		"app/b/kustomization.yaml": "configMapGenerator: [{name: b, envs: [../../env]}]",
	}
	equal(t, []string{"app/a.yaml", "app/b/kustomization.yaml", "env"}, mustBuild(t, inputFor(t, content)).Files)

	content[root] = "resources: [absent.yaml, 'https://example.invalid/a.yaml', a.yaml]"
	equal(t, []string{"app/a.yaml", root}, mustBuild(t, inputFor(t, content)).Files)

	for _, failing := range []files{
		{root: "resources: ['https://example.invalid/a.yaml', a.yaml]", "app/a.yaml": ""},
		{root: "resources: [a.yaml]", "app/a.yaml": "a: &a [*a]"},
	} {
		_, err := NewBuilder(pool).Build(t.Context(), inputFor(t, failing))
		unfinished, _ := errors.AsType[build.Unfinished](err)
		equal(t, []string{"app/a.yaml", root}, unfinished.Files)
	}
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	content := files{
		root: "resources: [a.yaml, ../b]\ntransformers: [p.yaml]", "app/a.yaml": configMap("a", ""), "b/kustomization.yaml": "configMapGenerator: [{name: b, envs: [env]}]", "b/env": "",
		"app/p.yaml": "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: p-, fieldSpecs: [{path: metadata/name}]}",
	}
	broken := errors.New("broken")
	for name := range content {
		for _, e := range []source.Entry{{Err: broken}, {Read: func() ([]byte, error) { return nil, broken }}} {
			in := inputFor(t, content)
			must(t, in.Tree.Add(name, e))
			if result, err := NewBuilder(pool).Build(t.Context(), in); !errors.Is(err, broken) || result != nil {
				t.Errorf("%s: got %v", name, summarize(result, err))
			}
		}
	}
}

func TestIsManifest(t *testing.T) {
	for content, want := range map[string]bool{
		configMap("a", ""): true, "a: b\n" + configMap("a", ""): true, utf16(t, configMap("a", "")): true, "{apiVersion: v1, kind: List, items: [{}]}": true,
		object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "a", ""): true, object("kustomize.config.k8s.io/v1beta1", "Kustomization", "a", ""): false,
		"": false, "[": false, "replicas: 1": false, "- a": false, "{apiVersion: v2, name: chart}": false, "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}": false,
	} {
		equal(t, fmt.Sprint(content, want), fmt.Sprint(content, IsManifest([]byte(content))))
	}
}
