package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func TestCopiesLeaveTheCloneAlone(t *testing.T) {
	f := newFixture(t)
	const attributes = "* filter=spy\nkept export-ignore\n"
	committed := map[string]string{".gitattributes": attributes, ".gitignore": "*.log", "kept": "", "a b/edited": "1", "removed": "x"}
	f.write(committed)
	must(t, os.Symlink("../kept", filepath.Join(f.root, "a b/link")))
	must(t, os.Symlink(os.DevNull, filepath.Join(f.root, "link out of the tree")))
	f.commit("first")
	f.write(map[string]string{"a b/edited": "2", "new/untracked": "y", "ignored.log": "z"})
	must(t, os.Remove(filepath.Join(f.root, "removed")))
	for _, setting := range []string{"filter.spy.clean", "filter.spy.smudge", "core.fsmonitor"} {
		f.git("config", setting, "touch "+filepath.Join(f.root, "ran")+"; cat")
	}
	before := contents(t, f.root)

	commit, err := f.CopyCommit(t.Context(), "HEAD")
	must(t, err)
	if diff := cmp.Diff(committed, contents(t, commit.Dir())); diff != "" {
		t.Errorf("the commit:\n%s", diff)
	}
	working, err := f.CopyWorkingTree(t.Context())
	must(t, err)
	want := map[string]string{".gitattributes": attributes, ".gitignore": "*.log", "kept": "", "a b/edited": "2", "new/untracked": "y"}
	if diff := cmp.Diff(want, contents(t, working.Dir())); diff != "" {
		t.Errorf("the working tree:\n%s", diff)
	}
	must(t, errors.Join(commit.Close(), working.Close()))
	if diff := cmp.Diff(before, contents(t, f.root)); diff != "" {
		t.Errorf("the clone changed:\n%s", diff)
	}
}

func TestCopiesRefuse(t *testing.T) {
	for name, tc := range map[string]struct {
		prepare func(fixture)
		want    error
	}{
		"deep folders": {func(f fixture) { f.write(map[string]string{strings.Repeat("d/", maxDepth+1) + "a": ""}) }, ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tc.prepare(f)
			f.commit("first")
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)
			if _, err := f.CopyCommit(t.Context(), "HEAD"); !errors.Is(err, tc.want) {
				t.Errorf("the commit gave %v", err)
			}
			if _, err := f.CopyWorkingTree(t.Context()); !errors.Is(err, tc.want) {
				t.Errorf("the working tree gave %v", err)
			}
			if left, _ := os.ReadDir(scratch); len(left) > 0 {
				t.Errorf("%v was left behind", left)
			}
		})
	}
}

func TestIncompleteClone(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{"apps/a": "a"})
	f.commit("first")
	f.git("sparse-checkout", "set", "other")
	if _, err := f.CopyWorkingTree(t.Context()); !errors.Is(err, ErrIncomplete) {
		t.Errorf("a sparse checkout gave %v", err)
	}
	hash := f.git("rev-parse", "HEAD:apps/a")
	must(t, os.Remove(filepath.Join(f.root, ".git/objects", hash[:2], hash[2:])))
	if _, err := f.CopyCommit(t.Context(), "HEAD"); !errors.Is(err, ErrIncomplete) {
		t.Errorf("a missing blob gave %v", err)
	}
}

func TestBudget(t *testing.T) {
	for name, err := range map[string]error{
		"files": (&budget{files: maxFiles}).admit("a", 0),
		"bytes": (&budget{bytes: maxBytes}).admit("a", 1),
		"name":  new(budget).admit("../a", 0),
	} {
		if err == nil {
			t.Errorf("the limit on %s was not kept", name)
		}
	}
}
