package profile

import (
	"slices"

	"github.com/Masterminds/semver/v3"
)

// supportedMinors is how many minors upstream maintains at a time.
const supportedMinors = 3

// Release is one stable release of Flux.
type Release struct {
	Version *semver.Version
	// Kubernetes is the range that the release's own flux check accepts.
	Kubernetes string
	// Pins maps each controller of the release to its version.
	Pins map[string]*semver.Version
}

// Releases returns the catalog, oldest first.
func (r *Registry) Releases() []Release { return r.releases }

// Newest returns the last release in the catalog.
func (r *Registry) Newest() Release { return r.releases[len(r.releases)-1] }

// FindRelease looks a version up in the catalog.
func (r *Registry) FindRelease(version *semver.Version) (Release, bool) {
	i := slices.IndexFunc(r.releases, func(release Release) bool { return release.Version.Equal(version) })
	if i < 0 {
		return Release{}, false
	}
	return r.releases[i], true
}

// ReleasesOf returns the releases of a Flux minor.
func (r *Registry) ReleasesOf(minor *semver.Version) []Release {
	return slices.DeleteFunc(slices.Clone(r.releases), func(release Release) bool { return !sameMinor(release.Version, minor) })
}

// Shipping returns the releases that pin this tag of a controller, vendor suffix aside.
func (r *Registry) Shipping(controller, tag string) []Release {
	version := ParseVersion(tag)
	if version == nil || isPrerelease(tag) {
		return nil
	}
	var found []Release
	for _, release := range r.releases {
		if pin := release.Pins[controller]; pin != nil && pin.Equal(version) {
			found = append(found, release)
		}
	}
	return found
}

// Includes reports whether a version is among the releases.
func Includes(releases []Release, version *semver.Version) bool {
	return slices.ContainsFunc(releases, func(r Release) bool { return r.Version.Equal(version) })
}

// RunsOn reports whether a Kubernetes version meets the release's floor.
func (r Release) RunsOn(kubernetes *semver.Version) bool {
	floor, err := semver.NewConstraint(r.Kubernetes)
	return err != nil || floor.Check(kubernetes)
}

// FluxMinors returns, oldest first, the Flux minors that ship this minor of a
// controller. Past the catalog it counts on, as the two advance in step.
func (r *Registry) FluxMinors(controller string, version *semver.Version) []*semver.Version {
	if version == nil {
		return nil
	}
	var found []*semver.Version
	for _, release := range r.releases {
		if pin := release.Pins[controller]; pin != nil && sameMinor(pin, version) {
			found = append(found, MinorOf(release.Version))
		}
	}
	newest := r.Newest()
	if pin := newest.Pins[controller]; pin != nil && version.Major() == pin.Major() && version.Minor() > pin.Minor() {
		found = append(found, semver.New(newest.Version.Major(), newest.Version.Minor()+version.Minor()-pin.Minor(), 0, "", ""))
	}
	return slices.CompactFunc(found, (*semver.Version).Equal)
}

// MinorIndex numbers the Flux minors in release order, so that 0.41 and 2.0 are
// one apart.
func (r *Registry) MinorIndex(minor *semver.Version) int {
	index, _ := slices.BinarySearchFunc(r.minors, MinorOf(minor), (*semver.Version).Compare)
	if newest := r.Newest().Version; minor.Major() == newest.Major() && minor.Minor() > newest.Minor() {
		index += int(min(minor.Minor()-newest.Minor(), 1<<16)) - 1
	}
	return index
}

// EndOfLife reports whether upstream has stopped maintaining a release's minor.
func (r *Registry) EndOfLife(version *semver.Version) bool {
	return r.MinorIndex(version) < len(r.minors)-supportedMinors
}

// FluxOfChart returns the Flux release that a version of the community Helm
// chart installs, or nil.
func FluxOfChart(chart *semver.Version) *semver.Version {
	for _, row := range table("data/charts.csv")[1:] {
		if !chart.LessThan(semver.MustParse(row[0])) && !chart.GreaterThan(semver.MustParse(row[1])) {
			return semver.MustParse(row[2])
		}
	}
	return nil
}

func sameMinor(a, b *semver.Version) bool { return a.Major() == b.Major() && a.Minor() == b.Minor() }
