// Package build defines what files become once they are built. Its folders hold the ways to build them.
//
// The files are untrusted. A build runs no plugin, reads nothing but what it is handed, and stops at its limits.
package build

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Result is what an applier would apply. Results share memory, so treat one as read-only.
//
// A build that returns an error has no Result: this program failed to find out, and Flux might get through.
type Result struct {
	// Complete is false if the objects are unknown. Faults or Gaps then says why.
	Complete bool
	// Objects may be known in spite of a fault, although Flux would apply none of them.
	Objects []*Object
	Faults  []Fault
	Gaps    []Gap
	// Files are those of the tree that the build read, by their names in their own source.
	Files []string
}

// Object is a manifest as its applier would send it, but for the normalization and the labels of ownership.
type Object struct {
	// Ref is as built. A build does not know which custom kinds are cluster-scoped, and may give those a namespace.
	Ref      model.Ref
	Manifest *unstructured.Unstructured
	// File holds the manifest, its generator or its HelmRelease, and is relative to the root of its source.
	File string
	// Unknown are the fields that only a Secret or a key would show. Each holds a stand-in.
	Unknown []field.Path
	// Random are the fields that differ between two builds of the same input.
	Random []field.Path
	// Encrypted is set if SOPS hides some values. Those are among Unknown.
	Encrypted bool
	// UnknownVariables are used, and may come from a Secret. Each stays as ${NAME}, unless a ConfigMap gives it a value.
	// For a Secret they are part of its values, and must not be shown.
	UnknownVariables []string
	// UnsetVariables are used and have no value, under a Flux that puts in nothing for them. It is empty for a Secret.
	UnsetVariables []string
	// Hook is set for a hook of a chart, which Helm runs and does not keep in the release.
	Hook bool
	// FromCRDs is set for what is in a chart's crds folder, which Helm never deletes.
	FromCRDs bool
}

// RefOf names an object as its own metadata does.
func RefOf(object *unstructured.Unstructured) model.Ref {
	return model.Ref{Group: object.GroupVersionKind().Group, Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Knows reports whether a field, and all that is in it, is just what Flux would apply.
func (o *Object) Knows(path field.Path) bool {
	return !slices.ContainsFunc(o.Unknown, path.Overlaps) && !slices.ContainsFunc(o.Random, path.Overlaps)
}

// VariablesIn returns the names that are left in a text as ${NAME}.
func VariablesIn(text string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(text, "${"+name+"}") })
}

// Inputs are the ConfigMaps and Secrets that an applier takes variables or values from. A nil value is one that
// does not exist, and one with no entry is unknown. Of a Secret only the keys may be used, so that its values reach no other object.
type Inputs map[model.Ref]*Object

// Reason is the kind of a Fault.
type Reason string

// The reasons for which Flux would stop.
const (
	PathNotFound      Reason = "PathNotFound"
	BuildFailed       Reason = "BuildFailed"
	VariableUnset     Reason = "VariableUnset"
	DecryptionMissing Reason = "DecryptionMissing"
	// Misread is for a file that Flux would read otherwise than its author meant. Flux does not stop at that.
	Misread Reason = "Misread"
	// InputMissing is for a ConfigMap of variables or values, or a key of one.
	InputMissing Reason = "InputMissing"
	// RenderFailed is for a chart's schema, its kubeVersion, a template or a post-renderer.
	RenderFailed Reason = "RenderFailed"
)

// Fault is why an applier would not apply what was meant. Two builds that fail in
// the same way have equal Faults. None holds a value of a Secret.
type Fault struct {
	Reason Reason
	// Object and File are set where they can be told.
	Object  model.Ref
	File    string
	Message string
}

// Failure returns a Fault of the reason BuildFailed.
func Failure(file, format string, args ...any) Fault {
	return Fault{Reason: BuildFailed, File: file, Message: fmt.Sprintf(format, args...)}
}

func (f Fault) Error() string { return inFile(f.File, f.Message) }

// Unfinished is the error of a build that has at least found all the files of its tree that it rests on.
type Unfinished struct {
	Err   error
	Files []string
}

func (u Unfinished) Error() string { return u.Err.Error() }
func (u Unfinished) Unwrap() error { return u.Err }

// Gap is something that only a Secret, a key or a right that this program rightly lacks would show.
type Gap struct{ File, Message string }

func (g Gap) Error() string { return inFile(g.File, g.Message) }

func inFile(file, message string) string {
	if file == "" {
		return message
	}
	return file + ": " + message
}
