// Package build turns a tree of Git into the objects that Flux would apply,
// each with its file, and compares two such builds.
//
// The tree is untrusted. A build runs no plugin, uses no network, reads no file
// outside the tree, writes none inside it, and stops at the limits in limits.go.
package build

import (
	"cmp"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ID identifies an object whatever its API version. The namespace is as built:
// kustomize gives one even to a custom resource that is cluster-scoped.
type ID struct{ Group, Kind, Namespace, Name string }

// IDOf returns the identity of an object.
func IDOf(object *unstructured.Unstructured) ID {
	return ID{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// String returns Kind/namespace/name, or Kind/name.
func (id ID) String() string { return path.Join(id.Kind, id.Namespace, id.Name) }

func (id ID) compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name), cmp.Compare(id.Group, other.Group))
}

// Result is what Flux would apply. Results share memory, so treat one as read-only.
type Result struct {
	// Kustomizations lists each parent before its children.
	Kustomizations []*Kustomization
}

// Kustomization is one Flux Kustomization and its build.
type Kustomization struct {
	ID ID
	// Definition is the Kustomization itself. It has no File if it is a root that no build redefines.
	Definition *Object
	// Parent applies this Kustomization. It is nil for a root.
	Parent *Kustomization
	Source ID
	// KubeConfig is set if the objects go to another cluster, and names the way to it.
	KubeConfig ID

	// Built is false if the objects are unknown. Faults or NotChecked then says why.
	Built bool
	// Objects may be known in spite of a fault, although Flux would apply none of them.
	Objects []*Object
	Faults  []Fault
	// NotChecked names what cannot be known from the tree. It fails nothing.
	NotChecked []Gap
}

// Remote reports whether the objects go to another cluster.
func (k *Kustomization) Remote() bool { return k.KubeConfig != ID{} }

// Object is a manifest after substitution and commonMetadata. It lacks the
// owner labels and the normalization that Flux adds as it applies.
type Object struct {
	ID       ID
	Manifest *unstructured.Unstructured
	// File holds the manifest or its generator, and is relative to the root of its tree.
	File string
	// Encrypted is set if SOPS hides some values.
	Encrypted bool
	// UnknownVariables are used, and may come from a Secret. Each has the value
	// that a ConfigMap gives it, or else stays as ${NAME}.
	UnknownVariables []string
}

// Exact reports whether Flux would apply just these values.
func (o *Object) Exact() bool { return !o.Encrypted && len(o.UnknownVariables) == 0 }
