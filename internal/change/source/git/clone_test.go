package git

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

var absent = strings.Repeat("a", 40)

func TestOpen(t *testing.T) {
	r := newRepository(t)
	r.Commit("first", files{"sub/folder/a": "a"})
	for folder, want := range map[string]string{".": ".", "sub/folder": "sub/folder"} {
		c, err := Open(t.Context(), filepath.Join(r.Dir, folder), nil)
		must(t, err)
		equal(t, [2]string{r.Git("rev-parse", "--show-toplevel"), want}, [2]string{c.Root(), c.Prefix()})
		must(t, c.Close())
	}
	for _, folder := range []string{t.TempDir(), filepath.Join(r.Dir, "absent")} {
		if _, err := Open(t.Context(), folder, nil); !errors.Is(err, ErrNotClone) {
			t.Errorf("%s gave %v", folder, err)
		}
	}
	t.Setenv("TMPDIR", filepath.Join(r.Dir, "absent"))
	if _, err := Open(t.Context(), r.Dir, nil); err == nil || errors.Is(err, ErrNotClone) {
		t.Errorf("no temporary folder gave %v", err)
	}
}

func TestKindsOfClone(t *testing.T) {
	origin := newRepository(t)
	origin.Commit("first", files{"a": "a"})
	linked := *origin
	linked.Dir = filepath.Join(t.TempDir(), "linked")
	origin.Git("worktree", "add", "--quiet", "--detach", linked.Dir)
	sha256 := *origin
	sha256.Dir = t.TempDir()
	sha256.Git("init", "--quiet", "--object-format=sha256")
	sha256.Commit("first", files{"a": "a"})
	for name, r := range map[string]*gitfixture.Repository{"bare": cloneOf(t, origin, "--bare"), "linked": &linked, "sha256": &sha256} {
		t.Run(name, func(t *testing.T) {
			c := open(t, r, nil)
			equal(t, files{"a": "a"}, contents(c.Tree(t.Context(), "HEAD")))
			equal(t, files{"a": "a"}, contents(c.Merged(t.Context(), "HEAD")))
		})
	}
}

func TestResolve(t *testing.T) {
	r := newRepository(t)
	first, second := r.Commit("first", nil), r.Commit("second", nil)
	r.Git("tag", "--annotate", "--message", "v1", "v1", first)
	r.Git("branch", "abcdef0")
	c := open(t, r, nil)
	for revision, want := range map[string]string{
		"HEAD": second, "HEAD~1": first, "v1": first, first[:8]: first, ":/first": first,
		"HEAD~2": "", "absent": "", "--all": "", "": "", "^HEAD": "", "HEAD~1..HEAD": "", "HEAD^{tree}": "",
	} {
		if got, err := c.Resolve(t.Context(), revision); got != want || errors.Is(err, ErrUnknownRevision) != (want == "") {
			t.Errorf("%q gave %q, %v", revision, got, err)
		}
	}
	for hash, want := range map[string]bool{first: true, first[:8]: true, absent: false, "HEAD": false, "abcdef0": false} {
		if got := c.Has(t.Context(), hash); got != want {
			t.Errorf("Has(%s) = %v", hash, got)
		}
	}
}

func TestTree(t *testing.T) {
	r := newRepository(t)
	committed := files{".gitattributes": "* filter=spy\nkept export-ignore\n", "kept": "k", "a b/new\nline": "1", "caf\xe9/a": "2"}
	r.Write(committed)
	must(t, os.Symlink("kept", filepath.Join(r.Dir, "link")))
	r.Git("add", "--all")
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+absent+",module")
	r.Git("commit", "--message", "first")
	r.Git("config", "filter.spy.smudge", "echo smudged")
	c := open(t, r, nil)
	tree, err := c.Tree(t.Context(), "HEAD")
	must(t, err)
	committed["module"] = "module: it is a submodule"
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { equal(t, committed, contents(tree, nil)) })
	}
	readers.Wait()
	for name, want := range map[string]string{"module": absent, "kept": r.Git("rev-parse", "HEAD:kept")} {
		e, _ := tree.Stat(name)
		equal(t, want, e.Digest)
	}
	if again, _ := c.Tree(t.Context(), r.Git("rev-parse", "HEAD")); again != tree {
		t.Error("the same commit gave another tree")
	}
	must(t, c.Close())
	if _, err := tree.ReadFile("kept"); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a read after Close gave %v", err)
	}
}

func TestTreeRefuses(t *testing.T) {
	r := newRepository(t)
	deep := r.Commit("deep", files{strings.Repeat("d/", source.MaxDepth+1) + "a": "a"})
	commitOf := func(levels int, names ...string) string {
		id := r.Git("hash-object", "-t", "tree", "-w", os.DevNull)
		for range levels {
			git := in(r.Dir)
			for _, name := range names {
				git.stdin += fmt.Sprintf("040000 tree %s\t%s\n", id, name)
			}
			var err error
			id, err = git.run(t.Context(), "mktree")
			must(t, err)
		}
		return r.Git("commit-tree", "-m", "made", id)
	}
	commits := map[string]string{deep: "nested deeper", commitOf(1, ".."): "unsafe name", commitOf(12, "a", "b", "c", "d", "e", "f", "g", "h"): "limit of 200000 files", absent: "lacks"}
	c := open(t, r, nil)
	for commit, want := range commits {
		if _, err := c.Tree(t.Context(), commit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("wanted %q, and got %v", want, err)
		}
	}
}

func TestPartialClone(t *testing.T) {
	for _, filter := range []string{"blob:none", "tree:0"} {
		t.Run(filter, func(t *testing.T) {
			origin := newRepository(t)
			first := origin.Commit("first", files{"apps/a": "1\n\n\n\n1\n", "b": "b"})
			origin.Commit("second", files{"apps/a": "2\n\n\n\n1\n"})
			r := cloneOf(t, origin, "--filter="+filter)
			r.Write(files{"apps/a": "2\n\n\n\n3\n"})
			third := origin.Commit("third", files{"apps/a": "4\n\n\n\n1\n"})

			tree, err := open(t, r, nil).Tree(t.Context(), first)
			if err == nil {
				_, err = tree.ReadFile("apps/a")
			}
			if !errors.Is(err, ErrIncomplete) || !errors.Is(err, source.ErrFetchDisabled) {
				t.Errorf("with no fetching, got %v", err)
			}
			c := open(t, r, loopback{})
			equal(t, files{"apps/a": "1\n\n\n\n1\n", "b": "b"}, contents(c.Tree(t.Context(), first)))
			must(t, c.Obtain(t.Context(), third))
			equal(t, files{"apps/a": "4\n\n\n\n3\n", "b": "b"}, contents(c.Merged(t.Context(), third)))
		})
	}
}

func TestObtain(t *testing.T) {
	origin := newRepository(t)
	first, _, _ := origin.Commit("first", files{"a": "1"}), origin.Commit("second", nil), origin.Commit("third", files{"a": "3"})
	r := cloneOf(t, origin, "--depth=1")
	if err := open(t, r, nil).Obtain(t.Context(), first); !errors.Is(err, ErrShallow) || !strings.Contains(err.Error(), "fetch-depth: 0") {
		t.Errorf("with no fetching, got %v", err)
	}
	for _, hash := range []string{absent, "--all"} {
		if err := open(t, r, loopback{}).Obtain(t.Context(), hash); !errors.Is(err, ErrUnknownRevision) {
			t.Errorf("%s gave %v", hash, err)
		}
	}
	for _, tc := range []struct{ protocol, hash string }{{"2", first}, {"2", first[:10]}, {"0", first}} {
		r := cloneOf(t, origin, "--depth=1", "--config=protocol.version="+tc.protocol)
		c := open(t, r, loopback{})
		must(t, c.Obtain(t.Context(), tc.hash))
		equal(t, files{"a": "1"}, contents(c.Tree(t.Context(), tc.hash)))
	}
}

func TestObtainUsesTheLoginOfTheClone(t *testing.T) {
	origin := newRepository(t)
	origin.Commit("first", nil)
	r := cloneOf(t, origin)
	later := origin.Commit("later", nil)
	s := serve(t, origin, func(w http.ResponseWriter, request *http.Request) bool {
		refused := strings.Join(request.Header.Values("Authorization"), ",") != "bearer token"
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
	r.Git("remote", "set-url", "origin", s.url)
	t.Run("none", func(t *testing.T) {
		if err := open(t, r, loopback{}).Obtain(t.Context(), later); err == nil || errors.Is(err, ErrUnknownRevision) {
			t.Errorf("got %v", err)
		}
	})
	// This is where actions/checkout leaves it.
	r.Write(files{".git/login": "[http]\nextraheader = Authorization: bearer token\n"})
	r.Git("config", "includeIf.gitdir:"+r.Git("rev-parse", "--absolute-git-dir")+".path", "login")
	must(t, open(t, r, loopback{}).Obtain(t.Context(), later))
}

func TestRemoteURLs(t *testing.T) {
	r := newRepository(t)
	r.Git("remote", "add", "origin", "https://token@example.com/org/fleet")
	r.Git("remote", "add", "fork", "short:fleet")
	r.Git("config", "url.ssh://git@example.com/me/.insteadOf", "short:")
	got, err := open(t, r, nil).RemoteURLs(t.Context())
	must(t, err)
	equal(t, []string{"https://example.com/org/fleet", "short:fleet", "ssh://git@example.com/me/fleet"}, got)
}
