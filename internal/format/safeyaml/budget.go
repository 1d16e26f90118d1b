// Package safeyaml reads YAML and JSON that anyone may have written, within
// limits on the time and memory that parsing it takes.
package safeyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// A parser needs a hundred times the size of a small value, and an alias repeats
// any amount of text, so the input's size alone does not bound its memory.
const (
	maxBytes          = 64 << 20
	maxValues         = 1_000_000
	maxDocumentBytes  = 16 << 20
	maxDocumentValues = 250_000
	maxAliasBytes     = 8 << 20
	// bytesPerValue is what a repeated value counts for, beyond its text.
	bytesPerValue = 64
	// sniffedBytes is how far cli-runtime looks for the brace that starts JSON.
	sniffedBytes = 4096
)

// ErrSyntax marks input that is not YAML, as opposed to input that is over a limit.
var ErrSyntax = errors.New("a document is not valid")

// Budget counts what a set of inputs has used of the limits. Its zero value is
// ready, and it is not safe for concurrent use.
type Budget struct {
	bytes, values int
	aliases       Aliases
}

// Read returns an input as UTF-8 that is safe to parse.
func (b *Budget) Read(r io.Reader) ([]byte, error) {
	r = transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	content, err := io.ReadAll(io.LimitReader(r, int64(maxBytes-b.bytes+1)))
	if err != nil {
		return nil, err
	}
	if b.bytes += len(content); b.bytes > maxBytes {
		return nil, fmt.Errorf("the input is larger than %d MiB", maxBytes>>20)
	}
	// Documents are split only at "\n---". Those after a lone CR or a joined file's mark would be lost.
	if bytes.Contains(content, []byte("\r---")) || bytes.Contains(content, []byte("\ufeff---")) {
		content = []byte(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(content)))
	}
	return content, b.Admit(content)
}

// Admit measures YAML or JSON before a parser that has no limits sees it. It is
// for text that did not come through Read, such as a patch held in a string.
func (b *Budget) Admit(content []byte) error {
	if b.values += CountValues(content); b.values > maxValues {
		return fmt.Errorf("the input has more than %d values", maxValues)
	}
	for document := range bytes.SplitSeq(skipJSON(content), []byte("\n---")) {
		if len(document) > maxDocumentBytes || CountValues(document) > maxDocumentValues {
			return fmt.Errorf("a YAML document has more than %d MiB or %d values", maxDocumentBytes>>20, maxDocumentValues)
		}
		if err := b.aliases.add(document); err != nil {
			return err
		}
	}
	return nil
}

// CountValues counts the marks that can introduce a value, so it errs on the high side.
func CountValues(content []byte) int {
	count := 0
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\r", "-\n"} {
		count += bytes.Count(content, []byte(mark))
	}
	return count
}

// skipJSON drops the leading objects that will be parsed as JSON, which has no aliases.
func skipJSON(content []byte) []byte {
	if !utilyaml.IsJSONBuffer(content[:min(len(content), sniffedBytes)]) {
		return content
	}
	decoder, end := json.NewDecoder(bytes.NewReader(content)), int64(0)
	for decoder.Decode(&struct{}{}) == nil {
		end = decoder.InputOffset()
	}
	return content[end:]
}
