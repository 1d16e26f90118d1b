// Package upstreamtest builds clones for the generators' tests.
package upstreamtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/hack/generate/internal/upstream"
)

// New returns an empty repository.
func New(t *testing.T) upstream.Clone {
	t.Helper()
	clone := upstream.Clone(t.TempDir())
	git(t, clone, "init")
	return clone
}

// Release writes files over those of the last release, and tags the result.
func Release(t *testing.T, clone upstream.Clone, tag string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(string(clone), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	git(t, clone, "add", ".")
	git(t, clone, "commit", "--allow-empty", "-m", tag)
	git(t, clone, "tag", tag)
}

func git(t *testing.T, clone upstream.Clone, args ...string) {
	t.Helper()
	if _, err := clone.Git(append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...); err != nil {
		t.Fatal(err)
	}
}
