package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// process is a worker as its parent sees it.
type process struct {
	command   *exec.Cmd
	open      context.Context
	stdin     io.WriteCloser
	requests  *gob.Encoder
	responses *gob.Decoder
	// stderr may quote secrets, so it is searched and never shown.
	stderr tail
	exited chan struct{}
}

// start runs a worker, which is killed when open ends. The caller must call wait.
func start(open context.Context, job string) (*process, error) {
	if os.Getenv(marker) != "" {
		return nil, errors.New("a worker cannot start another")
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{command: exec.CommandContext(open, program), open: open, exited: make(chan struct{})}
	p.command.Env, p.command.Stderr = []string{marker + "=" + job}, &p.stderr
	if p.stdin, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.requests, p.responses = gob.NewEncoder(p.stdin), gob.NewDecoder(stdout)
	return p, p.command.Start()
}

func (p *process) wait() {
	_ = p.command.Wait() // ProcessState has the outcome.
	close(p.exited)
}

func (p *process) kill() { _ = p.command.Process.Kill() } // It fails only if the process is gone.

// exchange sends a request and reads the response. If it fails, the process is gone.
func (p *process) exchange(ctx context.Context, limits Limits, request, response any) error {
	spare := context.AfterFunc(ctx, p.kill)
	err := p.requests.Encode(request)
	if err == nil {
		err = p.responses.Decode(response)
	}
	if spare() && err == nil {
		return nil
	}
	p.kill()
	<-p.exited

	var broken *os.PathError
	switch code := p.command.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case p.open.Err() != nil:
		return context.Cause(p.open)
	case code == exitMemory || p.stderr.tellsOfMemory():
		return fmt.Errorf("it is %w of %d MiB of memory", ErrLimit, limits.Memory>>20)
	case code == exitCPU:
		return fmt.Errorf("it is %w of %s of processor time", ErrLimit, limits.CPU)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &broken):
		return fmt.Errorf("its process ended unexpectedly (%s)", p.command.ProcessState)
	}
	return err
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(more []byte) (int, error) {
	const size = 64 << 10
	t.kept = append(t.kept[max(0, len(t.kept)-size):], more...)
	return len(more), nil
}

// tellsOfMemory reports whether Go's runtime died of an allocation so large that the system refused it at once.
func (t *tail) tellsOfMemory() bool {
	return bytes.Contains(t.kept, []byte("out of memory")) || bytes.Contains(t.kept, []byte("runtime: cannot allocate memory"))
}
