package gitrepo

import (
	"strings"
	"testing"
)

func TestContains(t *testing.T) {
	setup := &Clone{folder: t.TempDir()}
	git := func(args ...string) string {
		out, err := setup.git(t.Context(), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	commit := func(message string) string {
		git("commit", "--allow-empty", "-m", message)
		return "main@sha1:" + git("rev-parse", "HEAD")
	}
	if _, err := Open(t.Context(), setup.folder, "0123456"); err == nil || !strings.Contains(err.Error(), "not a git repository") {
		t.Errorf("a plain folder gave %v", err)
	}
	git("init")
	earlier, expected, later := commit("earlier"), commit("expected"), commit("later")
	if _, err := Open(t.Context(), setup.folder, "0123456"); err == nil || !strings.Contains(err.Error(), "has no commit") {
		t.Errorf("an unknown commit gave %v", err)
	}

	clone, err := Open(t.Context(), setup.folder, expected)
	if err != nil {
		t.Fatal(err)
	}
	for applied, want := range map[string][2]bool{
		earlier: {false, true}, expected: {true, true}, later: {true, true},
		"main@sha1:" + strings.Repeat("a", 40): {false, false}, "--all": {false, false},
	} {
		if contains, known := clone.Contains(t.Context(), applied); [2]bool{contains, known} != want {
			t.Errorf("%s: contains %v, known %v", applied, contains, known)
		}
	}
}
