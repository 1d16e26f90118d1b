package profile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
)

// Load returns the embedded registry with files, or folders of them, laid over
// it in order.
func Load(paths ...string) (*Registry, error) {
	var budget safeyaml.Budget
	var sources []source
	for _, path := range paths {
		found, err := readPath(&budget, path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	return overridden(sources)
}

// Overrides returns what was laid over the embedded registry, for FromOverrides.
// It is nil for the embedded registry itself.
func (r *Registry) Overrides() json.RawMessage { return slices.Clone(r.overrides) }

// FromOverrides rebuilds the registry whose Overrides are given.
func FromOverrides(overrides json.RawMessage) (*Registry, error) {
	var documents []json.RawMessage
	if len(overrides) > 0 {
		if err := json.Unmarshal(overrides, &documents); err != nil {
			return nil, fmt.Errorf("the recorded profiles are not a list of documents: %w", err)
		}
	}
	var sources []source
	for i, content := range documents {
		name := fmt.Sprintf("recorded profile file %d", i+1)
		d, err := decodeDocument(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		sources = append(sources, source{name: name, document: d})
	}
	return overridden(sources)
}

func overridden(sources []source) (*Registry, error) {
	if len(sources) == 0 {
		return Embedded(), nil
	}
	r, err := newRegistry(slices.Concat(embeddedSources(), sources))
	if err != nil {
		return nil, err
	}
	var names []string
	var documents []document
	for _, s := range sources {
		names, documents = append(names, s.name), append(documents, s.document)
	}
	// A controller's later versions are judged by counting on from its newest pin.
	newest := r.Newest()
	unpinned := slices.DeleteFunc(r.Names(RoleFlux), func(name string) bool { return newest.Pins[name] != nil })
	if len(unpinned) > 0 {
		return nil, fmt.Errorf("%s: %s is the newest release, so its controllers must include %s",
			strings.Join(names, ", "), Tag(newest.Version), strings.Join(unpinned, ", "))
	}
	if r.overrides, err = json.Marshal(documents); err != nil {
		return nil, err
	}
	return r, nil
}
