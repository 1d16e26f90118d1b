package safeyaml

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Documents reads an input and yields each document as JSON, leaving out those
// that hold only comments. A repeated key is an error, and the first error ends it.
func (b *Budget) Documents(r io.Reader) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		content, err := b.Read(r)
		if err != nil {
			yield(nil, err)
			return
		}
		reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
		for {
			document, err := reader.Read()
			if err == nil {
				document, err = yaml.YAMLToJSONStrict(document)
			}
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, fmt.Errorf("%w: %w", ErrSyntax, err))
				return
			case string(document) != "null" && !yield(document, nil):
				return
			}
		}
	}
}
