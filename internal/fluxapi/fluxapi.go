// Package fluxapi lists Flux's kinds, and the requests that are made for them.
package fluxapi

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
)

// The kinds that rules know by name.
const (
	Kustomization    = "Kustomization"
	GitRepository    = "GitRepository"
	ExternalArtifact = "ExternalArtifact"
)

// The reasons in a Ready condition that rules know by name.
const (
	ReasonSucceeded         = "ReconciliationSucceeded"
	ReasonHealthCheckFailed = "HealthCheckFailed"
)

const sourceGroup = "source.toolkit.fluxcd.io"

// Kind is one of Flux's kinds, in all its API versions.
type Kind struct {
	Name, Group, Resource string
}

// SyncKinds are the kinds that a root sync can be made of.
var SyncKinds = []Kind{
	{Kustomization, "kustomize.toolkit.fluxcd.io", "kustomizations"},
	{GitRepository, sourceGroup, "gitrepositories"},
	{"OCIRepository", sourceGroup, "ocirepositories"},
	{"Bucket", sourceGroup, "buckets"},
	{ExternalArtifact, sourceGroup, "externalartifacts"},
}

// GetInstance reads the Flux Operator's FluxInstance.
var GetInstance = access.Rule{Verb: "get", Group: "fluxcd.controlplane.io", Resource: "fluxinstances", Grants: access.Basic}

// ListRoots finds a root that nothing names.
var ListRoots = SyncKinds[0].rule("list", access.Basic)

// Named looks a kind up.
func Named(name string) (Kind, bool) {
	i := slices.IndexFunc(SyncKinds, func(k Kind) bool { return k.Name == name })
	if i < 0 {
		return Kind{}, false
	}
	return SyncKinds[i], true
}

// CRD is the name of the kind's definition.
func (k Kind) CRD() string { return k.Resource + "." + k.Group }

// Get reads one object.
func (k Kind) Get() access.Rule { return k.rule("get", access.Basic) }

// Patch asks an object to reconcile.
func (k Kind) Patch() access.Rule { return k.rule("patch", access.Reconcile) }

func (k Kind) rule(verb string, grants access.Grant) access.Rule {
	return access.Rule{Verb: verb, Group: k.Group, Resource: k.Resource, Grants: grants}
}

// SyncReads are the requests that read a root sync.
func SyncReads() []access.Rule {
	var rules []access.Rule
	for _, kind := range SyncKinds {
		rules = append(rules, kind.Get())
	}
	return rules
}

// SyncWrites are the requests that ask a root sync to reconcile.
func SyncWrites() []access.Rule {
	var rules []access.Rule
	for _, kind := range SyncKinds {
		// Whatever made an ExternalArtifact also keeps its status, and takes no requests.
		if kind.Name != ExternalArtifact {
			rules = append(rules, kind.Patch())
		}
	}
	return rules
}
