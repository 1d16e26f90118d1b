package install

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

// Versions says which release of Flux some controllers form.
type Versions struct {
	Registry *profile.Registry
	// Core are the controllers of Flux itself.
	Core []*Controller
	// Minor is the Flux minor that most of them run, or nil.
	Minor *semver.Version
}

// NewVersions takes the controllers of Flux itself.
func NewVersions(registry *profile.Registry, core []*Controller) *Versions {
	v := &Versions{Registry: registry, Core: core}
	v.Minor = v.commonMinor()
	return v
}

// RunningImage is the image of the process that acts, or else the one that is meant to.
func RunningImage(c *Controller) string {
	if leader := c.Leader(); leader != nil {
		return leader.Container.Image
	}
	if running := c.Running(); len(running) > 0 {
		return running[0].Container.Image
	}
	return c.Spec.Image
}

// TagOf returns the tag of an image.
func TagOf(image string) string { return profile.ParseImage(image).Tag }

// MinorsOf returns the Flux minors that an image of a controller is part of.
func (v *Versions) MinorsOf(c *Controller, image string) []*semver.Version {
	return v.Registry.FluxMinors(c.Profile.Name, profile.ParseImage(image).Version())
}

// Candidates returns the releases that pin exactly the images that run.
func (v *Versions) Candidates() []profile.Release {
	var common []profile.Release
	for i, c := range v.Core {
		shipping := v.Registry.Shipping(c.Profile.Name, TagOf(RunningImage(c)))
		if i > 0 {
			shipping = slices.DeleteFunc(shipping, func(r profile.Release) bool { return !profile.Includes(common, r.Version) })
		}
		common = shipping
	}
	return common
}

// commonMinor returns the Flux minor that most controllers run, or nil. Of two, it takes the later.
func (v *Versions) commonMinor() *semver.Version {
	var votes []*semver.Version
	for _, c := range v.Core {
		votes = append(votes, v.MinorsOf(c, RunningImage(c))...)
	}
	if len(votes) == 0 {
		return nil
	}
	count := func(minor *semver.Version) (n int) {
		for _, vote := range votes {
			if vote.Equal(minor) {
				n++
			}
		}
		return n
	}
	return slices.MaxFunc(votes, func(a, b *semver.Version) int { return cmp.Or(count(a)-count(b), a.Compare(b)) })
}

// Label is the release that the controllers are labelled with, or nil.
func (v *Versions) Label() *semver.Version {
	return profile.ParseVersion(VersionLabel(v.Core...))
}

// Identify returns the release that runs. The images give a set of releases and
// the label picks among them. Failing that, it returns only the minor, or nil.
func (v *Versions) Identify() (version *semver.Version, exact bool) {
	label, minor := v.Label(), v.Minor
	if candidates := v.Candidates(); len(candidates) > 0 {
		// A label past the catalog can share its images with the last release in it.
		if label != nil && profile.MinorOf(label).Equal(minor) {
			_, known := v.Registry.FindRelease(label)
			if !known || profile.Includes(candidates, label) {
				return label, true
			}
		}
		return candidates[len(candidates)-1].Version, true
	}
	if label != nil && (minor == nil || profile.MinorOf(label).Equal(minor)) {
		return label, true
	}
	return minor, false
}

// Release names what runs, for the report.
func (v *Versions) Release() string {
	switch version, exact := v.Identify(); {
	case version == nil:
		return ""
	case exact:
		return profile.Tag(version)
	default:
		return "v" + profile.Minor(version) + ".x"
	}
}

// VouchedFor reports whether a controller's label names a release that the catalog
// lacks, and the image could be part of it: its minor fits, and it is no older
// than in the last release that is known.
func (v *Versions) VouchedFor(c *Controller, image string) bool {
	label := profile.ParseVersion(VersionLabel(c))
	if label == nil || profile.Includes(v.Registry.Releases(), label) || !slices.ContainsFunc(v.MinorsOf(c, image), profile.MinorOf(label).Equal) {
		return false
	}
	nearest, _ := v.NearestRelease(label)
	pin := nearest.Pins[c.Profile.Name]
	return pin == nil || !profile.ParseImage(image).Version().LessThan(pin)
}

// NearestRelease returns the last release in the catalog that is not after version.
func (v *Versions) NearestRelease(version *semver.Version) (nearest profile.Release, found bool) {
	for _, release := range v.Registry.Releases() {
		if !release.Version.GreaterThan(version) {
			nearest, found = release, true
		}
	}
	return nearest, found
}
