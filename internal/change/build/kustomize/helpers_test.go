package kustomize

import (
	"fmt"
	"os"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

const root = "app/kustomization.yaml"

var pool = sandbox.NewPool()

func TestMain(m *testing.M) {
	code := m.Run()
	pool.Close()
	os.Exit(code)
}

// files has the content of each.
type files map[string]string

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

func secret(rest string) string { return object("v1", "Secret", "s", rest) }

func decode(t testing.TB, manifests string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := ssautils.ReadObjects(strings.NewReader(manifests))
	must(t, err)
	return objects
}

// inputFor is for a Kustomization of the folder "app", with some more fields in its spec.
func inputFor(t testing.TB, content files, fields ...string) Input {
	t.Helper()
	k := &kustomizev1.Kustomization{Spec: kustomizev1.KustomizationSpec{Path: "./app"}}
	k.Name, k.Namespace = "app", "ns"
	must(t, yaml.UnmarshalStrict([]byte(strings.Join(fields, "\n")), &k.Spec))
	tree, err := source.TreeOf(content)
	must(t, err)
	return Input{Kustomization: k, Definition: &build.Object{File: "layer.yaml"}, Tree: tree, Strict: true}
}

func mustBuild(t testing.TB, in Input) *build.Result {
	t.Helper()
	result, err := NewBuilder(pool).Build(t.Context(), in)
	must(t, err)
	return result
}

// summarize has a line for each object, fault and gap, or one for an error.
func summarize(result *build.Result, err error) (lines []string) {
	if err != nil {
		return []string{"error " + err.Error()}
	}
	for _, object := range result.Objects {
		line := fmt.Sprintf("%s/%s in %s", object.Ref.Kind, object.Ref.Name, object.File)
		if len(object.Unknown) > 0 {
			line += fmt.Sprint(" unknown", object.Unknown)
		}
		lines = append(lines, line)
	}
	for _, fault := range result.Faults {
		lines = append(lines, fmt.Sprintf("%s %v", fault.Reason, fault))
	}
	for _, gap := range result.Gaps {
		lines = append(lines, fmt.Sprintf("gap %v", gap))
	}
	return lines
}

// want checks that each line of a build's summary starts as it should.
func want(t *testing.T, in Input, starts ...string) {
	t.Helper()
	got := summarize(NewBuilder(pool).Build(t.Context(), in))
	for i := range min(len(got), len(starts)) {
		if strings.HasPrefix(got[i], starts[i]) && strings.Contains(got[i], " unknown[") == strings.Contains(starts[i], " unknown[") {
			got[i] = starts[i]
		}
	}
	equal(t, starts, got)
}
