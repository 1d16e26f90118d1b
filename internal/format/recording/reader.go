package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader reads a recording. A file can hold anything, and its text is returned as it is.
type Reader struct {
	// Fleet is set for the recording of a fleet, even a fleet of one.
	Fleet bool
	// Headers has one for each cluster. In a fleet it holds only the context
	// until the cluster's first entry has been read.
	Headers []Header

	input   *bufio.Reader
	line    bytes.Buffer
	number  int
	version int
	budget  budget
}

// NewReader reads the first line.
func NewReader(r io.Reader) (*Reader, error) {
	reader := &Reader{input: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))}
	line, err := reader.next()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, err
	}
	var f format
	if json.Unmarshal(line, &f) != nil || (f.Kind != kind && f.Kind != fleetKind) || f.FormatVersion < 1 {
		return nil, errors.New("it is not a recording made with --record")
	}
	if f.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("its format is version %d and this program reads up to %d; update the plugin", f.FormatVersion, FormatVersion)
	}
	reader.Fleet, reader.version = f.Kind == fleetKind, f.FormatVersion
	if err := reader.decodeHeaders(line); err != nil {
		return nil, fmt.Errorf("line %d: %w", reader.number, err)
	}
	return reader, nil
}

func (r *Reader) decodeHeaders(line []byte) error {
	if !r.Fleet {
		r.Headers = make([]Header, 1)
		return json.Unmarshal(line, &r.Headers[0])
	}
	var fleet fleetHeader
	if err := json.Unmarshal(line, &fleet); err != nil {
		return err
	}
	if n := len(fleet.Contexts); n == 0 || n > maxClusters {
		return fmt.Errorf("a fleet has from 1 to %d clusters, not %d", maxClusters, n)
	}
	for _, context := range fleet.Contexts {
		r.Headers = append(r.Headers, Header{Context: context})
	}
	return nil
}

// Read returns the next entry and its cluster's index in Headers, or io.EOF.
func (r *Reader) Read() (cluster int, entry Entry, err error) {
	for {
		var wrapped struct {
			Cluster int `json:"cluster"`
			Line    struct {
				Header
				storedEntry
			} `json:"line"`
		}
		if r.Fleet {
			err = r.decodeNext(&wrapped)
		} else {
			err = r.decodeNext(&wrapped.Line.storedEntry)
		}
		switch cluster, entry = wrapped.Cluster, wrapped.Line.migrate(r.version); {
		case err != nil:
			return 0, Entry{}, err
		case cluster < 0 || cluster >= len(r.Headers):
			return 0, Entry{}, fmt.Errorf("line %d belongs to no cluster of the fleet", r.number)
		case r.Headers[cluster].Kind == "" && wrapped.Line.Kind == kind:
			r.Headers[cluster] = wrapped.Line.Header
		case r.Headers[cluster].Kind == "":
			return 0, Entry{}, fmt.Errorf("line %d comes before its cluster's header", r.number)
		case (entry.Reading == nil) == (entry.End == nil):
			return 0, Entry{}, fmt.Errorf("line %d is neither a reading nor the end", r.number)
		default:
			if entry.Reading != nil && r.version <= 2 {
				waiveDeniedLists(entry.Reading, &r.Headers[cluster].Expectations)
			}
			return cluster, entry, nil
		}
	}
}

// decodeNext takes a last line that was cut, as by a kill or a full disk, for the end of the file.
func (r *Reader) decodeNext(into any) error {
	line, err := r.next()
	if err != nil {
		return err
	}
	if err = json.Unmarshal(line, into); err == nil {
		return nil
	}
	damaged := fmt.Errorf("line %d is damaged: %w", r.number, err)
	// Unlike Unmarshal, a Decoder tells a value that stops short from one that is wrong.
	if errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(&struct{}{}), io.ErrUnexpectedEOF) {
		if _, err := r.next(); errors.Is(err, io.EOF) {
			return io.EOF
		}
	}
	return damaged
}

// next skips blank lines. Its result is valid until the next call.
func (r *Reader) next() ([]byte, error) {
	for {
		r.number++
		err := r.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if line := bytes.TrimSpace(r.line.Bytes()); len(line) > 0 {
			if err := r.budget.admit(line); err != nil {
				return nil, fmt.Errorf("line %d %w", r.number, err)
			}
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// readLine stands in for bufio.Scanner, which searches a long line again after each read.
func (r *Reader) readLine() error {
	r.line.Reset()
	for {
		part, err := r.input.ReadSlice('\n')
		if r.line.Len()+len(part) > maxLineBytes {
			return fmt.Errorf("line %d is longer than %d MiB", r.number, maxLineBytes>>20)
		}
		r.line.Write(part)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
