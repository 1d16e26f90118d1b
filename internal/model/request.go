package model

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const clusterWide = " cluster-wide"

// Request is a read or a write, as RBAC sees it.
type Request struct {
	Verb string
	// Resource may carry a subresource, as in pods/log.
	Resource schema.GroupResource
	// Namespace is empty for a request that is cluster-wide.
	Namespace string
	// Path stands in for what is no resource, such as /version.
	Path string
}

// String returns words such as "list pods in default".
func (r Request) String() string {
	switch {
	case r.Resource.Empty():
		return r.Verb + " " + r.Path
	case r.Namespace == "":
		return r.Verb + " " + r.Resource.String() + clusterWide
	default:
		return r.Verb + " " + r.Resource.String() + " in " + r.Namespace
	}
}

// MarshalText gives the form that recordings hold.
func (r Request) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reverses MarshalText.
func (r *Request) UnmarshalText(text []byte) error {
	verb, target, _ := strings.Cut(string(text), " ")
	resource, namespace, namespaced := strings.Cut(target, " in ")
	resource, everywhere := strings.CutSuffix(resource, clusterWide)
	if namespaced || everywhere {
		*r = Request{Verb: verb, Resource: schema.ParseGroupResource(resource), Namespace: namespace}
	} else {
		*r = Request{Verb: verb, Path: target}
	}
	return nil
}

// IsUnguarded reports whether the role for dry runs has no write on a group. No policy sees admission's
// own objects or the reviews, and the others could undo the policy's work if it were ever missing.
func IsUnguarded(group string) bool {
	switch group {
	case "admissionregistration.k8s.io", "rbac.authorization.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io", "authorization.k8s.io", "certificates.k8s.io":
		return true
	default:
		return false
	}
}
