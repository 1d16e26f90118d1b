package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

func TestMergedIsWhatGitWouldCommit(t *testing.T) {
	r := newRepository(t)
	const attributes = "crlf eol=crlf\nid ident\nwide text working-tree-encoding=UTF-16LE\nlarge filter=pointer\nraw -text\n"
	r.Commit("first", files{".gitattributes": attributes, ".gitignore": "*.log", "edited": "1", "removed": "x", "forced.log": "f"})
	r.Git("add", "--force", "forced.log")
	for key, value := range map[string]string{
		"core.autocrlf": "true", "core.safecrlf": "true", "core.splitIndex": "true", "filter.pointer.clean": "cat >/dev/null; echo pointer",
		"core.fsmonitor": "touch ran;", "core.hooksPath": ".git",
	} {
		r.Git("config", key, value)
	}
	must(t, os.WriteFile(filepath.Join(r.Dir, ".git/post-index-change"), []byte("#!/bin/sh\ntouch ran\n"), 0o700))
	r.Write(files{
		"edited": "2", "removed": "", "caf\xe9/untracked": "y", "ignored.log": "z",
		"windows": "a\r\nb\r\n", "crlf": "a\r\n", "raw": "a\r\n", "id": "$Id: 123 $", "wide": "a\x00b\x00", "large": "content",
	})
	equal(t, files{
		".gitattributes": attributes, ".gitignore": "*.log", "forced.log": "f", "edited": "2", "caf\xe9/untracked": "y",
		"windows": "a\nb\n", "crlf": "a\n", "raw": "a\r\n", "id": "$Id$", "wide": "ab", "large": "pointer\n",
	}, contents(open(t, r, nil).Merged(t.Context(), "")))
}

func TestMergedWithNoCommit(t *testing.T) {
	r := newRepository(t)
	r.Write(files{"a": "a"})
	t.Setenv("TMPDIR", r.Dir) // What Git writes there is no part of the change.
	equal(t, files{"a": "a"}, contents(open(t, r, nil).Merged(t.Context(), "")))
}

func TestMergedKeepsWhatASparseCheckoutHides(t *testing.T) {
	for _, index := range []string{"--sparse-index", "--no-sparse-index"} {
		r := newRepository(t)
		r.Commit("first", files{"apps/a": "a", "other/b": "b"})
		r.Git("sparse-checkout", "set", "--cone", index, "other")
		r.Write(files{"other/b": "2", "new/c": "c"})
		equal(t, files{"apps/a": "a", "other/b": "2", "new/c": "c"}, contents(open(t, r, nil).Merged(t.Context(), "HEAD")))
	}
}

func TestMergedFailsIfGitCannotStoreAFile(t *testing.T) {
	r := newRepository(t)
	r.Commit("first", files{"a": "1"})
	r.Write(files{"a": "2"})
	r.Git("config", "add.ignoreErrors", "true")
	c := open(t, r, nil)
	must(t, os.WriteFile(c.store.path("objects/"+r.Git("hash-object", "a")[:2]), nil, 0o600))
	if _, err := c.Merged(t.Context(), "HEAD"); err == nil {
		t.Error("there was no error")
	}
}

// diverged has a branch that edits a, and a main that has since added a claim and edited b.
func diverged(t *testing.T) (r *gitfixture.Repository, main string) {
	r = newRepository(t)
	r.Commit("root", nil)
	r.Commit("base", files{"a": "1", "b": "1"})
	r.Git("branch", "change")
	r.Commit("claim", files{"claim": "c"})
	main = r.Commit("edit", files{"b": "2"})
	r.Git("switch", "--quiet", "change")
	r.Commit("change", files{"a": "2"})
	return r, main
}

func TestMergedOntoACommitThatIsAhead(t *testing.T) {
	origin, main := diverged(t)
	for name, r := range map[string]*gitfixture.Repository{"whole": cloneOf(t, origin), "shallow": cloneOf(t, origin, "--depth=1")} {
		t.Run(name, func(t *testing.T) {
			r.Write(files{"new": "n"})
			c := open(t, r, loopback{})
			must(t, c.Obtain(t.Context(), main))
			equal(t, files{"a": "2", "b": "2", "claim": "c", "new": "n"}, contents(c.Merged(t.Context(), main)))
		})
	}
	cut := cloneOf(t, origin, "--depth=1", "--no-single-branch")
	if _, err := open(t, cut, nil).Merged(t.Context(), main); !errors.Is(err, ErrShallow) {
		t.Errorf("with no merge base and no fetching, got %v", err)
	}
}

func TestMergedNamesConflicts(t *testing.T) {
	r, main := diverged(t)
	r.Commit("rival", files{"b": "3", ".gitattributes": "* merge=union"})
	check := func(t *testing.T) {
		if _, err := open(t, r, nil).Merged(t.Context(), main); !errors.Is(err, ErrConflict) || !strings.Contains(err.Error(), " in b;") {
			t.Errorf("got %v", err)
		}
	}
	t.Run("before the merge", check)
	r.Commit("no driver", files{".gitattributes": ""})
	if _, err := in(r.Dir).run(t.Context(), "-c", "user.name=test", "-c", "user.email=test@example.com", "merge", main); !exitedWith(err, 1) {
		t.Fatalf("git merge gave %v", err)
	}
	t.Run("during the merge", check)
	r.Write(files{"b": "4"})
	r.Git("add", "b")
	equal(t, files{"a": "2", "b": "4", "claim": "c"}, contents(open(t, r, nil).Merged(t.Context(), main)))
}

func BenchmarkMerged(b *testing.B) {
	r, content := newRepository(b), files{}
	for i := range 50_000 {
		content[fmt.Sprintf("apps/%d/%d.yaml", i/100, i)] = fmt.Sprint(i % 500)
	}
	r.Git("config", "gc.auto", "0")
	head := r.Commit("first", content)
	// A clone is packed, and its index is younger than its files.
	r.Git("repack", "-adq")
	must(b, os.Chtimes(filepath.Join(r.Dir, ".git/index"), time.Time{}, time.Now().Add(time.Second)))
	r.Write(files{"apps/0/0.yaml": "edited"})
	for b.Loop() {
		c, err := Open(b.Context(), r.Dir, nil)
		must(b, err)
		_, before := c.Tree(b.Context(), head)
		_, after := c.Merged(b.Context(), head)
		must(b, errors.Join(before, after, c.Close()))
	}
}
