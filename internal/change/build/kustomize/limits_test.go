package kustomize

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
)

// doubling has replacements that each double a value.
func doubling() files {
	replacements := strings.Repeat("- {source: {name: a, fieldPath: data.a}, targets: [{select: {name: a}, fieldPaths: [data.a], options: {delimiter: '|', index: -1}}]}\n", 24)
	return files{root: "resources: [a.yaml]\nreplacements:\n" + replacements, "app/a.yaml": configMap("a", "a: "+strings.Repeat("x", 100))}
}

func longList(items int) files {
	var list strings.Builder
	for i := range items {
		fmt.Fprintf(&list, "- {apiVersion: v1, kind: ConfigMap, metadata: {name: a%d}}\n", i)
	}
	return files{"app/a.yaml": "apiVersion: v1\nkind: List\nitems:\n" + list.String()}
}

func TestLimits(t *testing.T) {
	defer func(limits sandbox.Limits) { workerLimits = limits }(workerLimits)
	workerLimits.Memory = 128 << 20

	bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 20_000) + "]"
	diamonds, chain := files{root: "resources: [../0]", "24/kustomization.yaml": "resources: [a.yaml]", "24/a.yaml": configMap("a", "")}, files{root: "resources: [../0]"}
	for i := range 24 {
		diamonds[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%[1]da, ../%[1]db]", i)
		for _, side := range []string{"a", "b"} {
			diamonds[fmt.Sprint(i, side, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]\nnamePrefix: %s", i+1, side)
		}
	}
	for i := range maxDepth {
		chain[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]", i+1)
	}
	const memory = "error the kustomize build was stopped: it is over the limit of 128 MiB of memory"
	for name, tc := range map[string]struct {
		files      files
		spec, want string
	}{
		"replacements that double":   {files: doubling(), want: memory},
		"aliases in a kustomization": {files: files{root: bomb}, want: "error app/kustomization.yaml is over the limit: YAML aliases"},
		"aliases in a manifest":      {files: files{"app/a.yaml": bomb}, want: "error app/a.yaml is over the limit: YAML aliases"},
		"aliases in a patch":         {files: files{root: "patches: [{patch: 'a: &a [*a]'}]"}, want: "error app/kustomization.yaml is over the limit: YAML aliases"},
		"copies in a patch": {want: memory, files: files{"app/a.yaml": configMap("a", "a: {a: "+strings.Repeat("x", 100_000)+"}"),
			root: "resources: [a.yaml]\npatches: [{target: {name: a}, patch: '[" + strings.Repeat(`{"op": "copy", "from": "/data", "path": "/b"}, {"op": "copy", "from": "/b", "path": "/data/c"}, {"op": "copy", "from": "/b", "path": "/data/d"},`, 20) + `{"op": "remove", "path": "/b"}]'}]`}},
		"variables that multiply": {files{"app/a.yaml": configMap("a", "v: '${A//a/${A//a/${A}}}'")}, "postBuild: {substitute: {A: " + strings.Repeat("a", 1000) + "}}", memory},
		"shared bases":            {files: diamonds, want: "error the build is over the limit of 2000 folders"},
		"nested bases":            {files: chain, want: "error the build is over the limit of 64 bases of bases"},
		"documents":               {files: files{"app/a.yaml": manyConfigMaps("a", maxDocuments+1)}, want: "error the build is over the limit of 10000 YAML documents"},
		"items of a List":         {files: longList(maxDocuments + 1), want: "error the build is over the limit of 10000 YAML documents"},
		"a file used many times":  {files: files{root: "crds: [" + strings.Repeat("a,", 65) + "]", "app/a": strings.Repeat("#", 1<<20)}, want: "error the build is over the limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) { want(t, inputFor(t, tc.files, tc.spec), tc.want) })
	}
}

// buildOnOneFolder builds 100 Kustomizations of one folder, at most some at once.
func buildOnOneFolder(t testing.TB, content files, atOnce int) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	shared, builder := inputFor(t, content), NewBuilder(pool)
	for i := range 100 {
		in := shared
		in.Kustomization = shared.Kustomization.DeepCopy()
		in.Kustomization.Name, in.Kustomization.Spec.TargetNamespace = fmt.Sprint("app", i), fmt.Sprint("app", i)
		group.Go(func() error {
			_, err := builder.Build(t.Context(), in)
			return err
		})
	}
	if err := group.Wait(); !errors.Is(err, sandbox.ErrLimit) || !strings.Contains(err.Error(), "all Kustomizations together are over the limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func largeFolder() files {
	content := files{}
	for i := range 20 {
		content[fmt.Sprint("app/", i, ".yaml")] = configMap(fmt.Sprint("a", i), "a: "+strings.Repeat("x", 900_000))
	}
	return content
}

func TestLimitOnTheTotal(t *testing.T) { buildOnOneFolder(t, largeFolder(), 100) }
