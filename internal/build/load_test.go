package build

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wantOnly checks that a Kustomization was not built, for one reason.
func wantOnly(t *testing.T, k *Kustomization, want string) {
	t.Helper()
	got := summarize(&Result{Kustomizations: []*Kustomization{k}})
	if k.Built || len(got) != 1 || !strings.Contains(got[0], want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRemoteFilesAreNotFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) }))
	defer server.Close()
	const plugin = "{apiVersion: builtin, metadata: {name: a}, kind: "
	for _, kustomization := range []string{
		"resources: [URL]", "RESOURCES: [URL]", "bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL}]", "patchesStrategicMerge: [URL]", "replacements: [{path: URL}]",
		"configMapGenerator: [{files: [key=URL]}]", "secretGenerator: [{env: URL}]", "generators: [URL]", "validators: [URL]",
		"transformers: ['" + plugin + "PatchTransformer, path: \"URL\"}']", "transformers: ['" + plugin + "PatchStrategicMergeTransformer, paths: [\"URL\"]}']",
		"transformers: ['" + plugin + "ValueAddTransformer, targetFilePath: \"URL\"}']", "generators: ['" + plugin + "SecretGenerator, envs: [\"URL\"]}']",
	} {
		address := strings.Replace(server.URL, "//", "//user:token@", 1) + "/org/repo"
		k := buildApp(t, tree{"app/kustomization.yaml": strings.ReplaceAll(kustomization, "URL", address)})
		wantOnly(t, k, "not checked app/kustomization.yaml: "+server.URL+"/org/repo is remote")
	}
}

func TestIsRemote(t *testing.T) {
	for path, want := range map[string]bool{
		"git@example.invalid:org/repo": true, "ssh://example.invalid/org/repo": true, "github.com/org/repo?ref=v1": true, "file:///repo": true, "GIT::x": true,
		"logo@2x.png": false, "app@v2/a.yaml": false, "../base": false,
	} {
		if got := isRemote(target{path, roleResource}); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestBadInput(t *testing.T) {
	const root = "app/kustomization.yaml"
	bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 20_000) + "]"
	diamonds, chain := tree{root: "resources: [../0]", "24/kustomization.yaml": "resources: [a.yaml]", "24/a.yaml": configMap("a", "")}, tree{root: "resources: [../0]"}
	for i := range 24 {
		diamonds[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%[1]da, ../%[1]db]", i)
		for _, side := range []string{"a", "b"} {
			diamonds[fmt.Sprint(i, side, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]\nnamePrefix: %s", i+1, side)
		}
	}
	for i := range maxDepth {
		chain[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]", i+1)
	}
	for want, files := range map[string]tree{
		"BuildFailed app/kustomization.yaml: forgotten.yaml is not in the source": {root: "resources: [forgotten.yaml]"},
		"BuildFailed app/kustomization.yaml: ../../a.yaml is outside the tree":    {root: "resources: [../../a.yaml]"},
		"BuildFailed app/kustomization.yaml: /a.yaml is outside the tree":         {root: "resources: [/a.yaml]"},
		"BuildFailed app/kustomization.yaml: the kustomization is its own base":   {root: "resources: [../b]", "b/kustomization.yaml": "resources: [../app]"},
		"the folder b has no kustomization.yaml":                                  {root: "resources: [../b]", "b/a.yaml": configMap("a", "")},
		"more than one kustomization file":                                        {root: "resources: []", "app/Kustomization": "resources: []"},
		"helmCharts needs a plugin":                                               {root: "helmCharts: [{name: a}]"},
		"app/p.yaml: Exec needs a plugin":                                         {root: "generators: [p.yaml]", "app/p.yaml": object("example.com/v1", "Exec", "a", "")},
		"not checked p/kustomization.yaml: a kustomization that edits":            {root: "transformers: [../p]", "p/kustomization.yaml": "patches: [{patch: a}]"},
		"not checked app/a.yaml: the file is in UTF-16":                           {"app/a.yaml": "\xff\xfea\x00"},
		"BuildFailed app/b.yaml: MalformedYAMLError: yaml: line 2":                {"app/a.yaml": configMap("a", ""), "app/b.yaml": "a: b\nc: d: e"},
		"BuildFailed app/values.yaml: missing Resource metadata":                  {"app/values.yaml": "replicas: 1"},
		"BuildFailed b/kustomization.yaml: invalid Kustomization: json: unknown":  {root: "resources: [../b]", "b/kustomization.yaml": "resource: []"},
		"BuildFailed b/kustomization.yaml: no resource matches":                   {root: "resources: [../b]", "b/kustomization.yaml": "patches: [{path: p}]", "b/p": configMap("a", "")},
		"BuildFailed app: merging resources from './b.yaml': may not add":         {"app/a.yaml": configMap("a", ""), "app/b.yaml": configMap("a", "")},
		"LimitExceeded app/a.yaml: YAML aliases":                                  {"app/a.yaml": bomb},
		"LimitExceeded app/kustomization.yaml: YAML aliases":                      {root: bomb},
		"LimitExceeded b/kustomization.yaml: YAML aliases":                        {root: "resources: [../b]", "b/kustomization.yaml": "patches: [{patch: 'a: &a [*a]'}]"},
		"limit of 2000 folders":                                                   diamonds,
		"bases are nested deeper":                                                 chain,
		"LimitExceeded app: folders are nested deeper":                            {"app/" + strings.Repeat("d/", maxDepth) + "a.yaml": "a"},
		"limit of 10000 YAML documents":                                           {"app/a.yaml": strings.Repeat("\n---", maxDocuments)},
		"accumulated size increase of copy": {"app/a.yaml": configMap("a", "a: "+strings.Repeat("x", 100_000)),
			root: "resources: [a.yaml]\npatches: [{target: {name: a}, patch: '[" + strings.Repeat(`{"op": "copy", "from": "/data", "path": "/b"},`, 20) + `{"op": "remove", "path": "/b"}]'}]`},
	} {
		t.Run(want, func(t *testing.T) { wantOnly(t, buildApp(t, files), want) })
	}
}

func TestSymbolicLinksAreLeftOut(t *testing.T) {
	outside := tree{"a.yaml": configMap("outside", "")}.write(t)
	input := inputFor(t, layer("app"), "", map[string]tree{"fleet": {"app/kustomization.yaml": "resources: [link/a.yaml]"}})
	must(t, os.Symlink(outside, filepath.Join(input.Tree(ID{Name: "fleet"}, nil), "app/link")))
	wantOnly(t, mustBuild(t, new(Builder), input).Kustomizations[0], "symbolic link")
}
