package cli

import (
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	maxQueuedWrites = 4096
	flushTimeout    = 500 * time.Millisecond
)

// backgroundWriter never blocks or fails: what a stalled or closed reader does not
// take is dropped. A verdict matters more than its progress.
type backgroundWriter struct {
	out   io.Writer
	queue chan func()
	// stalled spares a second Flush the wait that the first made in vain.
	stalled atomic.Bool
}

func newBackgroundWriter(out io.Writer) *backgroundWriter {
	w := &backgroundWriter{out: out, queue: make(chan func(), maxQueuedWrites)}
	go func() {
		for task := range w.queue {
			task()
			w.stalled.Store(false)
		}
	}()
	return w
}

func (w *backgroundWriter) Write(p []byte) (int, error) {
	content := string(p)
	w.enqueue(func() { _, _ = io.WriteString(w.out, content) })
	return len(p), nil
}

// Flush waits a short time for what is queued.
func (w *backgroundWriter) Flush() {
	if w.stalled.Load() {
		return
	}
	flushed := make(chan struct{})
	w.enqueue(func() { close(flushed) })
	select {
	case <-flushed:
	case <-time.After(flushTimeout):
		w.stalled.Store(true)
	}
}

func (w *backgroundWriter) enqueue(task func()) {
	select {
	case w.queue <- task:
	default:
	}
}

// OwnsProcess lets the commands redirect os.Stderr. Only a main function may set it.
var OwnsProcess bool

// muteKustomize discards what kustomize writes to os.Stderr, for which it has no option: notes on
// deprecated fields, once for each build. The program's own stream holds the real file, and so
// does a login plugin once its cluster has been loaded.
func muteKustomize() (restore func()) {
	if !OwnsProcess {
		return func() {}
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	stderr := os.Stderr
	os.Stderr = null
	return func() {
		os.Stderr = stderr
		_ = null.Close()
	}
}
