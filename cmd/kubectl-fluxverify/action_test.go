//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// release publishes v1.2.3 in a new folder. Its plugin lists its arguments, and runs the test binary.
func release(t *testing.T, checksum func(archive []byte) [sha256.Size]byte) string {
	releases := t.TempDir()
	folder, archive := filepath.Join(releases, "v1.2.3"), "kubectl-fluxverify_1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"
	must(t, os.Mkdir(folder, 0o755))
	plugin := fmt.Sprintf("#!/bin/sh\nprintf '<%%s>' \"$@\"\n%s=1 exec '%s' \"$@\"\n", asPlugin, os.Args[0])
	must(t, os.WriteFile(filepath.Join(folder, "kubectl-fluxverify"), []byte(plugin), 0o755))
	must(t, exec.Command("tar", "-C", folder, "-czf", filepath.Join(folder, archive), "kubectl-fluxverify").Run())
	line := fmt.Appendf(nil, "%x  %s\n", checksum([]byte(contentOf(filepath.Join(folder, archive)))), archive)
	must(t, os.WriteFile(filepath.Join(folder, "flux-verify_1.2.3_checksums.txt"), line, 0o644))
	return "file://" + releases
}

func scriptOfStep(t *testing.T, step int) string {
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	must(t, yaml.Unmarshal([]byte(contentOf("../../action.yml")), &action))
	script := action.Runs.Steps[step].Run
	if strings.Contains(script, "${{") {
		t.Fatalf("an input is interpolated into %s", script)
	}
	return script
}

// stub returns a PATH on which a shell script comes before the program of its name.
func stub(t *testing.T, program, script string) string {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, program), []byte("#!/bin/sh\n"+script), 0o755))
	return "PATH=" + folder + string(os.PathListSeparator) + os.Getenv("PATH")
}

func TestAction(t *testing.T) {
	script := scriptOfStep(t, 0)
	good, altered := release(t, sha256.Sum256), release(t, func([]byte) [sha256.Size]byte { return sha256.Sum256(nil) })

	// go build -C FOLDER -o FILE PACKAGE
	path := stub(t, "go", `test -f "$3/$6/main.go" && cp '`+strings.TrimPrefix(good, "file://")+`/v1.2.3/kubectl-fluxverify' "$5"`)

	const recordings = "../../testdata/recordings/"
	for _, tc := range []struct {
		name, releases, version, args string
		code                          int
		output, summary               string
	}{
		{"a pass", good, "v1.2.3", "replay " + recordings + "healthy.jsonl", 0, "PASS", "## ✔ PASS"},
		{"a fail", good, "1.2.3", "replay\n" + recordings + "bad-flag.jsonl\n", 1, "FAIL", "### ✗ BadArgument"},
		{"arguments stay text", good, "v1.2.3", "replay '$(echo a) b' * ;c", 64, "<replay><$(echo a) b><*><;c><--output>", ""},
		{"continued lines", good, "v1.2.3", "replay \\\r\n  " + recordings + "healthy.jsonl \\", 0, "healthy.jsonl><--output>", "## ✔ PASS"},
		{"a continued line that YAML folded", good, "v1.2.3", `replay \ a`, 64, "<replay><a><--output>", ""},
		{"escapes and comments", good, "v1.2.3", "replay a\\ b \"c\\\"\\d\" # it's e\n'f\\' g#h", 64, `<replay><a b><c"\d><f\><g#h><--output>`, ""},
		{"flags that take no value", good, "v1.2.3", "--managed --reconcile --absent", 64, "<--managed><--reconcile><--absent><--output>", ""},
		{"an empty expression before a flag", good, "v1.2.3", "--expect-revision  --managed", 64, "--expect-revision in the args input has no value", ""},
		{"an empty expression at the end", good, "v1.2.3", "preflight --to ", 64, "--to in the args input has no value", ""},
		{"an empty expression in quotes", good, "v1.2.3", `--expect-revision ""`, 64, "argument 2 in the args input has an empty value", ""},
		{"an empty expression after =", good, "v1.2.3", "--expect-revision=", 64, "argument 1 in the args input has an empty value", ""},
		{"another format", good, "v1.2.3", "replay a -ojson", 64, "cannot have -ojson", ""},
		{"another file", good, "v1.2.3", "replay a --output-file=b", 64, "cannot have --output-file", ""},
		{"an unmatched quote", good, "v1.2.3", "replay 'a", 64, "unmatched quote", ""},
		{"an altered archive", altered, "v1.2.3", "version", 64, "does not match its checksum", ""},
		{"an absent release", good, "v9.9.9", "version", 64, "cannot download", ""},
		{"no release", "", "source", "replay " + recordings + "healthy.jsonl", 0, "PASS", "## ✔ PASS"},
		{"a branch", good, "main", "version", 64, "set the version input", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			temp := t.TempDir()
			step := exec.Command("bash", "-c", script)
			step.Env = []string{
				path, "GITHUB_ACTION_PATH=../..", "RUNNER_TEMP=" + temp,
				"GITHUB_STEP_SUMMARY=" + temp + "/summary", "GITHUB_OUTPUT=" + temp + "/outputs",
				"INPUT_RELEASES_URL=" + tc.releases, "INPUT_VERSION=" + tc.version, "INPUT_ARGS=" + tc.args,
			}
			output, err := step.CombinedOutput()
			if step.ProcessState.ExitCode() != tc.code || !strings.Contains(string(output), tc.output) {
				t.Errorf("%v: %s", err, output)
			}
			if summary := contentOf(temp + "/summary"); !strings.Contains(summary, tc.summary) {
				t.Errorf("the summary is %q", summary)
			}
			if outputs := contentOf(temp + "/outputs"); !strings.HasPrefix(outputs, fmt.Sprintf("exit-code=%d\n", tc.code)) {
				t.Errorf("the outputs are %q", outputs)
			}
		})
	}
}

// ghStub lists the comments in $COMMENTS, and prints what it is asked to write.
const ghStub = `case "$1 $2" in
  "pr view") [ "$3 $5" = "7 org/fleet" ] && [ -n "$GH_TOKEN" ] && printf %s "$COMMENTS" ;;
  "api --silent") [ "$GH_TOKEN" = writes ] && echo "$4 $5" && cat "${7#body=@}" ;;
  *) exit 1 ;;
esac`

func TestTheActionKeepsItsOwnCommentUpToDate(t *testing.T) {
	const marker = "<!-- fluxverify: prod -->"
	comment := func(id int, own bool, body string) string {
		return fmt.Sprintf("%t\thttps://example.com/org/a-fleet/pull/7#issuecomment-%d\t%s\n", own, id, body)
	}
	others := comment(1, true, "Another workflow's") + comment(2, true, "<!-- fluxverify: prod-eu -->") +
		comment(3, false, marker) + comment(4, true, "It quotes "+marker)
	ours := comment(5, true, marker+`\nold`) + others
	report := filepath.Join(t.TempDir(), "report.md")
	must(t, os.WriteFile(report, []byte("new\n"), 0o600))

	for name, tc := range map[string]struct{ name, token, comments, report, want string }{
		"the first run":        {"prod", "writes", others, report, "POST repos/org/fleet/issues/7/comments\n" + marker + "\nnew\n"},
		"a later run":          {"prod", "writes", ours, report, "PATCH repos/org/fleet/issues/comments/5\n" + marker + "\nnew\n"},
		"a run with no report": {"prod", "writes", ours, "", "PATCH repos/org/fleet/issues/comments/5\n" + marker + "\n## ? INCONCLUSIVE"},
		"a fork":               {"prod", "reads", others, report, "::warning::fluxverify: cannot write"},
		"a list that fails":    {"prod", "", others, report, "::warning::fluxverify: cannot read"},
		"a bad name":           {`a"`, "writes", ours, report, "::warning::fluxverify: the comment input"},
	} {
		step := exec.Command("bash", "-c", scriptOfStep(t, 1))
		step.Env = []string{
			stub(t, "gh", ghStub), "GITHUB_ACTION_PATH=../..", "RUNNER_TEMP=" + t.TempDir(), "GITHUB_REPOSITORY=org/fleet", "NUMBER=7",
			"INPUT_COMMENT=" + tc.name, "GH_TOKEN=" + tc.token, "COMMENTS=" + tc.comments, "REPORT=" + tc.report,
		}
		if output, err := step.Output(); err != nil || !strings.HasPrefix(string(output), tc.want) {
			t.Errorf("%s: %v: %s", name, err, output)
		}
	}
}
