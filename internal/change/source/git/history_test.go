package git

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
)

func TestContains(t *testing.T) {
	origin := newRepository(t)
	earlier, expected := origin.Commit("earlier", nil), origin.Commit("expected", nil)
	whole, shallow := cloneOf(t, origin), cloneOf(t, origin, "--depth=1")
	origin.Commit("between", nil)
	later := origin.Commit("later", nil)
	yes, no, unknown := [2]bool{true, true}, [2]bool{false, true}, [2]bool{}
	for name, tc := range map[string]struct {
		clone *Clone
		want  map[string][2]bool
	}{
		"offline": {open(t, whole, nil), map[string][2]bool{earlier: no, expected: yes, later: unknown, "--all": unknown}},
		"whole":   {open(t, whole, loopback{}), map[string][2]bool{earlier: no, later: yes}},
		"shallow": {open(t, shallow, loopback{}), map[string][2]bool{earlier: no, later: yes}},
	} {
		for commit, want := range tc.want {
			if contains, known := tc.clone.Contains(t.Context(), commit, expected); [2]bool{contains, known} != want {
				t.Errorf("%s: %s gave %v, %v", name, commit, contains, known)
			}
		}
	}
}

func TestContainsDoesNotKeepAsking(t *testing.T) {
	origin := newRepository(t)
	first := origin.Commit("first", nil)
	r, s := cloneOf(t, origin), serve(t, origin, nil)
	r.Git("remote", "set-url", "origin", s.url)
	c := open(t, r, loopback{})
	ask := func() int32 {
		before := s.requests.Load()
		if _, known := c.Contains(t.Context(), absent, first); known {
			t.Error("a commit that nobody has is known")
		}
		return s.requests.Load() - before
	}
	age := func(by time.Duration) {
		for question, last := range c.store.upstreams[0].answers {
			c.store.upstreams[0].answers[question] = answer{time.Now().Add(-by), last.err}
		}
	}
	ask()
	age(-time.Hour)
	equal(t, 0, ask())
	if age(askAgainAfter); ask() == 0 {
		t.Error("the remote was never asked again")
	}
}

func TestTrailers(t *testing.T) {
	origin := newRepository(t)
	base := origin.Commit("Base\n\nFluxverify-Ignore: Old/a/b", nil)
	first := origin.Commit("First\n\nFluxverify-Ignore: A/a/a\nSigned-off-by: test\nfluxverify-ignore:  B/b/b", nil)
	origin.Commit("Fluxverify-Ignore: Subject/a/b\n\nNo trailer.", nil)
	last := origin.Commit("Last\n\nFluxverify-Ignore: C/c", nil)
	shallow := cloneOf(t, origin, "--depth=1")
	obtained := open(t, shallow, loopback{})
	must(t, obtained.Obtain(t.Context(), base))
	for since, c := range map[string]*Clone{base[:12]: open(t, origin, nil), base: obtained, "HEAD~3": open(t, shallow, loopback{})} {
		got, err := c.Trailers(t.Context(), since, "HEAD")
		must(t, err)
		equal(t, []Trailer{{first, "A/a/a"}, {first, "B/b/b"}, {last, "C/c"}}, got)
	}
	cut := cloneOf(t, origin, "--depth=1")
	cut.Git("fetch", "--depth=1", "origin", base)
	for _, since := range []string{base, "HEAD~1"} {
		if _, err := open(t, cut, nil).Trailers(t.Context(), since, "HEAD"); !errors.Is(err, ErrShallow) {
			t.Errorf("%s gave %v", since, err)
		}
	}
}

func TestUndone(t *testing.T) {
	origin := newRepository(t)
	origin.Commit("Good", gitfixture.Files{"a*.yaml": "one"})
	bad := origin.Commit("Bad", gitfixture.Files{"a*.yaml": "two"})
	other := origin.Commit("Other", gitfixture.Files{"ab.yaml": "one"})
	revert := origin.Commit("Revert", gitfixture.Files{"a*.yaml": "one"})
	onward := origin.Commit("Onward", gitfixture.Files{"a*.yaml": "three"})
	c := open(t, origin, nil)
	equal(t, strings.TrimSpace(origin.Git("show", "--no-patch", "--format=%ct", bad)), fmt.Sprint(c.Undone(t.Context(), other, revert).Unix()))
	for _, commits := range [][2]string{{revert, onward}, {other, onward}, {bad, other}, {onward, onward}} {
		equal(t, time.Time{}, c.Undone(t.Context(), commits[0], commits[1]))
	}
}
