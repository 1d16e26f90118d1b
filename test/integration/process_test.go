package integration

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// process is one run of the plugin.
type process struct {
	*plugin
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	recording      string
	exited         chan struct{}
}

func (p *process) wait() outcome {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(2 * patience):
		p.t.Fatal("the plugin did not end")
	}
	p.expectPromisesKept()
	return outcome{t: p.t, exitCode: p.cmd.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr.String()}
}

func (p *process) verdict() verdict {
	p.t.Helper()
	v := p.wait().verdict()
	v.recording = p.recording
	return v
}

// await returns once condition holds. The plugin must not end before.
func (p *process) await(what string, condition func() bool) {
	p.t.Helper()
	deadline := time.After(patience)
	for !condition() {
		select {
		case <-p.exited:
			p.t.Fatalf("the plugin ended while the test waited for %s", what)
		case <-deadline:
			p.t.Fatalf("gave up waiting for %s", what)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (p *process) awaitProgress(text string) {
	p.t.Helper()
	p.await(text+" in the progress", func() bool { return strings.Contains(p.stderr.String(), text) })
}

// interruptAt ends the run once it waits on the cause.
func (p *process) interruptAt(code string) *process {
	p.t.Helper()
	p.awaitProgress("waiting on " + code + ":")
	return p.interrupt()
}

func (p *process) interrupt() *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(os.Interrupt))
	return p
}

// expectStillWaiting returns once the plugin has judged the present state, and has chosen to read again.
func (p *process) expectStillWaiting() {
	p.t.Helper()
	readings := func() int {
		return len(p.link.Requests(func(r link.Request) bool {
			return r.Resource == "replicasets" && r.Namespace != "kube-system"
		}))
	}
	before := readings()
	p.await("two more readings", func() bool { return readings() >= before+2 })
}

// expectPromisesKept holds every run of every test to what the plugin promises about its requests.
func (p *process) expectPromisesKept() {
	p.t.Helper()
	if p.link == nil {
		return
	}
	mayWrite := slices.Contains(p.cmd.Args, "--reconcile")
	for _, request := range p.link.Requests(link.All) {
		switch {
		case slices.Contains(p.cmd.Args, "--notify") && request.Resource == "services/proxy":
		case link.Writes(request) && !mayWrite:
			p.t.Errorf("the plugin wrote: %s", request)
		case request.Resource == "secrets":
			p.t.Errorf("the plugin asked for a Secret: %s", request)
		case request.Query.Get("resourceVersion") == "0":
			p.t.Errorf("the plugin accepted an answer from a cache: %s", request)
		}
	}
}

// lockedBuffer can be read while a process writes to it.
type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
