//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// shortWait is the --timeout for a fault that is already in view, and that only the deadline turns into a verdict.
const shortWait = "6s"

// report restates the JSON contract instead of importing it, so that a renamed field fails here.
type report struct {
	Verdict string `json:"verdict"`
	EndedBy string `json:"endedBy"`
	Flux    struct {
		Version     string `json:"version"`
		InstalledBy string `json:"installedBy"`
		Namespace   string `json:"namespace"`
	} `json:"flux"`
	Sync struct {
		AppliedRevision string `json:"appliedRevision"`
	} `json:"sync"`
	Controllers []struct {
		Name string `json:"name"`
	} `json:"controllers"`
	Causes   []cause `json:"causes"`
	Warnings []cause `json:"warnings"`
	Checks   []check `json:"checks"`
}

type check struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
}

type cause struct {
	Code         string   `json:"code"`
	Subjects     []string `json:"subjects"`
	Summary      string   `json:"summary"`
	Evidence     []string `json:"evidence"`
	Fix          string   `json:"fix"`
	Consequences []cause  `json:"consequences"`
}

func codes(causes []cause) []string {
	list := []string{}
	for _, c := range causes {
		list = append(list, c.Code)
	}
	return list
}

// A run is the plugin's process.
type run struct {
	t                   *testing.T
	cmd                 *exec.Cmd
	stdout              bytes.Buffer
	progress, recording string // files
}

// A result is what a script sees of a run.
type result struct {
	report
	t        *testing.T
	exitCode int
}

// verify runs the plugin on the install. Later flags override the defaults.
func (f *install) verify(args ...string) result {
	f.t.Helper()
	return f.startVerify(args...).wait()
}

func (f *install) startVerify(args ...string) *run {
	f.t.Helper()
	return f.start(nil, args)
}

func (f *install) startWait(args ...string) *run {
	f.t.Helper()
	return f.start([]string{"wait"}, args)
}

func (f *install) start(subcommand, args []string) *run {
	f.t.Helper()
	r := &run{t: f.t, progress: filepath.Join(f.t.TempDir(), "progress"), recording: recordingPath(f.t)}
	progress, err := os.Create(r.progress)
	if err != nil {
		f.t.Fatal(err)
	}
	defer progress.Close()

	defaults := []string{"--namespace", f.namespace, "--output", "json", "--timeout", patience.String(), "--record", r.recording}
	r.cmd = exec.CommandContext(f.t.Context(), pluginPath(), slices.Concat(subcommand, defaults, args)...)
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, progress
	if err := r.cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() {
		_ = r.cmd.Wait() // for a run that the test abandoned
		if f.t.Failed() {
			f.t.Logf("%s\n%s%s", r.cmd, r.progressSoFar(), &r.stdout)
		}
	})
	return r
}

// recordingPath numbers a test's runs from 1.
func recordingPath(t *testing.T) string {
	t.Helper()
	folder := os.Getenv("E2E_RECORDINGS")
	if folder == "" {
		folder = t.TempDir()
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		t.Fatal(err)
	}
	for n := 1; ; n++ {
		path := filepath.Join(folder, fmt.Sprintf("%s-%d.jsonl", strings.ReplaceAll(t.Name(), "/", "-"), n))
		if _, err := os.Stat(path); err != nil {
			return path
		}
	}
}

func (r *run) progressSoFar() string {
	text, _ := os.ReadFile(r.progress) // startVerify made it
	return string(text)
}

// waitForProgress proves that the run has looked at the cluster, and is still waiting.
func (r *run) waitForProgress(text string) {
	r.t.Helper()
	eventually(r.t, func() error {
		if !strings.Contains(r.progressSoFar(), text) {
			return fmt.Errorf("the progress does not mention %q", text)
		}
		return nil
	})
}

func (r *run) wait() result {
	r.t.Helper()
	_ = r.cmd.Wait() // the exit code is the answer
	live := result{t: r.t, exitCode: r.cmd.ProcessState.ExitCode(), report: parseReport(r.t, r.stdout.Bytes())}
	// Replaying waits for the test's end, so that nothing comes between a verdict and the test's own look.
	r.t.Cleanup(func() { r.checkReplay(live) })
	return live
}

func (r *run) checkReplay(live result) {
	cmd := exec.Command(pluginPath(), "replay", r.recording, "--output", "json")
	output, _ := cmd.Output() // the exit code is the answer
	replayed := parseReport(r.t, output)
	if cmd.ProcessState.ExitCode() != live.exitCode || !slices.Equal(codes(replayed.Causes), codes(live.Causes)) {
		r.t.Errorf("replay gave exit %d with %v; the live run gave exit %d with %v",
			cmd.ProcessState.ExitCode(), codes(replayed.Causes), live.exitCode, codes(live.Causes))
	}
}

func parseReport(t *testing.T, output []byte) report {
	t.Helper()
	var parsed report
	if err := json.Unmarshal(output, &parsed); err != nil {
		t.Fatalf("the output is no report: %v\n%s", err, output)
	}
	return parsed
}

// mustPass requires a pass with no warning.
func (r result) mustPass() {
	r.t.Helper()
	if r.exitCode != 0 || r.Verdict != "pass" || len(r.Causes) > 0 {
		r.t.Fatalf("got exit %d, verdict %q and causes %v; want a pass", r.exitCode, r.Verdict, codes(r.Causes))
	}
	var warnings []string
	if !onNode {
		// Elsewhere no install has a sync.
		warnings = []string{"NoSync"}
	}
	if got := codes(r.Warnings); !slices.Equal(got, warnings) {
		r.t.Errorf("got warnings %v, want %v", got, warnings)
	}
}

// mustFail requires a failure with a single cause, which has one of the given codes, and returns that cause.
func (r result) mustFail(oneOf ...string) cause {
	r.t.Helper()
	// On a busy machine a read may time out beside the fault, and the report is right to say so.
	causes := slices.DeleteFunc(slices.Clone(r.Causes), func(c cause) bool { return c.Code == "ReadFailed" })
	if r.exitCode != 1 || r.Verdict != "fail" || len(causes) != 1 || !slices.Contains(oneOf, causes[0].Code) {
		r.t.Fatalf("got exit %d, verdict %q and causes %v; want a failure with the one cause %s",
			r.exitCode, r.Verdict, codes(r.Causes), strings.Join(oneOf, " or "))
	}
	found := causes[0]
	if found.Summary == "" || found.Fix == "" {
		r.t.Errorf("%s lacks a summary or a next step", found.Code)
	}
	return found
}

// mustSettleOn is mustFail for a cause that ends the run before its deadline.
func (r result) mustSettleOn(code string) cause {
	r.t.Helper()
	found := r.mustFail(code)
	if r.EndedBy != "settled" {
		r.t.Errorf("%s: the run ended by %q, want settled", code, r.EndedBy)
	}
	return found
}

// mustBlame requires that a cause names exactly these controllers.
func (f *install) mustBlame(found cause, controllers ...string) {
	f.t.Helper()
	var want []string
	for _, controller := range slices.Sorted(slices.Values(controllers)) {
		want = append(want, f.subject(controller))
	}
	if diff := cmp.Diff(want, found.Subjects); diff != "" {
		f.t.Errorf("subjects of %s (-want +got):\n%s", found.Code, diff)
	}
}
