package build

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tree is the content of each file.
type tree map[string]string

// with returns a tree with edits, of which an empty one removes the file.
func (files tree) with(edits tree) tree {
	edited := maps.Clone(files)
	maps.Copy(edited, edits)
	maps.DeleteFunc(edited, func(_, content string) bool { return content == "" })
	return edited
}

func (files tree) write(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return root
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: ns}\n%s\n", apiVersion, kind, name, rest)
}

func configMap(name, data string) string { return object("v1", "ConfigMap", name, "data: {"+data+"}") }

func fleetSource(spec string) string {
	return object(sourceGroup+"/v1", "GitRepository", "fleet", "spec: {"+spec+"}")
}

// layer is a Kustomization for the folder of its name in the source "fleet", unless its fields say otherwise.
func layer(name string, fields ...string) string {
	for _, field := range []string{"path: " + name, "sourceRef: {kind: GitRepository, name: fleet}"} {
		if key, _, _ := strings.Cut(field, " "); !strings.Contains("\n"+strings.Join(fields, "\n"), "\n"+key) {
			fields = append(fields, field)
		}
	}
	return object(kustomizeGroup+"/v1", "Kustomization", name, "spec:\n  "+strings.Join(fields, "\n  "))
}

func decode(t testing.TB, manifests string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := ssautils.ReadObjects(strings.NewReader(manifests))
	must(t, err)
	return objects
}

// inputFor starts at some roots, in a cluster that has the live objects and no others.
func inputFor(t testing.TB, roots, live string, trees map[string]tree) Input {
	folders := map[string]string{}
	for name, files := range trees {
		folders[name] = files.write(t)
	}
	return Input{
		Roots: decode(t, roots), Strict: true,
		Tree: func(source ID, _ *unstructured.Unstructured) string { return folders[source.Name] },
		Lookup: func(_ context.Context, id ID) (*unstructured.Unstructured, error) {
			if id.Kind == "Secret" {
				t.Errorf("%s was asked for", id)
			}
			for _, object := range decode(t, live) {
				if IDOf(object) == id {
					return object, nil
				}
			}
			return nil, nil
		},
	}
}

func mustBuild(t testing.TB, b *Builder, input Input) *Result {
	t.Helper()
	result, err := b.Build(t.Context(), input)
	must(t, err)
	return result
}

// buildApp builds the one Kustomization "app".
func buildApp(t *testing.T, files tree, fields ...string) *Kustomization {
	t.Helper()
	return mustBuild(t, new(Builder), inputFor(t, layer("app", fields...), "", map[string]tree{"fleet": files})).Kustomizations[0]
}

// summarize has a line for each object, fault and gap.
func summarize(result *Result) []string {
	var lines []string
	for _, k := range result.Kustomizations {
		for _, object := range k.Objects {
			lines = append(lines, fmt.Sprintf("%s: %s/%s in %s", k.ID.Name, object.ID.Kind, object.ID.Name, object.File))
		}
		for _, fault := range k.Faults {
			lines = append(lines, fmt.Sprintf("%s: %s %v", k.ID.Name, fault.Reason, fault))
		}
		for _, gap := range k.NotChecked {
			lines = append(lines, fmt.Sprintf("%s: not checked %v", k.ID.Name, gap))
		}
	}
	return lines
}
