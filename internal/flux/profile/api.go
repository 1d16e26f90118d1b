package profile

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// API is a custom resource that a controller cannot start without.
type API struct {
	// CRD is the resource and group, such as buckets.source.toolkit.fluxcd.io.
	CRD string
	// Kind is the kind of its objects. An add-on's API may leave it empty.
	Kind string
	// Since is the Flux minor that added it, or nil.
	Since *semver.Version
	// Borrowed marks an API that another controller ships.
	Borrowed bool
	// Versions are listed oldest first.
	Versions []APIVersion
}

// APIVersion is one version of an API and the Flux minors that serve it.
type APIVersion struct {
	Name      string
	Since     *semver.Version
	RemovedIn *semver.Version
}

// apiVersionsKnownFrom is the first Flux minor whose API versions the profiles state.
var apiVersionsKnownFrom = semver.New(0, 41, 0, "", "")

// NeededVersion reports whether a Flux minor needs the API, and at which version. The
// version is empty when the minor is outside what the profiles know.
func (r *Registry) NeededVersion(a API, minor *semver.Version) (version string, needed bool) {
	if minor == nil {
		return "", a.Since == nil
	}
	if a.Since != nil && minor.LessThan(a.Since) {
		return "", false
	}
	if minor.LessThan(apiVersionsKnownFrom) || minor.GreaterThan(r.Newest().Version) {
		return "", true
	}
	for _, v := range slices.Backward(a.Versions) {
		if v.ServedBy(minor) {
			return v.Name, true
		}
	}
	return "", true
}

// ServedBy reports whether a Flux release serves this version.
func (v APIVersion) ServedBy(release *semver.Version) bool {
	return (v.Since == nil || !release.LessThan(v.Since)) && (v.RemovedIn == nil || release.LessThan(v.RemovedIn))
}

// FluxAPIs returns the APIs that Flux's controllers ship.
func (r *Registry) FluxAPIs() []API {
	var apis []API
	for _, p := range r.profiles {
		if p.Role != RoleFlux {
			continue
		}
		for _, api := range p.APIs {
			// A borrower's entry counts only where the controller that ships the API can start without it.
			if i := slices.IndexFunc(apis, func(known API) bool { return known.CRD == api.CRD }); i < 0 {
				apis = append(apis, api)
			} else if !api.Borrowed {
				apis[i] = api
			}
		}
	}
	return apis
}

// Group is the API's group.
func (a API) Group() string {
	_, group, _ := strings.Cut(a.CRD, ".")
	return group
}

// IsFluxGroup reports whether an API group, or a CRD's name, is one of Flux's own.
func IsFluxGroup(name string) bool {
	return strings.HasSuffix(name, ".toolkit.fluxcd.io") || strings.HasSuffix(name, ".extensions.fluxcd.io")
}
