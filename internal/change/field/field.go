// Package field addresses and compares the fields of manifests of any kind.
package field

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Step is a key of a map or, if InList is set, an index.
type Step struct {
	Key    string `json:"key,omitempty"`
	Index  int    `json:"index,omitempty"`
	InList bool   `json:"inList,omitempty"`
}

// Path leads from the top of a manifest to a field.
type Path []Step

// NewPath returns the path of some keys.
func NewPath(keys ...string) (p Path) {
	for _, key := range keys {
		p = append(p, Step{Key: key})
	}
	return p
}

// Child returns the path of a key below p.
func (p Path) Child(key string) Path { return append(slices.Clip(p), Step{Key: key}) }

// Index returns the path of an item below p.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Step{Index: i, InList: true}) }

// String writes a path as the API server does, such as spec.containers[0].image. A key with a dot is in brackets.
func (p Path) String() string {
	var s strings.Builder
	for i, step := range p {
		switch {
		case step.InList:
			s.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case strings.Contains(step.Key, "."):
			s.WriteString("[" + step.Key + "]")
		case i == 0:
			s.WriteString(step.Key)
		default:
			s.WriteString("." + step.Key)
		}
	}
	return s.String()
}

// Within reports whether p is another path, or lies below it.
func (p Path) Within(other Path) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}

// Overlaps reports whether one of two paths lies within the other.
func (p Path) Overlaps(other Path) bool { return p.Within(other) || other.Within(p) }

// Get returns the field of decoded JSON, without copying it.
func (p Path) Get(value any) (_ any, found bool) {
	for _, step := range p {
		if items, _ := value.([]any); step.InList && step.Index < len(items) {
			value = items[step.Index]
		} else if fields, _ := value.(map[string]any); step.InList {
			return nil, false
		} else if value, found = fields[step.Key]; !found {
			return nil, false
		}
	}
	return value, true
}

// Set replaces a field whose parent exists. A nil value removes a key.
func (p Path) Set(root, value any) {
	if len(p) == 0 {
		return
	}
	last := p[len(p)-1]
	switch parent, _ := p[:len(p)-1].Get(root); parent := parent.(type) {
	case []any:
		if last.InList && last.Index < len(parent) {
			parent[last.Index] = value
		}
	case map[string]any:
		if parent[last.Key] = value; value == nil {
			delete(parent, last.Key)
		}
	}
}

// Find returns, in order, the paths of the strings that match, and of the keys that do.
func Find(value any, match func(string) bool) []Path { return find(nil, value, match) }

func find(at Path, value any, match func(string) bool) (found []Path) {
	switch value := value.(type) {
	case string:
		if match(value) {
			return []Path{at}
		}
	case []any:
		for i, item := range value {
			found = append(found, find(at.Index(i), item, match)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if match(key) {
				found = append(found, at.Child(key))
			} else {
				found = append(found, find(at.Child(key), value[key], match)...)
			}
		}
	}
	return found
}
