package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A parser needs a hundred times the size of a small value, and an alias repeats
// any amount of text, so the input's size alone does not bound its memory.
const (
	maxBytes          = 64 << 20
	maxValues         = 1_000_000
	maxDocumentValues = 250_000
	maxAliasBytes     = 8 << 20
	// bytesPerValue is what a repeated value counts for, beyond its text.
	bytesPerValue = 64
	// sniffedBytes is how far cli-runtime looks for the brace that starts JSON.
	sniffedBytes = 4096
)

// Files that were joined keep the mark of each, and documents are split only at \n.
var lineStarts = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n")

// budget counts what all the inputs of one command have used of the limits.
type budget struct{ bytes, values, aliasBytes int }

// read returns an input as UTF-8 that is safe to parse.
func (b *budget) read(r io.Reader) (string, error) {
	content, err := b.readBytes(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return "", err
	}
	text := lineStarts.Replace(string(content))
	return text, b.admit(text)
}

func (b *budget) readBytes(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, int64(maxBytes-b.bytes+1)))
	if b.bytes += len(content); b.bytes > maxBytes {
		return nil, fmt.Errorf("the input is larger than %d MiB", maxBytes>>20)
	}
	return content, err
}

// admit measures YAML or JSON before a parser that has no limits sees it.
func (b *budget) admit(content string) error {
	if b.values += countValues(content); b.values > maxValues {
		return fmt.Errorf("the input has more than %d values", maxValues)
	}
	for document := range strings.SplitSeq(skipJSON(content), "\n---") {
		if countValues(document) > maxDocumentValues {
			return fmt.Errorf("a YAML document has more than %d values", maxDocumentValues)
		}
		if !strings.Contains(document, "&") || !strings.Contains(document, "*") {
			continue
		}
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(document), &root); err != nil {
			return fmt.Errorf("%w: %w", errNotYAML, err)
		}
		if !b.admitAliases(&root, false) {
			return fmt.Errorf("YAML aliases expand to more than %d MiB", maxAliasBytes>>20)
		}
	}
	return nil
}

var errNotYAML = errors.New("a document is not valid")

// countValues counts the marks that can introduce a value, so it errs on the high side.
func countValues(content string) int {
	count := 0
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\n"} {
		count += strings.Count(content, mark)
	}
	return count
}

// skipJSON drops the leading objects that will be parsed as JSON, which has no aliases.
func skipJSON(content string) string {
	if !strings.HasPrefix(strings.TrimSpace(content[:min(len(content), sniffedBytes)]), "{") {
		return content
	}
	decoder, end := json.NewDecoder(strings.NewReader(content)), int64(0)
	for decoder.Decode(&struct{}{}) == nil {
		end = decoder.InputOffset()
	}
	return content[end:]
}

// admitAliases stops at the limit, so it ends even if an alias holds itself.
func (b *budget) admitAliases(node *yaml.Node, repeated bool) bool {
	if repeated {
		if b.aliasBytes += bytesPerValue + len(node.Value); b.aliasBytes > maxAliasBytes {
			return false
		}
	}
	if node.Alias != nil {
		return b.admitAliases(node.Alias, true)
	}
	for _, child := range node.Content {
		if !b.admitAliases(child, repeated) {
			return false
		}
	}
	return true
}
