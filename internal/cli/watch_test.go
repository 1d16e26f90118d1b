package cli

import (
	"os"
	"strings"
	"testing"
)

func TestWatchRefusesBadInputAtOnce(t *testing.T) {
	useForbiddingClusters(t, "east")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("notes.txt", []byte("not a baseline"), 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"--state=absent/state.json":    "cannot write",
		"--state=notes.txt":            "is not JSON",
		"--state=":                     "--state is empty",
		"-o junit":                     "text, json",
		"--all-contexts":               "one cluster",
		"--timeout=0":                  "above zero",
		"--skip=sync":                  "sync",
		"--events-addr=http://events/": "only with --notify",
		"--notify --events-addr=a:80":  "not a URL",
		"--metrics-addr=nonsense":      "cannot serve metrics",
	} {
		if code, _, stderr := run(strings.Fields("flux-verify watch --context=east " + args)...); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d: %s", args, code, stderr)
		}
	}
}
