package remote

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

const (
	maxIndexSize = 200 << 20
	// maxParsedSize is the limit of the YAML that is parsed at once, which takes some thirty times its size in memory.
	maxParsedSize = 8 << 20
)

// index is a chart repository's, as splitIndex has left it.
type index struct {
	parts   []*zip.File
	entries once.Map[string, []indexEntry]
	// whole parses all the parts together.
	whole func() (indexFile, error)
}

type indexFile struct {
	APIVersion string                  `json:"apiVersion"`
	Entries    map[string][]indexEntry `json:"entries"`
}

// indexEntry is a version of a chart.
type indexEntry struct {
	Name    string    `json:"name"`
	Version string    `json:"version"`
	Type    string    `json:"type"`
	URLs    []string  `json:"urls"`
	Digest  string    `json:"digest"`
	Created time.Time `json:"created"`
}

var entryKeys = []string{"name", "version", "type", "urls", "digest", "created"}

func openIndex(split []byte) (*index, error) {
	archive, err := zip.NewReader(bytes.NewReader(split), int64(len(split)))
	if err != nil {
		return nil, err
	}
	x := &index{parts: archive.File}
	x.whole = sync.OnceValues(func() (file indexFile, err error) {
		content, err := readParts(x.parts, maxParsedSize)
		if err != nil {
			return file, err
		}
		return file, parseYAML(content, &file)
	})
	return x, nil
}

// entriesOf returns the versions of a chart that Flux takes for valid, the newest first.
func (x *index) entriesOf(ctx context.Context, chart string) ([]indexEntry, error) {
	return x.entries.Do(ctx, chart, func() ([]indexEntry, error) {
		file, err := x.excerpt(chart)
		if err != nil && x.parts[0].Comment != formatJSON {
			// The layout is not Helm's, or an alias leads into another chart.
			file, err = x.whole()
		}
		if err != nil {
			return nil, err
		}
		if file.APIVersion == "" {
			return nil, errors.New("it has no apiVersion")
		}
		entries := slices.DeleteFunc(file.Entries[chart], func(e indexEntry) bool {
			_, err := semver.NewVersion(e.Version)
			return err != nil || e.Name == "" || !slices.Contains([]string{"", "application", "library"}, e.Type)
		})
		slices.SortStableFunc(entries, func(a, b indexEntry) int { return b.Created.Compare(a.Created) })
		return entries, nil
	})
}

// excerpt parses the index without the other charts.
func (x *index) excerpt(chart string) (file indexFile, err error) {
	var text []byte
	for _, part := range x.parts {
		name, isChart := strings.CutPrefix(part.Name, chartPart)
		if isChart && name != chart {
			continue
		}
		content, err := readParts([]*zip.File{part}, maxIndexSize/4)
		if err != nil {
			return file, err
		}
		if part.Comment == formatJSON {
			if err := json.Unmarshal(content, &file); err != nil {
				return file, err
			}
			continue
		}
		if isChart {
			content = withOnlyKeys(content, entryKeys)
		}
		if text = append(text, content...); len(text) > maxParsedSize {
			return file, errIndexLayout
		}
	}
	if text == nil {
		return file, nil
	}
	return file, parseYAML(text, &file)
}

var errIndexLayout = fmt.Errorf("it is damaged or not laid out as Helm writes it, and over the limit of %d MiB for that", maxParsedSize>>20)

func readParts(parts []*zip.File, limit uint64) ([]byte, error) {
	var size uint64
	for _, part := range parts {
		if size += part.UncompressedSize64; size > limit {
			return nil, errIndexLayout
		}
	}
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	for _, part := range parts {
		r, err := part.Open()
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(content, r)
		if err = errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
	}
	return content.Bytes(), nil
}

func parseYAML(content []byte, file *indexFile) error {
	if err := yaml.Unmarshal(content, file); err != nil {
		return errors.New(cause(err))
	}
	return nil
}
