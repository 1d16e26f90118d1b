// Package baseline defines the file that says what worked before a change. It holds
// identities and states, and no spec, value or log.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

const (
	// FormatVersion rises when a reader of the last version could misjudge a file.
	// Every earlier version must still open.
	FormatVersion = 1

	kind     = "Baseline"
	maxBytes = 64 << 20
)

// State is how an object stood.
type State string

// The states.
const (
	Working    State = "working"
	Broken     State = "broken"
	InProgress State = "inProgress"
	Suspended  State = "suspended"
)

// File is the baseline of one cluster or of a fleet.
type File struct {
	Kind          string    `json:"kind"`
	FormatVersion int       `json:"formatVersion"`
	Clusters      []Cluster `json:"clusters"`
}

// Identity tells one cluster from another.
type Identity struct {
	// UID is that of kube-system. It is empty for a caller who may not read it.
	UID string `json:"uid,omitempty"`
	// Server is a digest of the API server's address.
	Server string `json:"server"`
}

// Cluster is the baseline of one cluster.
type Cluster struct {
	Identity
	Context     string    `json:"context,omitempty"`
	SavedAt     time.Time `json:"savedAt"`
	FluxVersion string    `json:"fluxVersion,omitempty"`
	Objects     []Object  `json:"objects"`
}

// Object is one of Flux's objects, or a workload.
type Object struct {
	evidence.Ref
	State State `json:"state"`
	// Parent is the object that applied or generated this one.
	Parent   evidence.Ref `json:"parent,omitzero"`
	Revision string       `json:"revision,omitempty"`
}

// UnmarshalJSON refuses an object that would pass for a new or a harmless one.
func (o *Object) UnmarshalJSON(content []byte) error {
	type plain Object
	if err := json.Unmarshal(content, (*plain)(o)); err != nil {
		return err
	}
	if o.Kind == "" || o.Name == "" || !slices.Contains([]State{Working, Broken, InProgress, Suspended}, o.State) {
		return fmt.Errorf("the object %q lacks a kind, a name or a known state", o.Ref)
	}
	return nil
}

// UnmarshalJSON refuses a cluster that has lost its identity or its objects.
func (c *Cluster) UnmarshalJSON(content []byte) error {
	type plain Cluster
	if err := json.Unmarshal(content, (*plain)(c)); err != nil {
		return err
	}
	if c.Server == "" || c.Objects == nil {
		return errors.New("a cluster lacks its server or its objects")
	}
	return nil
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
	return &file, nil
}

// Encode returns the file's content, or an error if Read would refuse it.
func Encode(clusters []Cluster) ([]byte, error) {
	content, err := json.Marshal(File{Kind: kind, FormatVersion: FormatVersion, Clusters: clusters})
	if len(content) >= maxBytes {
		return nil, fmt.Errorf("the baseline would be larger than %d MiB; save one for each part of the fleet", maxBytes>>20)
	}
	return append(content, '\n'), err
}

// Find returns the baseline of a cluster.
func (f *File) Find(id Identity) (*Cluster, error) {
	for i, c := range f.Clusters {
		// A cluster that is built again keeps its address, and one behind a tunnel changes it.
		if bothKnown := c.UID != "" && id.UID != ""; (bothKnown && c.UID == id.UID) || (!bothKnown && c.Server == id.Server) {
			return &f.Clusters[i], nil
		}
	}
	first := f.Clusters[0]
	return nil, fmt.Errorf("the baseline is from another cluster: it was saved for the context %q at %s", first.Context, first.SavedAt.Format(time.RFC3339))
}
