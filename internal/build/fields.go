package build

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// changedFields returns the paths at which two values of a manifest differ. A
// list whose length changed is one path, since its indexes no longer match.
func changedFields(path string, before, after any) []string {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	var fields []string
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				earlier, had := before[key]
				if later, has := after[key]; had != has {
					fields = append(fields, childPath(path, key))
				} else {
					fields = append(fields, changedFields(childPath(path, key), earlier, later)...)
				}
			}
			return fields
		}
	case []any:
		if after, ok := after.([]any); ok && len(before) == len(after) {
			for i := range before {
				fields = append(fields, changedFields(fmt.Sprintf("%s[%d]", path, i), before[i], after[i])...)
			}
			return fields
		}
	}
	return []string{path}
}

func childPath(path, key string) string {
	switch {
	case strings.Contains(key, "."):
		return path + "[" + key + "]"
	case path == "":
		return key
	}
	return path + "." + key
}
