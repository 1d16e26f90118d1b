package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// objectReader reads objects through one process, which starts on the first read.
type objectReader struct {
	git program

	mu      sync.Mutex
	closed  bool
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

func (r *objectReader) read(id, kind string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	content, err := r.ask(id, kind)
	if err != nil {
		// The rest of this answer would be taken for the next.
		r.stop()
		return nil, fmt.Errorf("cannot read the %s %s: %w", kind, id, err)
	}
	return content, nil
}

func (r *objectReader) ask(id, kind string) ([]byte, error) {
	if err := r.start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(r.in, id); err != nil {
		return nil, err
	}
	header, err := r.out.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" "+kind+" %d\n", &size); err != nil {
		return nil, ErrIncomplete
	}
	if size > source.MaxFileSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB", source.MaxFileSize>>20)
	}
	content := make([]byte, size+len("\n"))
	_, err = io.ReadFull(r.out, content)
	return content[:size:size], err
}

func (r *objectReader) start() error {
	if r.closed {
		return fs.ErrClosed
	} else if r.process != nil {
		return nil
	}
	// A tree is read long after the call that made it. Unlike archive, cat-file runs no filter and heeds no export-ignore.
	process := r.git.command(context.Background(), "cat-file", "--batch")
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	r.process, r.in, r.out = process, in, bufio.NewReaderSize(out, 64<<10)
	return nil
}

func (r *objectReader) stop() {
	if r.process != nil {
		_, _, _ = r.in.Close(), r.process.Process.Kill(), r.process.Wait() // It only reads.
		r.process = nil
	}
}

func (r *objectReader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop()
	r.closed = true
}
