// Package recording stores the evidence of a run as JSON Lines: a header, a line
// for each look, and a line for the end. Lines are written as they happen, so a
// run that is killed keeps the looks that it took.
package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const (
	// FormatVersion rises when a reader of the last version could misjudge a file.
	// Every earlier version must still open.
	FormatVersion = 1
	// MaxLineBytes bounds a look. Memory does not grow with the number of looks.
	MaxLineBytes = 16 << 20

	kind = "Recording"
)

// Header is the first line.
type Header struct {
	Kind          string                `json:"kind"`
	FormatVersion int                   `json:"formatVersion"`
	StartedAt     time.Time             `json:"startedAt"`
	Context       string                `json:"context,omitempty"`
	Expectations  snapshot.Expectations `json:"expectations"`
}

// End is the last line.
type End struct {
	By       string        `json:"by"`
	Duration time.Duration `json:"duration"`
}

// Entry is a line after the header. One of its fields is set.
type Entry struct {
	Look *snapshot.Snapshot `json:"look,omitempty"`
	End  *End               `json:"end,omitempty"`
}

// Writer writes a recording. It stops at its first error, which Err returns.
type Writer struct {
	encoder *json.Encoder
	err     error
}

// NewWriter writes the header.
func NewWriter(w io.Writer, header Header) *Writer {
	header.Kind, header.FormatVersion = kind, FormatVersion
	writer := &Writer{encoder: json.NewEncoder(w)}
	writer.err = writer.encoder.Encode(header)
	return writer
}

// Write adds a line. A nil Writer discards it.
func (w *Writer) Write(entry Entry) {
	if w != nil && w.err == nil {
		w.err = w.encoder.Encode(entry)
	}
}

// Err returns the first error of any write.
func (w *Writer) Err() error {
	if w == nil || w.err == nil {
		return nil
	}
	return fmt.Errorf("writing the recording: %w", w.err)
}

// Reader reads a recording. What it returns is cleaned, since a file can hold anything.
type Reader struct {
	Header Header
	lines  *bufio.Scanner
	number int
}

// NewReader reads the header.
func NewReader(r io.Reader) (*Reader, error) {
	// A shell's redirect on Windows turns a file into UTF-16.
	reader := &Reader{lines: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	reader.lines.Buffer(nil, MaxLineBytes)

	line, err := reader.next()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, err
	}
	// A later format may have changed any other field.
	var format struct {
		Kind          string `json:"kind"`
		FormatVersion int    `json:"formatVersion"`
	}
	if json.Unmarshal(line, &format) != nil || format.Kind != kind || format.FormatVersion < 1 {
		return nil, errors.New("it is not a recording made with --record")
	}
	if format.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("its format is version %d and this program reads up to %d; update the plugin", format.FormatVersion, FormatVersion)
	}
	if err := json.Unmarshal(line, &reader.Header); err != nil {
		return nil, fmt.Errorf("line %d: %w", reader.number, err)
	}
	text.CleanFields(&reader.Header)
	return reader, nil
}

// Read returns the next entry, or io.EOF.
func (r *Reader) Read() (Entry, error) {
	line, err := r.next()
	if err != nil {
		return Entry{}, err
	}
	var entry Entry
	if err := json.Unmarshal(line, &entry); err != nil {
		return Entry{}, fmt.Errorf("line %d is damaged or cut short: %w", r.number, err)
	}
	if (entry.Look == nil) == (entry.End == nil) {
		return Entry{}, fmt.Errorf("line %d is neither a look nor the end", r.number)
	}
	text.CleanFields(&entry)
	return entry, nil
}

func (r *Reader) next() ([]byte, error) {
	for r.lines.Scan() {
		r.number++
		if line := bytes.TrimSpace(r.lines.Bytes()); len(line) > 0 {
			return line, nil
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than %d MiB", r.number+1, MaxLineBytes>>20)
	case err != nil:
		return nil, err
	default:
		return nil, io.EOF
	}
}
