package manifest

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: helm-controller
  labels: {app.kubernetes.io/version: v2.8.8}
spec:
  template:
    spec:
      containers:
      - name: manager
        image: ghcr.io/fluxcd/helm-controller:v1.5.5
        args: [--log-level=info]
        livenessProbe: {httpGet: {path: /healthz, port: healthz}}
`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: helmreleases.helm.toolkit.fluxcd.io}
spec:
  versions: [{name: v2, served: true}, {name: v2beta1, served: false}]
`
	plain = crd + "---\n" + deployment
)

func readFlux(r io.Reader) (*File, error) {
	objects, err := Read(r)
	if err != nil {
		return nil, err
	}
	return Flux(objects, profile.Embedded())
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	must := func(s string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	asJSON := func(document string) string {
		converted, err := yaml.YAMLToJSON([]byte(document))
		return must(string(converted), err)
	}
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	want := expect.Manifests{
		Version:     "v2.8.8",
		Controllers: []expect.ManifestController{{Profile: "helm-controller", Deployment: "helm-controller", Image: "ghcr.io/fluxcd/helm-controller:v1.5.5", Flags: map[string]string{"log-level": ""}}},
		APIs:        model.APIs{"helmreleases.helm.toolkit.fluxcd.io": {"v2"}},
	}
	for name, content := range map[string]string{
		"plain":             plain,
		"byte-order mark":   "\ufeff" + plain,
		"joined with marks": "\ufeff" + crd + "---\n\ufeff" + deployment,
		"joined at a mark":  crd + "\ufeff---\n" + deployment,
		"CR":                strings.ReplaceAll(plain, "\n", "\r"),
		"CRLF":              crlf,
		"PowerShell":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16 big endian": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)),
		"empty documents":   "---\n# a comment\n---\n\n---\n" + plain + "---\n# the end\n",
		"an object twice":   plain + "---\n" + deployment,
		"aliases":           plain + "spare: &a [x]\nagain: *a\n",
		"JSON with & and *": `{"apiVersion":"v1","kind":"ConfigMap","data":{"a":"\/ &b *b"}}` + asJSON(crd) + asJSON(deployment),
		"JSON stream":       asJSON(crd) + "\n" + asJSON(deployment),
		"List":              `{"apiVersion":"v1","kind":"List","items":[` + asJSON(crd) + "," + asJSON(deployment) + "]}",
	} {
		file, err := readFlux(strings.NewReader(content))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, file.Manifests); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

var aliasBomb = "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]\n"

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadSaysWhyItRefuses(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"no objects":                strings.NewReader(""),
		"none of the 1 objects":     strings.NewReader(crd),
		"after its first 1 objects": strings.NewReader(deployment + "---\nkind: [\n"),
		"spec.replicas":             strings.NewReader(deployment + `  replicas: "1"`),
		"control characters":        strings.NewReader("\x1f\x8b\x08\x00"),
		"is a kustomization":        strings.NewReader("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"),
		"aliases expand":            strings.NewReader(aliasBomb),
		"more than 8 MiB":           strings.NewReader("a: &a [*a]"),
		"document has more than":    strings.NewReader("a: [" + strings.Repeat("0,", 250_000) + "]"),
		"more than 1000000 values":  strings.NewReader(strings.Repeat("---\na: b\n", 1_000_000)),
		"larger than 64 MiB":        endless{},
	} {
		if _, err := readFlux(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnErrorDoesNotQuoteTheDocument(t *testing.T) {
	if _, err := Read(strings.NewReader("data: {a: hunter2}")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAFluxInstanceGivesItsPatchesToTheirTargets(t *testing.T) {
	file, err := readFlux(strings.NewReader(`
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux}
spec:
  distribution: {version: 2.8.x}
  components: [source-controller, helm-controller]
  cluster: {multitenant: true}
  kustomize:
    patches:
    - target: {kind: Deployment, name: (kustomize|helm)-controller}
      patch: '[{op: add, path: /spec/template/spec/containers/0/args/-, value: --feature-gates=A=true}]'
    - target: {labelSelector: app.kubernetes.io/part-of=flux}
      patch: '[{op: add, path: /spec/template/spec/containers/0/args/-, value: --concurrent=9}]'
    - patch: '{kind: Deployment, metadata: {name: source-controller}, spec: {template: {spec: {containers: [{name: manager, args: [--old]}]}}}}'
`))
	if err != nil {
		t.Fatal(err)
	}
	want := []expect.ManifestController{
		{Profile: "source-controller", Deployment: "source-controller", Flags: map[string]string{"concurrent": "9", "old": "true"}},
		{Profile: "helm-controller", Deployment: "helm-controller", Flags: map[string]string{"concurrent": "9", "default-service-account": "default", "feature-gates": "A=true", "no-cross-namespace-refs": "true"}},
	}
	if diff := cmp.Diff(want, file.Controllers); diff != "" || file.Version != "2.8.x" {
		t.Errorf("version %q: %s", file.Version, diff)
	}
}

func TestDrift(t *testing.T) {
	file, err := readFlux(strings.NewReader(plain))
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		from, to string
		want     []string
	}{
		{"port: healthz}", "port: healthz, scheme: HTTP}, periodSeconds: 10", nil},
		{"ghcr.io", "mirror.example", nil},
		{"--log-level=info", "--log-level=info, --concurrent=9, --token, -hunter2", []string{"manager.args (added --concurrent)", "manager.args (added --token)"}},
		{"--log-level=info", "--log-level=debug", []string{"manager.args (changed --log-level)"}},
		{"--log-level=info", "", []string{"manager.args (removed --log-level)"}},
		{"--log-level=info", "--log-level, info", nil},
		{"/healthz", "/livez", []string{"manager.livenessProbe"}},
	} {
		var live appsv1.Deployment
		if err := yaml.Unmarshal([]byte(strings.Replace(deployment, tc.from, tc.to, 1)), &live); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tc.want, file.Drift(&live)); diff != "" {
			t.Errorf("%s: %s", tc.to, diff)
		}
	}
}
