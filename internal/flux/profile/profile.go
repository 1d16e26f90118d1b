// Package profile holds what differs by controller and by version, as data: the
// controllers' profiles, the catalog of Flux releases and what upgrades change.
package profile

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/utils/ptr"
)

// The controllers that the root sync and the operator install depend on by name.
const (
	SourceController    = "source-controller"
	KustomizeController = "kustomize-controller"
	HelmController      = "helm-controller"
	Operator            = "flux-operator"
)

// Role says how a controller relates to Flux.
type Role string

// The roles.
const (
	RoleFlux     Role = "flux"
	RoleOperator Role = "operator"
	RoleAddon    Role = "addon"
)

var roles = []Role{RoleFlux, RoleOperator, RoleAddon}

// Profile describes one controller in all its versions.
type Profile struct {
	Name string
	Role Role
	// Images are further names of its image, as the last segments of a repository.
	Images []string
	// Labels are further values of app.kubernetes.io/name that its workloads carry.
	Labels []string
	// Parts are the profiles of other workloads that an add-on cannot work without.
	Parts []string
	// IgnoredContainers names the containers that run its image as another program.
	IgnoredContainers []string
	// ActsInParallel marks a controller whose replicas may all act with no election.
	ActsInParallel bool
	// Default marks the controllers that flux install includes unasked.
	Default bool
	// ServesArtifacts marks a controller whose file server, and so its readiness,
	// starts only once it leads.
	ServesArtifacts bool
	// ReceivesEvents marks the controller that others name in --events-addr.
	ReceivesEvents bool
	// Services are the names of the Services that upstream ships for it.
	Services []string
	APIs     []API
	// ProbePaths lists the paths that early versions do not serve.
	ProbePaths []ProbePath

	// versions is never empty, and is sorted oldest first.
	versions []traitsSince
}

// ProbePath is a health endpoint that a controller gained along the way.
type ProbePath struct {
	Path  string
	Since *semver.Version
	// ChartSince is the Helm chart version that began to probe it.
	ChartSince string
}

// MatchesImage reports whether an image is this controller's, in any registry.
func (p *Profile) MatchesImage(image Image) bool {
	repository := "/" + strings.TrimSuffix(image.Repository, "-fips")
	endsIn := func(name string) bool { return strings.HasSuffix(repository, "/"+name) }
	if endsIn(p.Name) {
		return true
	}
	// A further name may have been a predecessor's before the first version.
	if version := image.Version(); version != nil && version.LessThan(p.versions[0].since) {
		return false
	}
	return slices.ContainsFunc(p.Images, endsIn)
}

// All returns every profile, sorted by name.
func (r *Registry) All() []*Profile { return r.profiles }

// Named returns the profile with this name, or nil.
func (r *Registry) Named(name string) *Profile {
	for _, p := range r.profiles {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Names lists the profiles that have a role.
func (r *Registry) Names(role Role) []string {
	var names []string
	for _, p := range r.profiles {
		if p.Role == role {
			names = append(names, p.Name)
		}
	}
	return names
}

// Defaults lists the controllers that flux install includes unasked.
func (r *Registry) Defaults() []string {
	return slices.DeleteFunc(r.Names(RoleFlux), func(name string) bool { return !r.Named(name).Default })
}

// WithParts adds to some names those of their profiles' parts.
func (r *Registry) WithParts(names []string) []string {
	all := slices.Clone(names)
	for _, name := range names {
		for _, part := range ptr.Deref(r.Named(name), Profile{}).Parts {
			if !slices.Contains(all, part) {
				all = append(all, part)
			}
		}
	}
	return all
}

// Generic returns a profile for a controller of which nothing is known.
func Generic(name string) *Profile {
	return &Profile{Name: name, Role: RoleAddon, ActsInParallel: true, versions: []traitsSince{{since: semver.New(0, 0, 0, "", "")}}}
}
