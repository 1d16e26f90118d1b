package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// expectSameOnReplay judges the run's recording where there is no kubeconfig.
func expectSameOnReplay(t *testing.T, live verdict) {
	t.Helper()
	replayed := newPlugin(t).run("replay", live.recording, "--output=json").verdict()

	if live.EndedBy != verify.EndedByInterrupt {
		replayed.expectExit(live.exitCode)
	}
	expectEqual(t, "the replayed report", replayed.Report, live.Report, cmpopts.IgnoreFields(verify.Report{}, "DurationSeconds"))
}

func TestReplayKeepsTheExpectations(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)

	expectSameOnReplay(t, c.verify("--expect-version=v2.8.8").expectPass())

	mismatch := c.verifyUntil("VersionMismatch", "--expect-version=v2.9.4")
	mismatch.expectFailing("VersionMismatch")
	expectSameOnReplay(t, mismatch)
}

func TestReplayRefusesWhatIsNoRecording(t *testing.T) {
	t.Parallel()
	p := newPlugin(t)
	for name, content := range map[string]string{"empty": "", "prose": "Dear reader", "object": `{"kind": "Pod"}`} {
		p.run("replay", p.writeFile(name, []byte(content))).expectUsageError(name)
	}
	p.run("replay", "absent").expectUsageError("absent")
}

func TestNoCredentialOrEscapeSequenceGetsOut(t *testing.T) {
	t.Parallel()
	const (
		password = "hunter2hunter2"
		url      = "https://deploy:" + password + "@git.example.com/fleet.git"
		escapes  = "\x1b]0;title\x07\x1b[2J\u009b31m"
	)
	c := healthyCluster(t)
	helm := c.flux.Workload(flux.Helm)
	helm.Deployment.Annotations = map[string]string{"example.com/password": password}
	helm.Container().Env = append(helm.Container().Env,
		corev1.EnvVar{Name: "DATABASE_PASSWORD", Value: password}, corev1.EnvVar{Name: "HTTPS_PROXY", Value: url})
	helm.Container().Args = append(helm.Container().Args, "--events-addr="+url, "--api-token="+password)
	helm.CrashLoop(node.Crash{ExitCode: 1, Reason: "Error"}, escapes+"panic: cannot reach "+url+" with Authorization: Bearer "+password+"\n")
	c.flux.Sync.SetURL(url)
	c.flux.Sync.FailFetch("GitOperationFailed", escapes+"unable to clone '"+url+"': authentication required")

	v := c.verifyUntil("CrashLooping")
	recording, err := os.ReadFile(v.recording)
	must(t, err)
	outputs := map[string]string{"json": v.stdout + v.stderr, "recording": string(recording)}
	for _, format := range []string{"text", "yaml", "junit"} {
		o := c.startWithFlags("--fail-fast=false", "--output="+format).interruptAt("CrashLooping").wait()
		outputs[format] = o.stdout + o.stderr
	}

	for name, output := range outputs {
		expectMentions(t, name, output, "authentication required", "panic: cannot reach")
		for _, unwanted := range []string{password, c.link.Config().BearerToken, "\x1b", "\x07", "\u009b", `\u001b`, `\e`} {
			if strings.Contains(output, unwanted) {
				t.Errorf("the %s has %q", name, unwanted)
			}
		}
	}
}

func TestHugeLogIsCapped(t *testing.T) {
	t.Parallel()
	const megabyte = 1 << 20
	c := healthyCluster(t)
	c.flux.Workload(flux.Helm).CrashLoop(node.Crash{ExitCode: 1, Reason: "Error"}, "panic: "+strings.Repeat("very ", 4*megabyte))

	v := c.verifyUntil("CrashLooping")

	v.expectFailing("CrashLooping")
	recording, err := os.Stat(v.recording)
	must(t, err)
	if len(v.stdout) > megabyte/16 || recording.Size() > megabyte {
		t.Errorf("a log of 20 MB gave a report of %d bytes and a recording of %d", len(v.stdout), recording.Size())
	}
}
