package recording

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// Writer writes a recording, with credentials masked. It stops at its first
// error, which Err returns.
type Writer struct {
	out io.Writer
	err error
}

// NewWriter writes the header.
func NewWriter(w io.Writer, header Header) *Writer {
	header.Kind, header.FormatVersion = kind, FormatVersion
	return &Writer{out: w, err: writeLine(w, header)}
}

// Write adds a line, and leaves the entry as it was. A nil Writer discards it.
func (w *Writer) Write(entry Entry) {
	if w != nil && w.err == nil {
		w.err = writeLine(w.out, entry)
	}
}

// Err returns the first error of any write.
func (w *Writer) Err() error {
	if w == nil || w.err == nil {
		return nil
	}
	return fmt.Errorf("writing the recording: %w", w.err)
}

// writeLine makes one call of Write, which a Fleet relies on.
func writeLine[T any](w io.Writer, value T) error {
	text.CleanFields(&value)
	line, err := json.Marshal(value)
	if err == nil {
		_, err = io.WriteString(w, text.DefuseQuoted(string(line))+"\n")
	}
	return err
}

// Fleet joins the recordings of several clusters in one file.
type Fleet struct {
	mu  sync.Mutex
	out io.Writer
}

// NewFleet writes the header.
func NewFleet(w io.Writer, contexts []string) (*Fleet, error) {
	return &Fleet{out: w}, writeLine(w, fleetHeader{format{fleetKind, FormatVersion}, contexts})
}

// Cluster returns the destination for the Writer of one of the contexts, by its
// index. Different clusters may write at the same time.
func (f *Fleet) Cluster(index int) io.Writer { return member{f, index} }

type member struct {
	fleet *Fleet
	index int
}

func (m member) Write(line []byte) (int, error) {
	m.fleet.mu.Lock()
	defer m.fleet.mu.Unlock()
	if _, err := fmt.Fprintf(m.fleet.out, `{"cluster":%d,"line":%s}`+"\n", m.index, bytes.TrimSpace(line)); err != nil {
		return 0, err
	}
	return len(line), nil
}
