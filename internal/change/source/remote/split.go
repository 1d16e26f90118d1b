package remote

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// A part's name is chartPart and the chart's name, or else otherPart.
	chartPart = "chart/"
	otherPart = "other"
	// formatJSON is the comment of a part that is a JSON document by itself. Parts in YAML are the lines of one document.
	formatJSON = "json"

	maxIndexParts = 100_000
	maxLineSize   = maxParsedSize
)

// splitIndex reads an index as it arrives, into a zip archive with a part for each chart.
// An index can have tens of megabytes. So it takes a tenth of them, and one chart is read without the rest.
func splitIndex(r io.Reader) ([]byte, error) {
	var out boundedBuffer
	s := splitter{archive: zip.NewWriter(&out)}
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed)
	s.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	in := bufio.NewReader(r)
	start, err := in.Peek(256)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	split := s.splitYAML
	if bytes.HasPrefix(bytes.Join(bytes.Fields(start), nil), []byte(`{"`)) {
		split, s.format = s.splitJSON, formatJSON
	}
	if err := errors.Join(s.begin(otherPart), split(in), s.archive.Close()); err != nil {
		return nil, err
	}
	return out.content, nil
}

var errNoIndex = errors.New("it is no index of charts")

// boundedBuffer refuses what packs far worse than any index.
type boundedBuffer struct{ content []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > maxIndexSize/4 {
		return 0, errNoIndex
	}
	b.content = append(b.content, p...)
	return len(p), nil
}

type splitter struct {
	archive *zip.Writer
	format  string
	part    io.Writer
	parts   int
}

func (s *splitter) begin(name string) (err error) {
	if s.parts++; s.parts > maxIndexParts {
		return fmt.Errorf("the index is over the limit of %d charts", maxIndexParts)
	}
	s.part, err = s.archive.CreateHeader(&zip.FileHeader{Name: name, Comment: s.format, Method: zip.Deflate})
	return err
}

// splitYAML goes by indentation. What it does not know for a chart goes into the other parts, which are always read.
func (s *splitter) splitYAML(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLineSize)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, _, err := bufio.ScanLines(data, atEOF)
		if advance == 0 {
			return 0, nil, err
		}
		return advance, data[:advance], err
	})
	inEntries, inChart, chartIndent := false, false, 0
	for lines.Scan() {
		indent, text := indentOf(lines.Bytes())
		if inEntries && chartIndent == 0 && text != nil {
			chartIndent = indent
		}
		var err error
		if text != nil && (indent == 0 || inEntries && indent <= chartIndent && !isItem(text)) {
			key, rest, isKey := cutKey(text)
			if indent == 0 {
				inEntries, chartIndent = isKey && key == "entries" && len(rest) == 0, 0
			}
			if isChart := isKey && indent > 0 && indent == chartIndent; isChart {
				inChart, err = true, s.begin(chartPart+key)
			} else if inChart {
				inChart, err = false, s.begin(otherPart)
			}
		}
		if err == nil {
			_, err = s.part.Write(lines.Bytes())
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the index has a line over the limit of %d MiB", maxLineSize>>20)
	}
	return lines.Err()
}

func (s *splitter) splitJSON(r io.Reader) error {
	// The decoder holds a value whole, so each has a limit.
	in := &io.LimitedReader{R: r, N: maxIndexSize / 4}
	decoder := json.NewDecoder(in)
	copyValue := func(part, format, key string) error {
		var value json.RawMessage
		in.N = maxIndexSize / 4
		if err := errors.Join(decoder.Decode(&value), s.begin(part)); err != nil {
			return err
		}
		quoted, _ := json.Marshal(key)
		_, err := fmt.Fprintf(s.part, format, quoted, value)
		return err
	}
	if _, err := io.WriteString(s.part, "{}"); err != nil {
		return err
	}
	return eachMember(decoder, func(key string) error {
		if key != "entries" {
			return copyValue(otherPart, `{%s:%s}`, key)
		}
		return eachMember(decoder, func(chart string) error { return copyValue(chartPart+chart, `{"entries":{%s:%s}}`, chart) })
	})
}

// eachMember reads an object, or null. It leaves each member's value to read.
func eachMember(decoder *json.Decoder, read func(key string) error) error {
	if token, err := decoder.Token(); err != nil || token == nil {
		return err
	} else if token != json.Delim('{') {
		return errNoIndex
	}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		if err := read(fmt.Sprint(token)); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// withOnlyKeys drops the other keys from the items of a chart's list, as they are nine tenths of what there is to parse.
func withOnlyKeys(chart []byte, keys []string) []byte {
	var kept []byte
	itemIndent, keyIndent, keep := -1, -1, true
	for line := range bytes.Lines(chart) {
		indent, text := indentOf(line)
		first := isItem(text) && (itemIndent < 0 || indent == itemIndent)
		if first {
			gap, rest := indentOf(text[1:])
			itemIndent, keyIndent, text = indent, indent+1+gap, rest
			if _, _, isKey := cutKey(text); !isKey {
				keyIndent, keep = -1, true
			}
		}
		if keyIndent >= 0 && (first || indent == keyIndent && text != nil && !isItem(text)) {
			key, _, isKey := cutKey(text)
			if keep = !isKey || slices.Contains(keys, key); first && !keep {
				kept = append(append(kept, line[:indent]...), "-\n"...)
			}
		}
		if keep {
			kept = append(kept, line...)
		}
	}
	return kept
}

// indentOf returns no text for a blank line or a comment.
func indentOf(line []byte) (indent int, text []byte) {
	text = bytes.TrimLeft(line, " ")
	indent = len(line) - len(text)
	if text = bytes.TrimRight(text, " \t\r\n"); len(text) == 0 || text[0] == '#' {
		return indent, nil
	}
	return indent, text
}

func isItem(text []byte) bool {
	return len(text) > 0 && text[0] == '-' && (len(text) == 1 || text[1] == ' ')
}

// cutKey knows only the keys that can be read in no other way: words, without quotes, anchors or tags.
func cutKey(text []byte) (key string, rest []byte, ok bool) {
	word, rest, ok := bytes.Cut(text, []byte(":"))
	isOdd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.' && r != '/'
	}
	if !ok || len(word) == 0 || len(word) > 255 || word[len(word)-1] == '/' || bytes.ContainsFunc(word, isOdd) || len(rest) > 0 && rest[0] != ' ' {
		return "", nil, false
	}
	return string(word), rest, true
}
