package diff

import (
	"reflect"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// unknown takes the place of a stand-in. Two are equal if their stand-ins are.
type unknown struct{ standIn any }

// random takes the place of what differs between two builds of the same input.
type random struct{}

// MarshalJSON leaves a typed field zero.
func (unknown) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// MarshalJSON leaves a typed field zero.
func (random) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// known returns a manifest in which nothing passes for a value that is none. o may be nil.
func known(o *build.Object) map[string]any {
	if o == nil {
		return nil
	}
	if len(o.Unknown)+len(o.Random) == 0 {
		return o.Manifest.Object
	}
	manifest := o.Manifest.DeepCopy().Object
	for _, path := range o.Unknown {
		replace(manifest, path, func(standIn any) any { return unknown{standIn} })
	}
	for _, path := range o.Random {
		replace(manifest, path, func(any) any { return random{} })
	}
	return manifest
}

func replace(manifest map[string]any, path field.Path, with func(any) any) {
	if len(path) == 0 {
		for key, value := range manifest {
			manifest[key] = with(value)
		}
	} else if value, found := path.Get(manifest); found {
		path.Set(manifest, with(value))
	}
}

// sameButForChance needs only one side to be marked as random: two renders of the other may have agreed by luck.
func sameButForChance(from, to any) bool {
	return reflect.DeepEqual(from, to) || (from != nil && to != nil && (from == random{} || to == random{}))
}
