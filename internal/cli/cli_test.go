package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/golden"
)

//go:generate go test . -update

const testdata = "../../testdata"

func run(args ...string) (code int, stdout, stderr string) {
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	code = Main(args, streams)
	return code, out.String(), errOut.String()
}

// Most recordings are of format version 1, so this also proves that it still opens.
func TestReplayOfEachRecording(t *testing.T) {
	recordings, err := filepath.Glob(testdata + "/recordings/*.jsonl")
	if err != nil || len(recordings) == 0 {
		t.Fatalf("found no recordings: %v", err)
	}
	for _, path := range recordings {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := run("kubectl-fluxverify", "replay", path)
			if passed := code == exitPass; passed != strings.HasPrefix(name, "healthy") {
				t.Errorf("exit code %d: %s", code, stderr)
			}
			golden.Compare(t, testdata+"/golden/"+name+".txt", fmt.Sprintf("%sexit code %d\n", stdout, code))
		})
	}
}

func TestReplayInEachFormat(t *testing.T) {
	for format, extension := range map[string]string{"json": "json", "yaml": "yaml", "junit": "xml", "markdown": "md"} {
		_, stdout, _ := run("kubectl-fluxverify", "replay", testdata+"/recordings/bad-flag.jsonl", "-o", format)
		golden.Compare(t, testdata+"/golden/bad-flag."+extension, stdout)
		_, stdout, _ = run("kubectl-fluxverify", "replay", testdata+"/recordings/pull-request.jsonl", "-o", format)
		golden.Compare(t, testdata+"/golden/pull-request."+extension, stdout)
	}
}

func TestOnlyMarkdownLeavesOutAnAppsLog(t *testing.T) {
	for format, want := range map[string]bool{"text": true, "json": true, "markdown": false} {
		_, stdout, _ := run("kubectl-fluxverify", "replay", testdata+"/recordings/resource-set-app-crashes.jsonl", "-o", format)
		if !strings.Contains(stdout, "CrashLooping") || strings.Contains(stdout, "can't open 'inf'") != want {
			t.Errorf("%s:\n%s", format, stdout)
		}
	}
}

func TestHelp(t *testing.T) {
	t.Setenv("FLUX_SYSTEM_NAMESPACE", "")
	_, stdout, _ := run("/usr/local/bin/flux-verify.exe", "--help")
	golden.Compare(t, testdata+"/golden/help.txt", stdout)
}

func TestHelpGroupsTheFlagsAndKeepsKubectlsBehindOneLine(t *testing.T) {
	for _, command := range []string{"", "preflight", "baseline", "wait", "watch"} {
		_, help, _ := run(strings.Fields("flux-verify " + command + " --help")...)
		if strings.Contains(help, "\n"+string(groupNone)+":") || strings.Contains(help, "--token") || !strings.Contains(help, `"flux verify options"`) {
			t.Errorf("%s", help)
		}
	}
	if code, options, _ := run("flux-verify", "options"); code != exitPass || !strings.Contains(options, "--token") || strings.Contains(options, "--contexts") {
		t.Errorf("exit code %d: %s", code, options)
	}
}

func TestACommandThatNeedsNoClusterOffersNoFlagForOne(t *testing.T) {
	for _, command := range []string{"replay", "explain", "version", "options"} {
		if _, help, _ := run("flux-verify", command, "--help"); strings.Contains(help, "--verbose") || strings.Contains(help, "--context") {
			t.Errorf("%s", help)
		}
	}
}

func TestAFlagMayComeBeforeItsCommand(t *testing.T) {
	useForbiddingClusters(t, "east")
	if code, _, stderr := run("flux-verify", "--verbose", "--context", "east", "preflight", "--to=v2.9.4"); code != exitInconclusive || !strings.Contains(stderr, "GET /version") {
		t.Errorf("exit code %d: %s", code, stderr)
	}
}

func TestAnOutputCannotOverwriteTheKubeconfig(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	for _, flag := range []string{"--record", "--output-file"} {
		if code, _, stderr := run("kubectl-fluxverify", "--kubeconfig", kubeconfig, flag, kubeconfig); code != exitUsage || !strings.Contains(stderr, "overwrite") {
			t.Errorf("%s: exit code %d: %s", flag, code, stderr)
		}
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { panic("a bug") }

func TestAPanicIsNoVerdict(t *testing.T) {
	streams, _, _, errOut := genericiooptions.NewTestIOStreams()
	streams.Out = brokenWriter{}
	if code := Main([]string{"kubectl-fluxverify", "version"}, streams); code != exitBug || !strings.Contains(errOut.String(), "a bug") {
		t.Errorf("exit code %d: %s", code, errOut)
	}
}

func TestBadInputSaysWhatToType(t *testing.T) {
	useForbiddingClusters(t, "east")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("kustomization.yaml", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"preflihgt":                      "did you mean preflight?",
		"explain ProbeBlocked":           "did you mean ProbesBlocked?",
		"explain leases":                 "did you mean lease?",
		"--contexts=eats":                "did you mean east?",
		"--contexts=east --all-contexts": "cannot be combined",
		"--version v2.9.4":               `unknown command "v2.9.4"`,
		"preflight --to=v2.9.4 -f .":     "run: flux verify preflight --to v2.9.4 -k .",
		"-k absent":                      "stat absent: no such file",
		"-f a.yaml -k .":                 "cannot be combined",
		"-f a.yaml --filename=":          "--filename is empty",
		"-f absent.yaml -f b.yaml":       "absent.yaml",
		"replay ##vso[a]":                "open # #vso[a]",
	} {
		if code, _, stderr := run(strings.Fields("flux-verify " + args)...); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d: %s", args, code, stderr)
		}
	}
}

func TestVersionIsAlsoAFlag(t *testing.T) {
	_, want, _ := run("kubectl-fluxverify", "version")
	if code, got, _ := run("kubectl-fluxverify", "--version"); code != exitPass || got != want {
		t.Errorf("exit code %d: got %q, want %q", code, got, want)
	}
}
