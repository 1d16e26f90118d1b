package diff

import (
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const secretKind = "Secret"

// compareSecrets gives no value, and of the paths only what is surely a name. A mistake
// in a Secret's file, or in an env file, easily puts a value where a key should be.
func compareSecrets(from, to map[string]any, found []field.Difference) (fields []string, differences []difference) {
	doubtful := doubtfulKeys(from, to)
	for _, d := range found {
		fields = append(fields, secretPath(d.Path, doubtful).String())
	}
	seen := map[string]bool{}
	for _, d := range (place{exposure: secret}).compare(from, to) {
		if d.path = secretPath(d.path, doubtful); !seen[d.String()] {
			differences, seen[d.String()] = append(differences, d), true
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields), differences
}

func secretPath(path field.Path, doubtful map[string]bool) field.Path {
	keep := func(steps int, ok func(key string) bool) field.Path {
		if len(path) <= steps {
			return path
		}
		if last := path[steps]; !last.InList && ok(last.Key) {
			return path[:steps+1]
		}
		return path[:steps].Child(text.Masked)
	}
	switch top := path[0].Key; {
	case top == "data" || top == "stringData":
		return keep(1, func(key string) bool { return !doubtful[key] })
	case path.Within(field.NewPath("metadata", "labels")) || path.Within(field.NewPath("metadata", "annotations")):
		return keep(2, func(key string) bool { return len(validation.IsQualifiedName(key)) == 0 && ordinary.mask(key) == key })
	default:
		return keep(0, func(key string) bool {
			return slices.Contains([]string{"apiVersion", "metadata", "type", "immutable", "sops"}, key)
		})
	}
}

// doubtfulKeys may be values. An env file's line with no equals sign becomes a key with no value, and the padding
// of base64 passes for such a sign. One key that is not valid shows that a file was misread, and puts all in doubt.
func doubtfulKeys(secrets ...map[string]any) map[string]bool {
	doubtful := map[string]bool{}
	for _, manifest := range secrets {
		for _, part := range []string{"data", "stringData"} {
			entries, _ := manifest[part].(map[string]any)
			misread := false
			for key := range entries {
				misread = misread || len(validation.IsConfigMapKey(key)) > 0
			}
			for key, value := range entries {
				content, isText := value.(string)
				if decoded, err := base64.StdEncoding.DecodeString(content); err == nil && part == "data" {
					content = string(decoded)
				}
				empty := value == nil || (isText && strings.Trim(content, "=") == "")
				doubtful[key] = doubtful[key] || misread || empty || ordinary.mask(key) != key
			}
		}
	}
	return doubtful
}
