package state

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Placeholder matches a variable that a build has left as it is, because its value is unknown.
var Placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

// Object is what an applier applies.
type Object struct {
	// Ref has a namespace only if its kind does.
	model.Ref
	// Object has no Manifest if only an inventory names it.
	*build.Object
	By model.Ref
}

// RefOf names an object as its own metadata does.
func RefOf(object *unstructured.Unstructured) model.Ref { return build.RefOf(object) }

// AsBuilt wraps a live object, all of whose fields are known.
func AsBuilt(live *unstructured.Unstructured) *build.Object {
	if live == nil {
		return nil
	}
	return &build.Object{Ref: RefOf(live), Manifest: live}
}

// IsCustom reports whether an API group is not Kubernetes' own.
func IsCustom(group string) bool {
	return !scheme.Scheme.IsGroupRegistered(group) && group != KindCRD.Group && group != "apiregistration.k8s.io"
}

// HasUnknownName reports whether a variable of unknown value was left in a name.
func HasUnknownName(ref model.Ref) bool { return strings.Contains(ref.Namespace+ref.Name, "${") }

// generatedName ends with a hash, in the letters that kustomize takes for that.
var generatedName = regexp.MustCompile(`^(.+)-[245-9bcdfghkmt]{10}$`)

// GeneratedName returns a name as its generator has it, without the hash that kustomize appends.
func GeneratedName(ref model.Ref) string { return generatedName.ReplaceAllString(ref.Name, "$1") }

var namePath = field.NewPath("metadata", "name")

// IsNamed reports whether Ref is what the cluster will call the object.
func (o *Object) IsNamed() bool { return !HasUnknownName(o.Ref) && o.Knows(namePath) }

// mayBe reports whether an object whose name is not known could be another.
func (o *Object) mayBe(other model.Ref) bool {
	name := Placeholder.ReplaceAllString(o.Name, "*")
	if name == o.Name && !o.Knows(namePath) {
		name = "*"
	}
	matches, _ := path.Match(Placeholder.ReplaceAllString(o.Namespace, "*")+"/"+name, other.Namespace+"/"+other.Name)
	return matches && GroupKind(o.Ref) == GroupKind(other)
}

// Guessed returns the fields that hold something other than what Flux would apply.
func Guessed(o *build.Object) []field.Path { return slices.Concat(o.Unknown, o.Random) }

// WithoutGuesses returns a manifest less its Guessed fields. It must not be changed.
func WithoutGuesses(o *build.Object) *unstructured.Unstructured {
	guessed := Guessed(o)
	if len(guessed) == 0 {
		return o.Manifest
	}
	known := o.Manifest.DeepCopy()
	for _, path := range guessed {
		path.Set(known.Object, nil)
	}
	return known
}

// Decode reads a part of a manifest into its Go type. It returns nil if the part is absent.
func Decode[T any](manifest *unstructured.Unstructured, path ...string) (*T, error) {
	if manifest == nil {
		return nil, nil
	}
	part, _ := field.NewPath(path...).Get(manifest.Object)
	fields, present := part.(map[string]any)
	if !present {
		return nil, nil
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed); err != nil {
		return nil, err
	}
	return typed, nil
}

// Known is Decode for the fields that a build knows. It also returns nil for a part of the wrong type, which the
// check of the object's schema reports. o may be nil.
func Known[T any](o *build.Object, path ...string) *T {
	if o == nil || o.Manifest == nil {
		return nil
	}
	typed, _ := Decode[T](WithoutGuesses(o), path...)
	return typed
}

// Keys returns those of a ConfigMap or a Secret.
func Keys(manifest *unstructured.Unstructured) (keys []string) {
	for _, name := range dataFields {
		data, _ := manifest.Object[name].(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(data))
	}
	return keys
}

var dataFields = []string{"data", "binaryData", "stringData"}

// Sorted returns the values of a map in the order of their names.
func Sorted[T any](objects map[model.Ref]T) []T {
	sorted := make([]T, 0, len(objects))
	for _, ref := range slices.SortedFunc(maps.Keys(objects), model.Ref.Compare) {
		sorted = append(sorted, objects[ref])
	}
	return sorted
}
