package manifest

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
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
	want := snapshot.Manifests{
		Version:     "v2.8.8",
		Controllers: []snapshot.ManifestController{{Profile: "helm-controller", Deployment: "helm-controller", Image: "ghcr.io/fluxcd/helm-controller:v1.5.5"}},
		APIs:        snapshot.APIs{"helmreleases.helm.toolkit.fluxcd.io": {"v2"}},
	}
	for name, content := range map[string]string{
		"plain":             plain,
		"byte-order mark":   "\ufeff" + plain,
		"joined with marks": "\ufeff" + crd + "---\n\ufeff" + deployment,
		"CR":                strings.ReplaceAll(plain, "\n", "\r"),
		"CRLF":              crlf,
		"PowerShell":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"UTF-16 big endian": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)),
		"empty documents":   "---\n# a comment\n---\n\n---\n" + plain + "---\n# the end\n",
		"an object twice":   plain + "---\n" + deployment,
		"JSON stream":       asJSON(crd) + "\n" + asJSON(deployment),
		"List":              `{"apiVersion":"v1","kind":"List","items":[` + asJSON(crd) + "," + asJSON(deployment) + "]}",
	} {
		file, err := Read(strings.NewReader(content))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, file.Manifests); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadSaysWhyItRefuses(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"no Flux controller among its 0": strings.NewReader(""),
		"no Flux controller among its 1": strings.NewReader(crd),
		"after its first 1 objects":      strings.NewReader(deployment + "---\nkind: [\n"),
		"spec.replicas":                  strings.NewReader(deployment + `  replicas: "1"`),
		"not text":                       strings.NewReader("\x1f\x8b\x08\x00"),
		"larger than 64 MiB":             endless{},
	} {
		if _, err := Read(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, content := range []string{"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "resources: [gotk-components.yaml]\n"} {
		if _, err := Read(strings.NewReader(content)); !errors.Is(err, ErrKustomization) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestDrift(t *testing.T) {
	file, err := Read(strings.NewReader(plain))
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		from, to string
		want     []string
	}{
		{"port: healthz}", "port: healthz, scheme: HTTP}, periodSeconds: 10", nil},
		{"ghcr.io", "mirror.example", nil},
		{"--log-level=info", "--log-level=info, --concurrent=9, --x", []string{"manager.args"}},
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
