package kustomize

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

func TestKustomizeItselfFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) }))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "/org/repo?token=hunter2"
	const plugin = "{apiVersion: builtin, metadata: {name: a}, kind: "
	for _, kustomization := range []string{
		"resources: [URL]", "RESOURCES: [URL]", "bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL}]", "patchesStrategicMerge: [URL]", "replacements: [{path: URL}]",
		"configMapGenerator: [{envs: [URL]}]", "secretGenerator: [{env: URL}]", "generators: [URL]", "validators: [URL]",
		"transformers: ['" + plugin + "PatchTransformer, path: URL}']", "transformers: ['" + plugin + "PatchStrategicMergeTransformer, paths: [URL]}']",
		"transformers: ['" + plugin + "ValueAddTransformer, targetFilePath: URL}']", "generators: ['" + plugin + "SecretGenerator, envs: [URL]}']",
	} {
		_, err := NewBuilder(pool).Build(t.Context(), inputFor(t, files{root: strings.ReplaceAll(kustomization, "URL", `"`+address+`"`)}))
		if !errors.Is(err, source.ErrFetchDisabled) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", kustomization, err)
		}
	}

	// These addresses appear only as kustomize runs.
	for _, edit := range []string{"path: /path, value: \"" + address + "\"", "path: /path, value: /etc/hostname"} {
		want(t, inputFor(t, files{
			root: "transformers: [../p]", "p/p.yaml": plugin + "PatchTransformer}",
			"p/kustomization.yaml": "resources: [p.yaml]\npatches: [{target: {name: a}, patch: '- {op: add, " + edit + "}'}]",
		}), "error a kustomization edits a plugin's configuration")
	}
}

func withRemotes(in Input) Input {
	in.Download = func(_ context.Context, url string) ([]byte, error) {
		if content, found := (files{
			"https://example.invalid/v1/a.yaml": configMap("file", ""), "https://example.invalid/install/latest": configMap("latest", ""),
			"https://example.invalid/org/repo/base": "<html>", "https://example.invalid/env": "A=b",
		})[url]; found {
			return []byte(content), nil
		}
		return nil, fmt.Errorf("GET %s: not found", url)
	}
	in.Clone = func(_ context.Context, url, ref string) (*source.Tree, error) {
		if !strings.Contains(url, "org/repo") {
			return nil, errors.New("no such repository")
		}
		return source.TreeOf(files{
			"kustomization.yaml": "resources: [base]\nnamePrefix: top-", "base/kustomization.yaml": "resources: [a.yaml, ../empty]", "base/a.yaml": configMap("at-"+ref+"x", ""),
			"empty/kustomization.yaml": "resources: []", "up/kustomization.yaml": "resources: [../base/a.yaml]", "out/kustomization.yaml": "resources: [../../../source/app]",
			"chain/kustomization.yaml": "resources: ['https://example.invalid/org/repo//base?ref=v2']",
			"loop/kustomization.yaml":  "resources: ['https://example.invalid/org/repo//loop']",
		})
	}
	return in
}

func TestRemoteResources(t *testing.T) {
	const in, refused = " in app/kustomization.yaml", "BuildFailed app/kustomization.yaml: "
	for address, tc := range map[string]struct {
		want string
		// isBase is set if --no-remote-bases refuses it.
		isBase bool
	}{
		"https://example.invalid/v1/a.yaml":              {"ConfigMap/file" + in, false},
		"https://example.invalid/install/latest":         {"ConfigMap/latest" + in, false},
		"https://example.invalid/v1/b.yaml?token=secret": {"error app/kustomization.yaml: cannot fetch https://example.invalid/v1/b.yaml: GET https://example.invalid/v1/b.yaml not found", false},
		"https://example.invalid/org/repo/base":          {"ConfigMap/at-x" + in, true},
		"https://example.invalid/org/repo//base?ref=v1":  {"ConfigMap/at-v1x" + in, true},
		"git@example.invalid:org/repo.git?ref=v1":        {"ConfigMap/top-at-v1x" + in, true},
		"ssh://git@example.invalid/org/repo/chain":       {"ConfigMap/at-v2x" + in, true},
		"https://example.invalid/org/other.git":          {"error app/kustomization.yaml: cannot fetch https://example.invalid/org/other.git: no such repository", true},
		"https://example.invalid/org/repo//absent":       {refused + "https://example.invalid/org/repo//absent is not in the source", true},
		"https://example.invalid/org/repo//up":           {refused + "../base/a.yaml is outside its kustomization's folder", true},
		"https://example.invalid/org/repo//out":          {refused + "../../../source/app is outside the tree", true},
		"https://example.invalid/org/repo//loop":         {refused + "the base loop is, or holds", true},
	} {
		t.Run(address, func(t *testing.T) {
			input := withRemotes(inputFor(t, files{root: "resources: ['" + address + "']"}))
			want(t, input, tc.want)
			if input.NoRemoteBases = true; tc.isBase {
				tc.want = refused + withoutCredentials(address) + " is a remote base, and kustomize-controller runs with --no-remote-bases"
			}
			want(t, input, tc.want)
		})
	}
	input := withRemotes(inputFor(t, files{root: "configMapGenerator: [{name: a, envs: ['https://example.invalid/env']}]"}))
	equal(t, any(map[string]any{"A": "b"}), manifestsOf(t, input)[0].Object["data"])
	equal(t, []string{root}, mustBuild(t, input).Files)
}
