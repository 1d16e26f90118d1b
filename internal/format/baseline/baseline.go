// Package baseline defines the file that says what worked before a change. It holds
// identities, states and the codes of faults, and no spec, value or log.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const (
	// FormatVersion rises when a reader of the last version could misjudge a file.
	// Every earlier version must still open.
	FormatVersion = 2

	kind     = "Baseline"
	maxBytes = 64 << 20
)

// File is the baseline of one cluster or of a fleet.
type File struct {
	Kind          string           `json:"kind"`
	FormatVersion int              `json:"formatVersion"`
	Clusters      []model.Baseline `json:"clusters"`
}

// Read parses a baseline, in UTF-8 or UTF-16.
func Read(r io.Reader) (*File, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	case len(bytes.TrimSpace(content)) == 0:
		return nil, errors.New("it is empty")
	}
	// A later format may have changed any other field.
	var format struct {
		Kind          string `json:"kind"`
		FormatVersion int    `json:"formatVersion"`
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(content, &format)); ok {
		return nil, fmt.Errorf("it is cut short, or is not JSON: %w", syntax)
	}
	if format.Kind != kind || format.FormatVersion < 1 {
		return nil, errors.New("it was not saved by the baseline command")
	}
	if format.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("its format is version %d and this program reads up to %d; update the plugin", format.FormatVersion, FormatVersion)
	}
	var file File
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if len(file.Clusters) == 0 {
		return nil, errors.New("it holds no cluster")
	}
	for i := range file.Clusters {
		if file.FormatVersion == 1 {
			file.Clusters[i].AddGroups()
		}
	}
	return &file, nil
}

// Encode returns the file's content, or an error if Read would refuse it.
func Encode(clusters []model.Baseline) ([]byte, error) {
	file := File{Kind: kind, FormatVersion: FormatVersion, Clusters: clusters}
	text.CleanFields(&file)
	content, err := json.Marshal(file)
	if len(content) >= maxBytes {
		return nil, fmt.Errorf("the baseline would be larger than %d MiB; save one for each part of the fleet", maxBytes>>20)
	}
	return append(content, '\n'), err
}

// Find returns the baseline of a cluster.
func (f *File) Find(id model.ClusterID) (*model.Baseline, error) {
	for i, c := range f.Clusters {
		// A cluster that is built again keeps its address, and one behind a tunnel changes it.
		if bothKnown := c.UID != "" && id.UID != ""; (bothKnown && c.UID == id.UID) || (!bothKnown && c.Server == id.Server) {
			return &f.Clusters[i], nil
		}
	}
	first := f.Clusters[0]
	return nil, fmt.Errorf("the baseline is from another cluster: it was saved for the context %q at %s", first.Context, first.SavedAt.Format(time.RFC3339))
}
