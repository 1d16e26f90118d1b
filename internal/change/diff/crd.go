package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const crdKind = "CustomResourceDefinition.apiextensions.k8s.io"

// schemaFields takes the place of a version's schema. It has the keywords of each field, by the field's path.
type schemaFields map[string]map[string]any

func asSchema(value any) schemaFields {
	fields, _ := value.(schemaFields)
	return fields
}

func compareCRDs(from, to map[string]any) []difference {
	differences, versions := compare(withSchemasSummed(from), withSchemasSummed(to)), field.NewPath("spec", "versions")
	earlier, _ := versions.Get(from)
	later, _ := versions.Get(to)
	if !sameButForChance(earlier, later) && !slices.ContainsFunc(differences, func(d difference) bool { return d.path.Overlaps(versions) }) {
		return append(differences, difference{place: place{path: versions}, from: note("descriptions"), to: note("descriptions")})
	}
	return differences
}

// withSchemasSummed copies only what leads to the schemas.
func withSchemasSummed(crd map[string]any) map[string]any {
	spec, _ := crd["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	if len(versions) == 0 {
		return crd
	}
	crd, spec, versions = maps.Clone(crd), maps.Clone(spec), slices.Clone(versions)
	crd["spec"], spec["versions"] = spec, versions
	for i, item := range versions {
		if schema, found := field.NewPath("schema", "openAPIV3Schema").Get(item); found {
			version, _ := item.(map[string]any)
			version, fields := maps.Clone(version), schemaFields{}
			fields.add("", schema)
			versions[i], version["schema"] = version, fields
		}
	}
	return crd
}

func (s schemaFields) add(path string, schema any) {
	keywords, isSchema := schema.(map[string]any)
	if !isSchema {
		return
	}
	s[path] = maps.Clone(keywords)
	properties, _ := keywords["properties"].(map[string]any)
	for name, property := range properties {
		s.add(strings.TrimPrefix(path+"."+name, "."), property)
	}
	s.add(path+"[]", keywords["items"])
	for _, keyword := range []string{"properties", "items", "description"} {
		delete(s[path], keyword)
	}
}

// lacking returns the outermost fields of s that other lacks.
func (s schemaFields) lacking(other schemaFields) (paths []string) {
	for path := range s {
		parent := path[:max(strings.LastIndexAny(path, ".["), 0)]
		if other[path] == nil && other[parent] != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (p place) showSchemas(from, to schemaFields) (shown []model.FieldChange) {
	list := func(paths []string) string {
		slices.Sort(paths)
		return p.spell(note(strings.Join(paths, ", ")))
	}
	var altered []string
	for path, keywords := range to {
		if from[path] != nil && !reflect.DeepEqual(from[path], keywords) {
			altered = append(altered, cmp.Or(path, "(top)"))
		}
	}
	if removed := from.lacking(to); len(removed) > 0 {
		shown = append(shown, fieldChange(fmt.Sprintf("%s (%d removed)", p, len(removed)), list(removed), "", false))
	}
	if added := to.lacking(from); len(added) > 0 {
		shown = append(shown, fieldChange(fmt.Sprintf("%s (%d added)", p, len(added)), "", list(added), false))
	}
	if len(altered) > 0 {
		shown = append(shown, fieldChange(fmt.Sprintf("%s (%d with other rules)", p, len(altered)), list(altered), list(altered), false))
	}
	return shown
}
