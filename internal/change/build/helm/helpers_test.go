package helm

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

type files = map[string]string

func newChart(t testing.TB, content files) *source.Chart {
	t.Helper()
	all := files{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
	maps.Copy(all, content)
	tree, err := source.TreeOf(all)
	if err != nil {
		t.Fatal(err)
	}
	return &source.Chart{Name: "app", Digest: tree.Digest("."), Files: tree}
}

// newInput returns the release apps/web with a spec. Each ${NAME} of variables is unknown.
func newInput(t testing.TB, chart files, spec string, variables ...string) Input {
	t.Helper()
	text := "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: apps}, spec: {" + spec + "}}"
	release := &helmv2.HelmRelease{}
	if err := yaml.UnmarshalStrict([]byte(text), release); err != nil {
		t.Fatal(err)
	}
	return Input{
		Release: release, Definition: newObject(t, text, variables...), Chart: newChart(t, chart),
		KubeVersion: "v1.34.1", APIVersions: []string{"v1", "apps/v1"},
	}
}

func newObject(t testing.TB, text string, variables ...string) *build.Object {
	t.Helper()
	manifest := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &manifest.Object); err != nil {
		t.Fatal(err)
	}
	return &build.Object{
		Ref: build.RefOf(manifest), Manifest: manifest, File: "web.yaml", UnknownVariables: variables,
		Unknown: field.Find(manifest.Object, func(s string) bool { return strings.HasPrefix(s, "ENC[") || len(build.VariablesIn(s, variables)) > 0 }),
	}
}

func inApps(kind, name string) model.Ref { return model.Ref{Kind: kind, Namespace: "apps", Name: name} }

// configMap returns the template of a ConfigMap with some lines of data.
func configMap(name string, data ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + strings.Join(data, "\n  ") + "\n"
}

// inProcess returns a Builder that serves its own requests, and those requests.
func inProcess() (*Builder, *[]request) {
	var mutex sync.Mutex
	var requests []request
	w := newWorker()
	return &Builder{now: time.Now().UTC(), run: func(_ context.Context, r request) (reply, error) {
		mutex.Lock()
		defer mutex.Unlock()
		requests = append(requests, r)
		return w.serve(r)
	}}, &requests
}

func mustBuild(t testing.TB, in Input) *build.Result {
	t.Helper()
	builder, _ := inProcess()
	result, err := builder.Build(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary has a line for each object, fault and gap.
func summary(result *build.Result) string {
	var lines []string
	for _, o := range result.Objects {
		line := o.Ref.String()
		for name, set := range map[string]bool{" hook": o.Hook, " crd": o.FromCRDs} {
			if set {
				line += name
			}
		}
		if len(o.Unknown) > 0 {
			line += fmt.Sprint(" unknown", sorted(o.Unknown))
		}
		if len(o.Random) > 0 {
			line += fmt.Sprint(" random", sorted(o.Random))
		}
		lines = append(lines, line)
	}
	for _, fault := range result.Faults {
		lines = append(lines, fmt.Sprintf("%s: %s", fault.Reason, fault.Message))
	}
	for _, gap := range result.Gaps {
		lines = append(lines, "gap: "+gap.Message)
	}
	if !result.Complete && len(result.Faults) == 0 {
		lines = append(lines, "incomplete")
	}
	return strings.Join(lines, "\n")
}

func sorted(paths []field.Path) (texts []string) {
	for _, path := range paths {
		texts = append(texts, path.String())
	}
	slices.Sort(texts)
	return texts
}

// expect compares a summary with lines, in which … stands for any text.
func expect(t *testing.T, result *build.Result, want ...string) {
	t.Helper()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(strings.Join(want, "\n")), "…", ".*") + "$"
	if got := summary(result); !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("got\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

// fieldOf returns a field of the object of a name, as text.
func fieldOf(t *testing.T, result *build.Result, name string, keys ...string) string {
	t.Helper()
	i := slices.IndexFunc(result.Objects, func(o *build.Object) bool { return o.Ref.Name == name })
	if i < 0 {
		t.Fatalf("no object is named %s in\n%s", name, summary(result))
	}
	value, _ := field.NewPath(keys...).Get(result.Objects[i].Manifest.Object)
	return fmt.Sprint(value)
}
