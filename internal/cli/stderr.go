package cli

import (
	"io"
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
