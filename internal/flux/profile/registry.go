package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Registry is the profiles and the releases that a run knows. It does not change
// once it is built, so runs may share one.
type Registry struct {
	profiles      []*Profile
	releases      []Release
	announcements []announcement
	// minors are the minors of releases, oldest first.
	minors    []*semver.Version
	overrides json.RawMessage
}

// source is a document and the name that its faults are reported under.
type source struct {
	name string
	document
}

// builder lays documents over one another.
type builder struct {
	profiles      map[string]*Profile
	releases      map[string]Release
	announcements map[string]announcement
}

// newRegistry validates the sources. An entry replaces any of the same name or
// version in an earlier source.
func newRegistry(sources []source) (*Registry, error) {
	b := builder{profiles: map[string]*Profile{}, releases: map[string]Release{}, announcements: map[string]announcement{}}
	// Every profile comes first, so that a release may name one from a later source.
	for _, add := range []func(*validator, document){b.addProfiles, b.addReleases, b.addMinors} {
		for _, s := range sources {
			var v validator
			add(&v, s.document)
			if len(v.faults) > 0 {
				return nil, fmt.Errorf("%s: %w", s.name, v.faults.ToAggregate())
			}
		}
	}
	r := &Registry{
		profiles:      slices.SortedFunc(maps.Values(b.profiles), func(x, y *Profile) int { return cmp.Compare(x.Name, y.Name) }),
		releases:      slices.SortedFunc(maps.Values(b.releases), func(x, y Release) int { return x.Version.Compare(y.Version) }),
		announcements: slices.SortedFunc(maps.Values(b.announcements), func(x, y announcement) int { return x.minor.Compare(y.minor) }),
	}
	for _, release := range r.releases {
		r.minors = append(r.minors, MinorOf(release.Version))
	}
	r.minors = slices.CompactFunc(r.minors, (*semver.Version).Equal)
	return r, nil
}

func (b builder) addProfiles(v *validator, d document) {
	seen := sets.New[string]()
	for i, spec := range d.Profiles {
		path := field.NewPath("profiles").Index(i)
		// The checks look Flux's controllers and its operator up by name.
		if earlier := b.profiles[spec.Name]; earlier != nil && earlier.Role != spec.Role {
			v.add(field.Invalid(path.Child("role"), string(spec.Role), fmt.Sprintf("must stay %s, as in the profile that it replaces", earlier.Role)))
		}
		b.profiles[unique(v, path.Child("name"), spec.Name, seen)] = spec.convert(v, path)
	}
}

func (b builder) addReleases(v *validator, d document) {
	seen := sets.New[string]()
	for i, spec := range d.Releases {
		path := field.NewPath("releases").Index(i)
		b.requireFlux(v, path.Child("controllers"), slices.Sorted(maps.Keys(spec.Controllers)))
		if release := spec.convert(v, path); release.Version != nil {
			b.releases[unique(v, path.Child("version"), Tag(release.Version), seen)] = release
		}
	}
}

func (b builder) addMinors(v *validator, d document) {
	seen := sets.New[string]()
	for i, spec := range d.Minors {
		path := field.NewPath("minors").Index(i)
		for j, gate := range spec.RetiredGates {
			b.requireFlux(v, path.Child("retiredGates").Index(j).Child("controllers"), gate.Controllers)
		}
		if a := spec.convert(v, path); a.minor != nil {
			b.announcements[unique(v, path.Child("version"), Minor(a.minor), seen)] = a
		}
	}
}

func (b builder) requireFlux(v *validator, path *field.Path, names []string) {
	for _, name := range names {
		if p := b.profiles[name]; p == nil || p.Role != RoleFlux {
			v.add(field.Invalid(path, name, "must name a profile with the role flux"))
		}
	}
}

// unique returns key, and records a fault if it was seen before.
func unique(v *validator, path *field.Path, key string, seen sets.Set[string]) string {
	if seen.Has(key) {
		v.add(field.Duplicate(path, key))
	}
	seen.Insert(key)
	return key
}
