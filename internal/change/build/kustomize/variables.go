package kustomize

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var variableName = pattern(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

// pattern compiles a regular expression on its first use, which most runs of the program never come to.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// variables are the inputs of a Kustomization's substitution.
type variables struct {
	// Enabled is false if Flux would replace nothing.
	Enabled bool
	Strict  bool
	Values  map[string]variable `json:",omitempty"`
	// Open is set if any other name may have a value, too.
	Open bool
	// Inherited are unknown to the parent, and were left in this Kustomization's patches and the like.
	Inherited []string `json:",omitempty"`
	// Faults are why the variables cannot be loaded.
	Faults []build.Fault
}

type variable struct {
	Value   string
	Unknown bool
}

func placeholder(name string) string { return "${" + name + "}" }

func (v *variables) get(name string) (value variable, set bool) {
	if value, set = v.Values[name]; !set && (v.Open || slices.Contains(v.Inherited, name)) {
		return variable{placeholder(name), true}, true
	}
	return value, set
}

// loadVariables reads substituteFrom in order, and then the inline values: the last one wins.
func loadVariables(in Input) variables {
	spec := in.Kustomization.Spec.PostBuild
	if spec == nil {
		return variables{}
	}
	v := variables{Values: map[string]variable{}}
	for _, from := range spec.SubstituteFrom {
		ref := model.Ref{Kind: from.Kind, Namespace: in.Kustomization.Namespace, Name: from.Name}
		switch object, known := in.Variables[ref]; {
		case ref.Kind != "ConfigMap" && ref.Kind != "Secret":
		case !known:
			v.addUnknown()
		case object != nil:
			v.addObject(ref, object)
		case !from.Optional:
			v.Faults = append(v.Faults, build.Fault{Reason: build.InputMissing, Object: ref, Message: fmt.Sprintf("substituteFrom names %s, which does not exist", ref)})
		}
	}
	for name, value := range spec.Substitute {
		v.add(in.Definition, field.NewPath("spec", "postBuild", "substitute", name), value)
	}
	for _, name := range slices.Sorted(maps.Keys(v.Values)) {
		if !variableName().MatchString(name) {
			v.Faults = append(v.Faults, build.Failure("", "%q is no valid name for a variable", name))
		}
	}
	v.Enabled = len(v.Values) > 0 || v.Open || spec.SubstituteStrategy == kustomizev1.SubstituteStrategyAlways
	v.Strict = v.Enabled && in.Strict
	return v
}

// addUnknown is for an object that may set any variable.
func (v *variables) addUnknown() {
	v.Open = true
	for name, earlier := range v.Values {
		v.Values[name] = variable{earlier.Value, true}
	}
}

// addObject takes only the keys of a Secret, so that its values reach no other object.
func (v *variables) addObject(ref model.Ref, object *build.Object) {
	for _, section := range secretSections {
		path := field.NewPath(section)
		if slices.ContainsFunc(object.Unknown, path.Within) {
			v.addUnknown()
		}
		// The API server will refuse a value of the wrong type, and that is not for a build to say.
		values, _ := object.Manifest.Object[section].(map[string]any)
		for name, value := range values {
			switch text, _ := value.(string); {
			case len(build.VariablesIn(name, object.UnknownVariables)) > 0:
				v.Open = true
			case ref.Kind == "Secret" && isValidKey(name):
				v.Values[name] = variable{placeholder(name), true}
			case ref.Kind == "ConfigMap" && section == "data":
				v.add(object, path.Child(name), text)
			}
		}
	}
}

// add takes a variable from a field, whose key is its name.
func (v *variables) add(from *build.Object, path field.Path, value string) {
	name := path[len(path)-1].Key
	if from.Encrypted && isCiphertext(value) {
		v.Values[name] = variable{placeholder(name), true}
	} else {
		v.Values[name] = variable{strings.ReplaceAll(value, "\n", ""), isUnknown(from, path, value)}
	}
}
