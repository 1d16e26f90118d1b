// Package gitfixture makes small Git repositories for tests and benchmarks.
package gitfixture

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// T is the part of a test that a Repository needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Files maps names to content. A file with no content is removed.
type Files = map[string]string

// Repository is a clone with no remote.
type Repository struct {
	t   T
	Dir string
}

// New makes an empty repository in a folder that exists.
func New(t T, dir string) *Repository {
	r := &Repository{t, dir}
	r.Git("init", "--quiet", "--template=")
	return r
}

// Git runs git with none of the user's settings, and returns its output.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	git := exec.Command("git", slices.Concat([]string{"-C", r.Dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args)...)
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := git.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Write changes the working tree.
func (r *Repository) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, filepath.FromSlash(name))
		err := os.MkdirAll(filepath.Dir(path), 0o750)
		if err == nil && content == "" {
			err = os.RemoveAll(path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			r.t.Fatalf("%v", err)
		}
	}
}

// Commit writes files, commits the whole working tree, and returns the commit's hash.
func (r *Repository) Commit(message string, files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}
