package check

import (
	"cmp"
	"fmt"
	"math"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

func (j *judge) checkVersion() {
	j.noteUnlisted(cause.Version)
	for _, c := range j.controllers {
		if j.unreadable(j.about(cause.Version, c), podErrors(c)...) {
			continue
		}
		if c.Profile.Role == profile.RoleFlux {
			j.add(j.judgeSkew(c))
		} else {
			j.checkKubernetesRange(c)
		}
	}
	if len(j.flux) == 0 {
		return
	}
	j.checkFluxKubernetes()
	j.checkExpectedVersion()
	j.checkManifests()
	j.checkInstanceVersion()
	j.checkUpgradeTarget()
}

// aboutRelease starts a finding on a controller's part in the release.
func (j *judge) aboutRelease(c *install.Controller) Finding {
	f := j.about(cause.Version, c)
	f.domain = cause.Version
	return f.kubectl(j.want.Namespace, "get", "deployments", "-o", "wide")
}

func (j *judge) judgeSkew(c *install.Controller) Finding {
	f, image := j.aboutRelease(c), runningImage(c)
	minors := minorsOf(c, image)
	if len(minors) == 0 {
		if j.want.Manifests != nil {
			return f.holds("runs %s", image)
		}
		return f.has(cause.VersionUnknown, "%s runs %s, which is in no known release", c.Name(), image).run()
	}

	// The controllers that agree with most others are not the ones at fault.
	common, widest := j.minor, 0
	if apart(minors, []*semver.Version{common}) > 0 {
		for _, other := range j.flux {
			if theirs := minorsOf(other, runningImage(other)); len(theirs) > 0 {
				widest = max(widest, apart(minors, theirs))
			}
		}
	}
	newest := profile.Embedded().Newest()
	switch pin := newest.Pins[c.Profile.Name]; {
	case widest > 0:
		f = f.has(cause.VersionSkew, "%s %s is from Flux %s, and others are from %s", c.Name(), tagOf(image), profile.Minor(minors[0]), profile.Minor(common))
		if widest == 1 {
			f.Status = Warn
		}
		if c.Spec.Image != image {
			f.explainedBy = []string{c.Subject()}
		}
		return f
	case j.want.Manifests == nil && profile.ParseImage(image).Version().GreaterThan(pin):
		return f.has(cause.VersionUnknown, "%s %s is newer than Flux %s, the last release that this plugin knows", c.Name(), tagOf(image), profile.Tag(newest.Version)).run()
	default:
		return f.holds("runs %s", tagOf(image))
	}
}

// apart is the least number of Flux minors between two sets.
func apart(a, b []*semver.Version) int {
	least := math.MaxInt
	for _, x := range a {
		for _, y := range b {
			distance := profile.Embedded().MinorIndex(x) - profile.Embedded().MinorIndex(y)
			least = min(least, max(distance, -distance))
		}
	}
	return least
}

func (j *judge) kubernetes() *semver.Version { return profile.ParseVersion(j.s.Kubernetes.Value) }

func (j *judge) checkFluxKubernetes() {
	f := Finding{Check: cause.Version, Subject: j.namespace()}
	j.optional(f, j.s.Kubernetes.Err)
	version, _ := j.identify()
	if version == nil || j.kubernetes() == nil {
		return
	}
	if release, known := nearestRelease(version); known && !release.RunsOn(j.kubernetes()) {
		j.add(f.has(cause.KubernetesUnsupported, "Flux %s asks for Kubernetes %s, and this is %s", j.release(), release.Kubernetes, j.s.Kubernetes.Value))
	}
}

// nearestRelease returns the last release in the catalog that is not after version.
func nearestRelease(version *semver.Version) (nearest profile.Release, found bool) {
	for _, release := range profile.Embedded().Releases() {
		if !release.Version.GreaterThan(version) {
			nearest, found = release, true
		}
	}
	return nearest, found
}

func (j *judge) brokenByKubernetes(c *install.Controller) bool {
	return j.kubernetes() != nil && c.Traits().BrokenBy(j.kubernetes())
}

// checkKubernetesRange judges a controller that is released apart from Flux.
func (j *judge) checkKubernetesRange(c *install.Controller) {
	f, traits, tag := j.about(cause.Version, c), c.Traits(), tagOf(c.Spec.Image)
	if j.unreadable(f, j.s.Kubernetes.Err) {
		return
	}
	switch kubernetes := j.kubernetes(); {
	case j.brokenByKubernetes(c):
		f = f.has(cause.KubernetesIncompatible, "%s runs %s on Kubernetes %s", c.Name(), tag, j.s.Kubernetes.Value)
		f.Title = fmt.Sprintf("%s needs an API that Kubernetes %s removed", tag, traits.KubernetesBelow)
		if cure := c.Profile.FirstToRunOn(kubernetes); cure != nil {
			f.Title += "; use " + profile.Tag(cure) + " or later"
			f.Advice = "Upgrade its chart or manifests, which also hold the CRDs and roles that the new version needs."
		}
		j.add(f.kubectl(c.Deployment.Namespace, "get", "deployment/"+c.Deployment.Name, "--show-labels"))
	case kubernetes != nil && traits.KubernetesMin != "" && kubernetes.LessThan(semver.MustParse(traits.KubernetesMin)):
		j.add(f.has(cause.KubernetesUnsupported, "%s %s asks for Kubernetes %s or later", c.Name(), tag, traits.KubernetesMin))
	default:
		j.add(f.holds("runs %s", cmp.Or(tag, c.Spec.Image)))
	}
}
