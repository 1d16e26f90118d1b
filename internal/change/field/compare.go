package field

import (
	"maps"
	"reflect"
	"slices"
)

// Difference is a field that two manifests do not share. From or To is nil where it is absent.
type Difference struct {
	Path     Path
	From, To any
}

// Compare returns, in order, where two decoded manifests differ. A list whose
// length changed is one difference, since its indexes no longer match.
func Compare(before, after any) []Difference { return compare(nil, before, after) }

func compare(at Path, before, after any) (all []Difference) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				all = append(all, compare(at.Child(key), before[key], after[key])...)
			}
			return all
		}
	case []any:
		if after, ok := after.([]any); ok && len(before) == len(after) {
			for i := range before {
				all = append(all, compare(at.Index(i), before[i], after[i])...)
			}
			return all
		}
	}
	return []Difference{{at, before, after}}
}
