package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGenerateReadsEachStableTag(t *testing.T) {
	clone := t.TempDir()
	run := func(args ...string) {
		t.Helper()
		if _, err := git(clone, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...); err != nil {
			t.Fatal(err)
		}
	}
	release := func(tag, check, base string) {
		for name, content := range map[string]string{"cmd/flux/check.go": check, "manifests/bases/a/kustomization.yaml": base} {
			path := filepath.Join(clone, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		run("add", ".")
		run("commit", "--allow-empty", "-m", tag)
		run("tag", tag)
	}
	run("init")
	if _, err := generate(clone); err == nil {
		t.Error("a clone without tags gave a catalog")
	}

	release("v0.10.0", "var kubernetesConstraints = []string{\n\">=1.19.0-0\",\n\">=1.18.4-0\",\n}", "- https://github.com/fluxcd/helm-controller/releases/download/v0.8.2/a.yaml")
	release("v0.9.0", `kubectlCheck(">=1.18.0-0"); kubernetesCheck(">=1.16.0-0")`, "- https://github.com/fluxcd/helm-controller/archive/v0.8.0.zip")
	release("v2.0.0-rc.1", "", "")
	catalog, err := generate(clone)
	if want := "v0.9.0,>=1.16.0-0,v0.8.0,,,,,,\nv0.10.0,>=1.19.0-0 || >=1.18.4-0,v0.8.2,,,,,,\n"; err != nil || !strings.HasSuffix(string(catalog), want) {
		t.Errorf("got %s, %v", catalog, err)
	}
}
