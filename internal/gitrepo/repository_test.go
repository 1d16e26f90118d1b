package gitrepo

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fixture is a clone that a test may change.
type fixture struct {
	*Repository
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	f := fixture{&Repository{root: t.TempDir()}, t}
	f.git("init")
	return f
}

func (f fixture) git(args ...string) string {
	f.t.Helper()
	out, err := run(f.t.Context(), f.root, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	must(f.t, err)
	return out
}

func (f fixture) write(files map[string]string) {
	f.t.Helper()
	for name, content := range files {
		must(f.t, (&Tree{dir: f.root}).write(name, strings.NewReader(content), int64(len(content))))
	}
}

func (f fixture) commit(message string) string {
	f.git("add", "--all")
	f.git("commit", "--allow-empty", "--message", message)
	return f.git("rev-parse", "HEAD")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFind(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{"apps/a.yaml": "a"})
	found, err := Find(t.Context(), filepath.Join(f.root, "apps"))
	must(t, err)
	if _, err := os.Stat(filepath.Join(found.Root(), ".git")); err != nil {
		t.Errorf("%s is not the root: %v", found.Root(), err)
	}
	for _, folder := range []string{t.TempDir(), filepath.Join(f.root, "absent")} {
		if _, err := Find(t.Context(), folder); !errors.Is(err, ErrNotClone) {
			t.Errorf("%s gave %v", folder, err)
		}
	}
}

func TestResolve(t *testing.T) {
	f := newFixture(t)
	first, second := f.commit("first"), f.commit("second")
	f.git("tag", "--annotate", "--message", "v1", "v1", first)
	f.git("branch", "abcdef0")
	for revision, want := range map[string]string{
		"HEAD": second, "HEAD~1": first, "v1": first, first[:8]: first, ":/first": first,
		"HEAD~2": "", "absent": "", "--all": "", "": "", "^HEAD": "", "HEAD~1..HEAD": "", "HEAD^{tree}": "",
	} {
		if got, err := f.Resolve(t.Context(), revision); got != want || errors.Is(err, ErrUnknownRevision) != (want == "") {
			t.Errorf("%q gave %q, %v", revision, got, err)
		}
	}
	for hash, want := range map[string]bool{first: true, strings.Repeat("a", 40): false, "HEAD": false, "abcdef0": false} {
		if got := f.Has(t.Context(), hash); got != want {
			t.Errorf("Has(%s) = %v", hash, got)
		}
	}
}

func TestShallowClone(t *testing.T) {
	f := newFixture(t)
	first, _, last := f.commit("first"), f.commit("second"), f.commit("last")
	f.write(map[string]string{".git/shallow": last + "\n"})
	if _, err := f.Resolve(t.Context(), "HEAD~1"); !errors.Is(err, ErrShallow) {
		t.Errorf("Resolve gave %v", err)
	}
	if _, err := f.IgnoreTrailers(t.Context(), first, "HEAD"); !errors.Is(err, ErrShallow) {
		t.Errorf("IgnoreTrailers gave %v", err)
	}
}

func TestIgnoreTrailers(t *testing.T) {
	f := newFixture(t)
	base := f.commit("Base\n\nFluxverify-Ignore: Old/a/b")
	first := f.commit("First\n\nFluxverify-Ignore: A/a/a\nSigned-off-by: test\nfluxverify-ignore:  B/b/b")
	f.commit("Fluxverify-Ignore: Subject/a/b\n\nNo trailer.")
	last := f.commit("Last\n\nFluxverify-Ignore: C/c")
	got, err := f.IgnoreTrailers(t.Context(), base, "HEAD")
	if diff := cmp.Diff([]Trailer{{first, "A/a/a"}, {first, "B/b/b"}, {last, "C/c"}}, got); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRemoteURLs(t *testing.T) {
	f := newFixture(t)
	if urls, err := f.RemoteURLs(t.Context()); len(urls) > 0 || err != nil {
		t.Errorf("no remotes gave %v, %v", urls, err)
	}
	f.git("remote", "add", "origin", "https://token@example.com/org/fleet")
	f.git("remote", "add", "fork", "short:fleet")
	f.git("config", "url.ssh://git@example.com/me/.insteadOf", "short:")
	got, err := f.RemoteURLs(t.Context())
	if diff := cmp.Diff([]string{"https://example.com/org/fleet", "short:fleet", "ssh://git@example.com/me/fleet"}, got); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
