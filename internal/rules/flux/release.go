package flux

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// RunningImage is the image of the process that acts, or else the one that is meant to.
func RunningImage(c *install.Controller) string {
	if leader := c.Leader(); leader != nil {
		return leader.Container.Image
	}
	if running := c.Running(); len(running) > 0 {
		return running[0].Container.Image
	}
	return c.Spec.Image
}

// allImages are the template's image, then those of the processes that run.
func allImages(c *install.Controller) []string {
	images := []string{c.Spec.Image}
	for _, p := range c.Running() {
		images = append(images, p.Container.Image)
	}
	return images
}

func tagOf(image string) string { return profile.ParseImage(image).Tag }

func (in *Install) minorsOf(c *install.Controller, image string) []*semver.Version {
	return in.Registry.FluxMinors(c.Profile.Name, profile.ParseImage(image).Version())
}

// candidates returns the releases that pin exactly the images that run.
func (in *Install) candidates() []profile.Release {
	var common []profile.Release
	for i, c := range in.Core {
		shipping := in.Registry.Shipping(c.Profile.Name, tagOf(RunningImage(c)))
		if i > 0 {
			shipping = slices.DeleteFunc(shipping, func(r profile.Release) bool { return !profile.Includes(common, r.Version) })
		}
		common = shipping
	}
	return common
}

// commonMinor returns the Flux minor that most controllers run, or nil. Of two, it takes the later.
func (in *Install) commonMinor() *semver.Version {
	var votes []*semver.Version
	for _, c := range in.Core {
		votes = append(votes, in.minorsOf(c, RunningImage(c))...)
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

func (in *Install) label() *semver.Version {
	return profile.ParseVersion(install.VersionLabel(in.Core...))
}

// Identify returns the release that runs. The images give a set of releases and
// the label picks among them. Failing that, it returns only the minor, or nil.
func (in *Install) Identify() (version *semver.Version, exact bool) {
	label, minor := in.label(), in.Minor
	if candidates := in.candidates(); len(candidates) > 0 {
		// A label past the catalog can share its images with the last release in it.
		if label != nil && profile.MinorOf(label).Equal(minor) {
			_, known := in.Registry.FindRelease(label)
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
func (in *Install) Release() string {
	switch version, exact := in.Identify(); {
	case version == nil:
		return ""
	case exact:
		return profile.Tag(version)
	default:
		return "v" + profile.Minor(version) + ".x"
	}
}

// vouchedFor reports whether a controller's label names a release that the catalog
// lacks, and the image could be part of it: its minor fits, and it is no older
// than in the last release that is known.
func (in *Install) vouchedFor(c *install.Controller, image string) bool {
	label := profile.ParseVersion(install.VersionLabel(c))
	if label == nil || profile.Includes(in.Registry.Releases(), label) || !slices.ContainsFunc(in.minorsOf(c, image), profile.MinorOf(label).Equal) {
		return false
	}
	nearest, _ := in.NearestRelease(label)
	pin := nearest.Pins[c.Profile.Name]
	return pin == nil || !profile.ParseImage(image).Version().LessThan(pin)
}
