package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	// patience bounds whatever must happen sooner or later, even on a busy machine.
	patience        = 2 * time.Minute
	patientRequests = "--request-timeout=20s"
	// once judges the present state. A cause that never settles needs it.
	once = "--timeout=0"
	// briefly is the deadline of a run that a fault of the link keeps from passing.
	briefly = "--timeout=1s"
)

var patiently = []string{"--timeout=" + patience.String(), patientRequests}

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
	return &plugin{t: t, program: program, home: home, env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "KUBERNETES_MASTER=" + fallback.URL}}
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

// verify waits for a verdict. Later flags override the defaults.
func (p *plugin) verify(args ...string) verdict {
	p.t.Helper()
	return p.unstarved(func() *process { return p.startVerify(slices.Concat(patiently, args)...) }).verdict()
}

// startVerify is for a test that acts while the plugin waits. Each of its steps has its own patience.
func (p *plugin) startVerify(args ...string) *process {
	p.t.Helper()
	p.runs++
	recording := filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%s-%d.recording", filepath.Base(p.home), p.runs))
	running := p.start(slices.Concat([]string{"--output=json", "--record=" + recording, "--timeout=1h", patientRequests}, p.flags, args)...)
	running.recording = recording
	return running
}

func (p *plugin) preflight(args ...string) verdict {
	p.t.Helper()
	args = slices.Concat([]string{"preflight", "--output=json", patientRequests}, p.flags, args)
	return p.unstarved(func() *process { return p.start(args...) }).verdict()
}

// runWithFlags is verify for other outputs than JSON.
func (p *plugin) runWithFlags(args ...string) outcome {
	p.t.Helper()
	return p.unstarved(func() *process { return p.start(slices.Concat(patiently, p.flags, args)...) }).wait()
}

// starvation is how a report says that a request or a Lease's renewal came too late.
var starvation = regexp.MustCompile(`ClusterUnreachable|ReadFailed|ProbeUnreachable|LeaseUnconfirmed|(in \S+|cluster-wide): failed`)

// unstarved repeats a run that a busy machine kept from seeing the cluster. The
// last look has only seconds, and to say so is the right answer, but not the one
// under test. A run that is meant to lack answers has no link, or ends briefly.
func (p *plugin) unstarved(start func() *process) *process {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; {
		running := start()
		starved := starvation.MatchString(running.wait().stdout)
		meant := p.link == nil || slices.Contains(running.cmd.Args, briefly)
		if !starved || meant || time.Now().After(deadline) {
			return running
		}
		p.t.Log("repeating a run that got no answer in time")
	}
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
		if p.t.Failed() {
			p.t.Logf("%v: %v\nstdout:\n%s\nstderr:\n%s", args, running.cmd.ProcessState, &running.stdout, &running.stderr)
		}
	})
	return running
}
