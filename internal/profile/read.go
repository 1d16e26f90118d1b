package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// MaxFileBytes is the size of the largest file that Load reads.
const MaxFileBytes = 1 << 20

var extensions = []string{".yaml", ".yml", ".json"}

// readPath reads a file, or the files directly in a folder, by name.
func readPath(path string) ([]source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return readFile(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, entry := range entries {
		// Editors and mounted ConfigMaps keep entries of their own behind a dot.
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		found, err := readFile(filepath.Join(path, name))
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s: it holds no file that ends in %s", path, strings.Join(extensions, ", "))
	}
	return sources, nil
}

func readFile(path string) ([]source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxFileBytes {
		return nil, fmt.Errorf("%s: it is larger than %d MiB", path, MaxFileBytes>>20)
	}
	return parseSources(path, raw)
}

// parseSources returns a source for each YAML document of a file.
func parseSources(file string, raw []byte) ([]source, error) {
	text := transform.NewReader(bytes.NewReader(raw), unicode.BOMOverride(transform.Nop))
	reader := utilyaml.NewYAMLReader(bufio.NewReader(text))
	var sources []source
	for {
		name := file
		if len(sources) > 0 {
			name = fmt.Sprintf("%s, document %d", file, len(sources)+1)
		}
		d, err := nextDocument(reader)
		switch {
		case errors.Is(err, io.EOF) && len(sources) == 0:
			return nil, fmt.Errorf("%s: it is empty", file)
		case errors.Is(err, io.EOF):
			return sources, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		sources = append(sources, source{name: name, document: d})
	}
}

// nextDocument skips documents that hold only comments.
func nextDocument(reader *utilyaml.YAMLReader) (document, error) {
	for {
		text, err := reader.Read()
		if err != nil {
			return document{}, err
		}
		content, err := yaml.YAMLToJSONStrict(text)
		if err != nil {
			return document{}, err
		}
		if string(content) != "null" {
			return decodeDocument(content)
		}
	}
}
