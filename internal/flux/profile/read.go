package profile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

// MaxFileBytes is the size of the largest file that Load reads.
const MaxFileBytes = 1 << 20

var extensions = []string{".yaml", ".yml", ".json"}

// readPath reads a file, or the files directly in a folder, by name.
func readPath(budget *safeyaml.Budget, path string) ([]source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return readFile(budget, path)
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
		found, err := readFile(budget, filepath.Join(path, name))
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

func readFile(budget *safeyaml.Budget, path string) ([]source, error) {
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
	return parseSources(budget, path, raw)
}

// parseSources returns a source for each YAML document of a file.
func parseSources(budget *safeyaml.Budget, file string, raw []byte) ([]source, error) {
	var sources []source
	for content, err := range budget.Documents(bytes.NewReader(raw)) {
		s := source{name: file}
		if len(sources) > 0 {
			s.name = fmt.Sprintf("%s, document %d", file, len(sources)+1)
		}
		if err == nil {
			s.document, err = decodeDocument(content)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		sources = append(sources, s)
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s: it is empty", file)
	}
	return sources, nil
}
