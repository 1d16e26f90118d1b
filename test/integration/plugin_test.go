package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	// patience bounds whatever must happen sooner or later, even on a busy machine.
	patience = 2 * time.Minute
	// briefly is the deadline of a run that a fault of the link keeps from passing.
	briefly = "--timeout=1s"
	// raceOptions spare each run the second that the race detector sleeps at exit.
	raceOptions = "GORACE=atexit_sleep_ms=0"
)

var patiently = []string{"--timeout=" + patience.String()}

// plugin runs the program under test as one user would, in an empty home folder.
type plugin struct {
	t             *testing.T
	link          *link.Link
	program, home string
	env           []string
	// flags go to every verification.
	flags []string
	stdin []byte
	runs  int
}

func newPlugin(t *testing.T) *plugin {
	program, err := buildPlugin()
	must(t, err)
	// With no kubeconfig, client-go falls back on this variable, and then on localhost:8080.
	fallback := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the plugin fell back on a default server for %s", r.URL)
	}))
	t.Cleanup(fallback.Close)
	home := t.TempDir()
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "KUBERNETES_MASTER=" + fallback.URL, raceOptions}
	return &plugin{t: t, program: program, home: home, env: env}
}

func (p *plugin) useConfig(config *rest.Config) {
	p.useContexts(map[string]*rest.Config{"test": config})
}

func (p *plugin) useContexts(configs map[string]*rest.Config) {
	must(p.t, clientcmd.WriteToFile(link.Kubeconfig(configs), filepath.Join(p.home, ".kube", "config")))
}

// writeFile puts a file in the home folder, and returns its path.
func (p *plugin) writeFile(name string, content []byte) string {
	path := filepath.Join(p.home, name)
	must(p.t, os.WriteFile(path, content, 0o600))
	return path
}

// verify waits for a pass or a settled cause. Later flags override the defaults.
func (p *plugin) verify(args ...string) verdict {
	p.t.Helper()
	return p.startVerify(slices.Concat(patiently, args)...).verdict()
}

// verifyUntil is for a cause that settles late or never. It interrupts the run
// once the cause shows, so that no deadline has to guess how long a reading takes.
func (p *plugin) verifyUntil(code string, args ...string) verdict {
	p.t.Helper()
	running := p.startVerify(slices.Concat([]string{"--fail-fast=false"}, args)...)
	running.interruptAt(code)
	return running.verdict()
}

// failsWith is verifyUntil for a failure that must be the one root cause.
func (p *plugin) failsWith(code string, args ...string) cause {
	p.t.Helper()
	return p.verifyUntil(code, args...).expectFailing(code)
}

// startVerify is for a test that acts while the plugin waits. Each of its steps has its own patience.
func (p *plugin) startVerify(args ...string) *process {
	p.t.Helper()
	p.runs++
	recording := filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%s-%d.recording", filepath.Base(p.home), p.runs))
	running := p.start(slices.Concat([]string{"--output=json", "--record=" + recording, "--timeout=1h"}, p.flags, args)...)
	running.recording = recording
	return running
}

func (p *plugin) preflight(args ...string) verdict {
	p.t.Helper()
	return p.startPreflight(args...).verdict()
}

func (p *plugin) startPreflight(args ...string) *process {
	p.t.Helper()
	return p.start(slices.Concat([]string{"preflight", "--output=json"}, patiently, p.flags, args)...)
}

// runWithFlags is verify for other outputs than JSON.
func (p *plugin) runWithFlags(args ...string) outcome {
	p.t.Helper()
	return p.startWithFlags(args...).wait()
}

func (p *plugin) startWithFlags(args ...string) *process {
	p.t.Helper()
	return p.start(slices.Concat(patiently, p.flags, args)...)
}

// run passes args and nothing else.
func (p *plugin) run(args ...string) outcome {
	p.t.Helper()
	return p.start(args...).wait()
}

func (p *plugin) start(args ...string) *process {
	p.t.Helper()
	running := &process{plugin: p, cmd: exec.CommandContext(p.t.Context(), p.program, args...), exited: make(chan struct{})}
	running.cmd.Dir, running.cmd.Env = p.home, p.env
	running.cmd.Stdin, running.cmd.Stdout, running.cmd.Stderr = bytes.NewReader(p.stdin), &running.stdout, &running.stderr
	must(p.t, running.cmd.Start())
	go func() {
		_ = running.cmd.Wait() // the exit code is read from ProcessState
		close(running.exited)
	}()
	p.t.Cleanup(func() {
		<-running.exited
		// The exit code would miss a race in a run that fails or is killed.
		if strings.Contains(running.stderr.String(), "WARNING: DATA RACE") {
			p.t.Error("the plugin has a data race")
		}
		if p.t.Failed() {
			p.t.Logf("%v: %v\nstdout:\n%s\nstderr:\n%s", args, running.cmd.ProcessState, &running.stdout, &running.stderr)
		}
	})
	return running
}
