package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/hack/generate/internal/upstream/upstreamtest"
)

func TestRunReadsEachStableTagAndKeepsOtherRows(t *testing.T) {
	clone, output := upstreamtest.New(t), filepath.Join(t.TempDir(), "releases.csv")
	if err := run(clone, output); err == nil {
		t.Error("a clone without tags gave a catalog")
	}

	release := func(tag, check, base string) {
		upstreamtest.Release(t, clone, tag, map[string]string{"cmd/flux/check.go": check, "manifests/bases/a/kustomization.yaml": base})
	}
	release("v0.10.0", "var kubernetesConstraints = []string{\n\">=1.19.0-0\",\n\">=1.18.4-0\",\n}", "- https://github.com/fluxcd/helm-controller/releases/download/v0.8.2/a.yaml")
	release("v0.9.0", `kubectlCheck(">=1.18.0-0"); kubernetesCheck(">=1.16.0-0")`, "- https://github.com/fluxcd/helm-controller/archive/v0.8.0.zip")
	release("v2.0.0-rc.1", "", "")
	previous := "release,kubernetes,source-controller\nv0.9.1,>=1.17.0-0,v0.9.5\nv0.10.0,>=1.0.0-0,v0.0.1\n"
	if err := os.WriteFile(output, []byte(previous), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := run(clone, output); err != nil {
		t.Fatal(err)
	}
	catalog, err := os.ReadFile(output)
	want := "v0.9.0,>=1.16.0-0,v0.8.0,,,,,,\nv0.9.1,>=1.17.0-0,,,,,,v0.9.5,\nv0.10.0,>=1.19.0-0 || >=1.18.4-0,v0.8.2,,,,,,\n"
	if err != nil || !strings.HasSuffix(string(catalog), want) {
		t.Errorf("got %s, %v", catalog, err)
	}
}
