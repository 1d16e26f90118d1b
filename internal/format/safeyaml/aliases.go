package safeyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// Aliases is what the aliases of some YAML repeat.
type Aliases struct{ Values, Bytes int }

// MeasureAliases is for a caller with limits of its own on size. After ErrSyntax, the
// result still covers each document that can be parsed by itself.
func MeasureAliases(content []byte) (Aliases, error) {
	var all Aliases
	whole := all.add(content)
	if !errors.Is(whole, ErrSyntax) {
		return all, whole
	}
	for document := range bytes.SplitSeq(content, []byte("\n---")) {
		if err := all.add(document); err != nil && !errors.Is(err, ErrSyntax) {
			return all, err
		}
	}
	return all, whole
}

func (a *Aliases) add(content []byte) error {
	if !bytes.ContainsRune(content, '&') || !bytes.ContainsRune(content, '*') {
		return nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%w: %w", ErrSyntax, err)
		case !a.expand(&document, false):
			return fmt.Errorf("YAML aliases expand to more than %d MiB", maxAliasBytes>>20)
		}
	}
}

// expand stops at the limit, so it ends even if an alias holds itself.
func (a *Aliases) expand(node *yaml.Node, repeated bool) bool {
	if repeated {
		a.Values++
		if a.Bytes += len(node.Value); a.Bytes+a.Values*bytesPerValue > maxAliasBytes {
			return false
		}
	}
	if node.Alias != nil {
		return a.expand(node.Alias, true)
	}
	for _, child := range node.Content {
		if !a.expand(child, repeated) {
			return false
		}
	}
	return true
}
