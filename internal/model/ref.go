package model

import (
	"cmp"
	"strings"
)

// Ref names an object.
type Ref struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns Kind/namespace/name or Kind/name, the forms of a report's subjects.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// Compare orders by kind, namespace, name and group.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), cmp.Compare(r.Group, other.Group))
}

// Is reports whether the object is of a kind.
func (r Ref) Is(k *Kind) bool { return r.Kind == k.Name && r.Group == k.Group }

// WithDefaultGroup completes a reference that names a kind of the table alone, as those in Flux's specs do.
func (r Ref) WithDefaultGroup() Ref {
	if k := kindsByName[r.Kind]; k != nil && r.Group == "" {
		r.Group = k.Group
	}
	return r
}

// ClusterRef names a cluster-scoped object, which recordings hold as Kind/name.
type ClusterRef Ref

// MarshalText gives the form that recordings hold.
func (r ClusterRef) MarshalText() ([]byte, error) { return []byte(Ref(r).String()), nil }

// UnmarshalText reverses MarshalText.
func (r *ClusterRef) UnmarshalText(text []byte) error {
	r.Kind, r.Name, _ = strings.Cut(string(text), "/")
	return nil
}

// InEitherScope returns what an owner's reference may name, as it does not say whether the owner has a namespace.
func (r Ref) InEitherScope() []Ref { return []Ref{r, {Group: r.Group, Kind: r.Kind, Name: r.Name}} }
