package profile

import (
	"slices"

	"github.com/Masterminds/semver/v3"
)

// announcement is what upstream said of a Flux minor.
type announcement struct {
	minor        *semver.Version
	support      Support
	retiredGates []retiredGate
}

// Support is the range of Kubernetes that a Flux minor was announced for.
type Support struct {
	// Min is the oldest supported version.
	Min *semver.Version
	// Tested is the newest minor that was named. Upstream states no upper bound.
	Tested *semver.Version
}

// KubernetesSupport returns the range announced for a Flux version's minor, and
// false if that minor is not known.
func (r *Registry) KubernetesSupport(flux *semver.Version) (Support, bool) {
	for _, a := range r.announcements {
		if flux != nil && sameMinor(a.minor, flux) {
			return a.support, true
		}
	}
	return Support{}, false
}

// RetiredGates lists the feature gates of a controller that were announced as
// retired by a Flux version. That does not say that setting one is an error: a
// controller may accept a retired gate and ignore it.
func (r *Registry) RetiredGates(controller string, flux *semver.Version) []string {
	var names []string
	for _, a := range r.announcements {
		if flux == nil || MinorOf(flux).LessThan(a.minor) {
			break
		}
		for _, gate := range a.retiredGates {
			if slices.Contains(gate.Controllers, controller) {
				names = append(names, gate.Name)
			}
		}
	}
	return names
}
