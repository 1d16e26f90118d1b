package profile

import (
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// Change is a difference in behaviour that a Flux release brought to existing
// objects. It touches an object of its Kind that sets any of Fields and none of Unless.
type Change struct {
	Since *semver.Version `json:"since"`
	Kind  string          `json:"kind"`
	// Fields are dotted paths without array indexes, such as spec.postBuild. One
	// may ask for a scalar's value, as spec.provider=azure does. With none, every
	// object of the kind is meant.
	Fields []string `json:"fields"`
	// Unless has the form of Fields.
	Unless []string `json:"unless"`
	// UnlessGate is a feature gate that makes the change moot when the controller
	// sets it, to either value.
	UnlessGate string `json:"unlessGate"`
	// Summary is one clause.
	Summary string `json:"summary"`
	Advice  string `json:"advice"`
	// Source is the address of upstream's account of it.
	Source string `json:"source"`
}

var knownChanges = sync.OnceValue(func() []Change {
	var changes []Change
	err := yaml.UnmarshalStrict(must(data.ReadFile("data/changes.yaml")), &changes)
	return must(changes, err)
})

// Changes returns, oldest first, the changes after one Flux version and up to
// another. It returns none if either version is unknown.
func (r *Registry) Changes(from, to *semver.Version) []Change {
	if from == nil || to == nil {
		return nil
	}
	var found []Change
	for _, change := range knownChanges() {
		if change.Since.GreaterThan(from) && !change.Since.GreaterThan(to) {
			found = append(found, change)
		}
	}
	return found
}

// WatchedFields lists, sorted, every entry of Fields and Unless for a kind.
func (r *Registry) WatchedFields(kind string) []string {
	fields := sets.New[string]()
	for _, change := range knownChanges() {
		if change.Kind == kind {
			fields.Insert(change.Fields...).Insert(change.Unless...)
		}
	}
	return sets.List(fields)
}

// Touches reports whether the change applies to an object that sets these of the WatchedFields.
func (c Change) Touches(kind string, fields []string) bool {
	isSet := func(field string) bool { return slices.Contains(fields, field) }
	return c.Kind == kind && (len(c.Fields) == 0 || slices.ContainsFunc(c.Fields, isSet)) && !slices.ContainsFunc(c.Unless, isSet)
}
