package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/joshdk/go-junit"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

func TestTextIsTheDefault(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, scaledToZero)

	o := c.runWithFlags().expectExit(exitFail)

	expectMentions(t, "the report", o.stdout, "v2.8.8", "ScaledToZero", flux.Helm, "FAIL")
	if strings.Contains(o.stdout+o.stderr, "\x1b") {
		t.Error("output that goes to no terminal has an escape sequence")
	}
}

// readJUnit reads a report as a CI system would.
func readJUnit(t *testing.T, o outcome) junit.Suite {
	t.Helper()
	suites, err := junit.Ingest([]byte(o.stdout))
	must(t, err)
	if len(suites) != 1 {
		t.Fatalf("the report has %d suites, want 1", len(suites))
	}
	return suites[0]
}

func TestJUnitReport(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	passed := readJUnit(t, c.runWithFlags("--output=junit", "--skip=probes").expectExit(exitPass)).Totals
	if passed.Passed == 0 || passed.Skipped == 0 || passed.Failed+passed.Error > 0 {
		t.Errorf("a pass with one check skipped has the totals %+v", passed)
	}

	unread := c.with(t, link.Rule{Match: c.readsOf("leases"), Fault: link.Forbid})
	inconclusive := readJUnit(t, unread.runWithFlags("--output=junit").expectExit(exitInconclusive)).Totals
	if inconclusive.Error == 0 || inconclusive.Failed > 0 {
		t.Errorf("an inconclusive run has the totals %+v", inconclusive)
	}

	const message = `dry-run failed: <nil> & "]]>" are no ports`
	c.flux.Sync.FailApply("ReconciliationFailed", message)
	tests := readJUnit(t, c.startWithFlags("--output=junit").interruptAt("SyncFailed").wait()).Tests
	failed := slices.DeleteFunc(tests, func(test junit.Test) bool { return test.Status != junit.StatusFailed })
	if len(failed) == 0 {
		t.Fatal("no test failed")
	}
	for _, test := range failed {
		expectMentions(t, "the failure of "+test.Name, test.Error.Error(), message)
	}
}

func TestOutputFile(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	dir := t.TempDir()
	path := filepath.Join(dir, "report.json")
	must(t, os.WriteFile(path, []byte(strings.Repeat("an older and longer report\n", 10000)), 0o600))

	o := c.runWithFlags("--output=json", "--output-file", path).expectExit(exitPass)

	expectMentions(t, "standard output", o.stdout, "PASS")
	written, err := os.ReadFile(path)
	must(t, err)
	expectEqual(t, "verdict", decode[verify.Report](t, string(written)).Verdict, "pass")
	files, err := os.ReadDir(dir)
	must(t, err)
	expectEqual(t, "files in the folder", len(files), 1)
}

func TestKilledRunLeavesTheOutputFileAlone(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, leaderless)
	path := c.writeFile("report.json", []byte("the last report"))
	running := c.startVerify("--output-file", path)
	running.awaitProgress(leaderless.code)

	must(t, running.cmd.Process.Kill())
	running.wait()

	content, err := os.ReadFile(path)
	must(t, err)
	expectEqual(t, "the file", string(content), "the last report")
}

func TestUnwritableFilesAreRefusedBeforeTheWait(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	c.runWithFlags("--output-file=absent/report.txt").expectUsageError("absent")
	c.runWithFlags("--record=absent/recording").expectUsageError("absent")

	expectEqual(t, "requests", len(c.link.Requests(link.All)), 0)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	p := newPlugin(t)
	p.useContexts(map[string]*rest.Config{"production": deadServer(t), "staging": deadServer(t)})

	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		expectMentions(t, "the script for "+shell, p.run("completion", shell).expectExit(exitPass).stdout, "__complete", "fluxverify")
	}
	for typed, offered := range map[string][]string{
		"":            {"preflight", "replay", "explain", "rbac"},
		"--context ":  {"production", "staging"},
		"--contexts ": {"production", "staging"},
		"--skip ":     {"lease", "probes"},
		"--output ":   {"text", "json", "yaml", "junit"},
		"--addons ":   {flux.LoadBalancerController},
		"explain ":    {"ProbesBlocked", "lease"},
	} {
		o := p.run(append([]string{"__complete"}, strings.Split(typed, " ")...)...).expectExit(exitPass)
		expectMentions(t, "the completion of "+typed, o.stdout, offered...)
	}
}

func TestHelpUsesTheNameItWasCalledBy(t *testing.T) {
	t.Parallel()
	p := newPlugin(t)
	expectMentions(t, "the help", p.run("--help").expectExit(exitPass).stdout, "kubectl fluxverify")

	alias := filepath.Join(p.home, "flux-verify")
	must(t, os.Symlink(p.program, alias))
	p.program = alias
	help := p.run("--help").expectExit(exitPass).stdout

	expectMentions(t, "the help", help, "flux verify")
	if strings.Contains(help, "kubectl fluxverify") {
		t.Error("the help of flux-verify speaks of kubectl fluxverify")
	}
}
