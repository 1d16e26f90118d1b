package check

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// runningImage is the image of the process that acts, or else the one that is meant to.
func runningImage(c *install.Controller) string {
	if leader := leaderOf(c); leader != nil {
		return leader.Container.Image
	}
	if running := runningProcesses(c); len(running) > 0 {
		return running[0].Container.Image
	}
	return c.Spec.Image
}

// allImages are the template's image, then those of the processes that run.
func allImages(c *install.Controller) []string {
	images := []string{c.Spec.Image}
	for _, p := range runningProcesses(c) {
		images = append(images, p.Container.Image)
	}
	return images
}

func tagOf(image string) string { return profile.ParseImage(image).Tag }

// retagged is the argument of kubectl set image that moves a controller to a version.
func retagged(c *install.Controller, version *semver.Version) string {
	return c.Spec.Name + "=" + profile.ParseImage(c.Spec.Image).Repository + ":" + profile.Tag(version)
}

func minorsOf(c *install.Controller, image string) []*semver.Version {
	return profile.Embedded().FluxMinors(c.Profile.Name, profile.ParseImage(image).Version())
}

// candidates returns the releases that pin exactly the images that run.
func (j *judge) candidates() []profile.Release {
	var common []profile.Release
	for i, c := range j.flux {
		shipping := profile.Embedded().Shipping(c.Profile.Name, tagOf(runningImage(c)))
		if i > 0 {
			shipping = slices.DeleteFunc(shipping, func(r profile.Release) bool { return !profile.Includes(common, r.Version) })
		}
		common = shipping
	}
	return common
}

// commonMinor returns the Flux minor that most controllers run, or nil. Of two, it takes the later.
func (j *judge) commonMinor() *semver.Version {
	var votes []*semver.Version
	for _, c := range j.flux {
		votes = append(votes, minorsOf(c, runningImage(c))...)
	}
	if len(votes) == 0 {
		return nil
	}
	count := func(minor *semver.Version) (n int) {
		for _, vote := range votes {
			n += boolToInt(vote.Equal(minor))
		}
		return n
	}
	return slices.MaxFunc(votes, func(a, b *semver.Version) int { return cmp.Or(count(a)-count(b), a.Compare(b)) })
}

func (j *judge) label() *semver.Version { return profile.ParseVersion(install.VersionLabel(j.flux...)) }

// identify returns the release that runs. The images give a set of releases and
// the label picks among them. Failing that, it returns only the minor, or nil.
func (j *judge) identify() (version *semver.Version, exact bool) {
	label, minor := j.label(), j.minor
	if candidates := j.candidates(); len(candidates) > 0 {
		// A label past the catalog can share its images with the last release in it.
		if label != nil && profile.MinorOf(label).Equal(minor) {
			_, known := profile.Embedded().FindRelease(label)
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

// release names what runs, for the report.
func (j *judge) release() string {
	switch version, exact := j.identify(); {
	case version == nil:
		return ""
	case exact:
		return profile.Tag(version)
	default:
		return "v" + profile.Minor(version) + ".x"
	}
}
