package build

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

// variables are the inputs of a Kustomization's substitution.
type variables struct {
	values map[string]variable
	// open is set if any other name may have a value, too.
	open bool
	// inherited are unknown to the parent, and may have been left in this Kustomization's patches.
	inherited []string
	// enabled is false if Flux would replace nothing.
	enabled bool
	strict  bool
}

type variable struct {
	value   string
	unknown bool
}

func placeholder(name string) string { return "${" + name + "}" }

func (v variables) get(name string) (value variable, set bool) {
	if value, set = v.values[name]; !set && (v.open || slices.Contains(v.inherited, name)) {
		return variable{placeholder(name), true}, true
	}
	return value, set
}

// loadVariables reads substituteFrom in order, and then the inline values: the last one wins.
func loadVariables(ctx context.Context, c *cluster, definition *Object, spec *postBuild, strict bool) (variables, error) {
	v := variables{values: map[string]variable{}, inherited: definition.UnknownVariables, strict: strict}
	if spec == nil {
		return v, nil
	}
	for _, from := range spec.SubstituteFrom {
		id := ID{Kind: from.Kind, Namespace: definition.ID.Namespace, Name: from.Name}
		if id.Kind != "ConfigMap" && id.Kind != "Secret" {
			continue
		}
		switch object, err := c.get(ctx, id); {
		case err != nil:
			v.open = true
			for name, earlier := range v.values {
				v.values[name] = variable{earlier.value, true}
			}
		case object != nil:
			v.addObject(object)
		case !from.Optional:
			return v, Fault{Reason: ConfigMapNotFound, Object: id, File: definition.File, Message: fmt.Sprintf("substituteFrom names %s, which does not exist", id)}
		}
	}
	v.add(definition, spec.Substitute)
	v.enabled = len(v.values) > 0 || v.open || spec.SubstituteStrategy == "Always"
	var invalid []string
	for name := range v.values {
		if !variableName.MatchString(name) {
			invalid = append(invalid, name)
		}
	}
	if len(invalid) > 0 {
		return v, failure(definition.File, "%q is no valid name for a variable", slices.Min(invalid))
	}
	return v, nil
}

// addObject takes only the keys of a Secret, so that its values reach no other object.
func (v variables) addObject(object *Object) {
	for _, field := range []string{"data", "stringData"} {
		// The API server will refuse a value of the wrong type, and that is not for a build to say.
		values, _ := decodeField[map[string]string](object, field)
		if object.ID.Kind == "ConfigMap" && !object.Encrypted {
			v.add(object, values)
			continue
		}
		for name := range values {
			v.values[name] = variable{placeholder(name), true}
		}
	}
}

func (v variables) add(from *Object, values map[string]string) {
	for name, value := range values {
		v.values[name] = variable{strings.ReplaceAll(value, "\n", ""), len(leftIn(value, from.UnknownVariables)) > 0}
	}
}

// leftIn returns the names whose placeholders are in a text.
func leftIn(text string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(text, placeholder(name)) })
}
