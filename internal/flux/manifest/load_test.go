package manifest

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func inFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	tree := fstest.MapFS{}
	for path, content := range files {
		tree[path] = &fstest.MapFile{Data: []byte(content)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
}

func TestLoadReadsAsKubectlDoes(t *testing.T) {
	inFolderWith(t, map[string]string{
		"apps/a.yaml": configMap("a"), "apps/b.yml": configMap("b"), "apps/README.md": "# Apps: [", "apps/more/c.yaml": configMap("c"),
		"base/kustomization.yaml": "resources: [d.yaml]", "base/d.yaml": configMap("d"),
		"prod/run.sh": "a: b: c && ls *",
		"prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\ncommonAnnotations: {source: 'https://example.com'}\n" +
			"configMapGenerator: [{name: e, files: [run.sh], literals: ['url=https://example.com'], options: {disableNameSuffixHash: true}}]",
	})
	for want, sources := range map[string]Sources{
		"b a":           {Files: []string{"apps/b.yml", "apps/a.yaml"}},
		"a b":           {Files: []string{"apps"}},
		"a b c":         {Files: []string{"apps"}, Recursive: true},
		"piped a":       {Files: []string{"-", "apps/a.yaml"}, Stdin: strings.NewReader(configMap("piped"))},
		"prod-d prod-e": {Kustomization: "prod"},
	} {
		objects, err := Load(sources)
		var names []string
		for _, object := range objects {
			names = append(names, object.GetName())
		}
		if diff := cmp.Diff(strings.Fields(want), names); diff != "" {
			t.Errorf("%+v: %v\n%s", sources, err, diff)
		}
	}
}

func TestLoadSaysWhyItRefuses(t *testing.T) {
	const url = "http://127.0.0.1:1/a.yaml"
	inFolderWith(t, map[string]string{
		"remote/kustomization.yaml":  "resources: [" + url + "]",
		"nested/kustomization.yaml":  "resources: [../remote]",
		"patch/kustomization.yaml":   "patches: [{path: '" + url + "'}]",
		"plugin/kustomization.yaml":  "transformers: [patch.yaml]",
		"plugin/patch.yaml":          "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: '" + url + "'}",
		"aliases/kustomization.yaml": "resources: [a.yaml]",
		"aliases/a.yaml":             configMap("a") + aliasBomb,
		"inline/kustomization.yaml":  "patches: [{patch: 'a: &a [*a]'}]",
	})
	for _, tc := range []struct {
		sources Sources
		want    string
	}{
		{Sources{Files: []string{url}}, "only local files"},
		{Sources{Files: []string{"absent.yaml"}}, "absent.yaml"},
		{Sources{Files: []string{"remote"}}, "is a kustomization"},
		{Sources{Files: []string{"."}}, "no objects"},
		{Sources{Kustomization: url}, "only local folders"},
		{Sources{Kustomization: "nested"}, url + ": only local files are read"},
		{Sources{Kustomization: "patch"}, url + ": only local files are read"},
		{Sources{Kustomization: "plugin"}, url + ": only local files are read"},
		{Sources{Kustomization: "aliases"}, "aliases expand"},
		{Sources{Kustomization: "inline"}, "aliases expand"},
	} {
		if _, err := Load(tc.sources); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v, want %q", tc.sources, err, tc.want)
		}
	}
}
