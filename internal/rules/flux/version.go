package flux

import (
	"cmp"
	"fmt"
	"math"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Version requires that the running images form one release, on a Kubernetes that suits it.
var Version = verdict.Rule[*Install]{
	ID: "version", Check: cause.Version,
	Reads: workload.PodReads,
	Judge: examine(exam.checkVersion),
}

func (e exam) checkVersion() {
	for _, c := range e.Controllers {
		if e.Unreadable(e.about(c), c.PodErrors()...) {
			continue
		}
		if c.Profile.Role == profile.RoleFlux {
			e.Add(e.judgeSkew(c))
		} else {
			e.checkKubernetesRange(c)
		}
	}
	if len(e.Core) > 0 {
		e.checkFluxKubernetes()
	}
}

// aboutRelease starts a finding on a controller's part in the release.
func (e exam) aboutRelease(c *install.Controller) verdict.Finding {
	f := e.about(c)
	f.Group = releaseGroup
	return f.Kubectl(e.Want.Namespace, "get", "deployments", "-o", "wide")
}

func (e exam) judgeSkew(c *install.Controller) verdict.Finding {
	f, image := e.aboutRelease(c), RunningImage(c)
	minors := e.minorsOf(c, image)
	if len(minors) == 0 {
		if e.Want.Manifests.NamesImages() {
			return f.Holds("runs %s", image)
		}
		return f.Has(cause.VersionUnknown, "%s runs %s, which is in no known release", c.Name, image).Run()
	}

	// The controllers that agree with most others are not the ones at fault.
	common, widest := e.Minor, 0
	if e.apart(minors, []*semver.Version{common}) > 0 {
		for _, other := range e.Core {
			if theirs := e.minorsOf(other, RunningImage(other)); len(theirs) > 0 {
				widest = max(widest, e.apart(minors, theirs))
			}
		}
	}
	newest := e.Registry.Newest()
	switch pin := newest.Pins[c.Profile.Name]; {
	case widest > 0:
		f = f.Has(cause.VersionSkew, "%s %s is from Flux %s, and others are from %s", c.Name, tagOf(image), profile.Minor(minors[0]), profile.Minor(common))
		if widest == 1 {
			f.Status = verdict.Warn
		}
		if c.Spec.Image != image {
			return f.DependingOn(group(c))
		}
		return f.SettlingIf(widest > 1, verdict.Slowly)
	case e.vouchedFor(c, image):
		e.OmitAs("the patch numbers of Flux " + install.VersionLabel(c) + ", which is newer than this plugin")
		return f.Holds("runs %s, whose minor fits the label %s", tagOf(image), install.VersionLabel(c))
	case !e.Want.Manifests.NamesImages() && profile.ParseImage(image).Version().GreaterThan(pin):
		return f.Has(cause.VersionUnknown, "%s %s is newer than Flux %s, the last release that this plugin knows", c.Name, tagOf(image), profile.Tag(newest.Version)).Run()
	default:
		return f.Holds("runs %s", tagOf(image))
	}
}

// apart is the least number of Flux minors between two sets.
func (in *Install) apart(a, b []*semver.Version) int {
	least := math.MaxInt
	for _, x := range a {
		for _, y := range b {
			distance := in.Registry.MinorIndex(x) - in.Registry.MinorIndex(y)
			least = min(least, max(distance, -distance))
		}
	}
	return least
}

// KubernetesVersion is nil if it could not be read.
func (in *Install) KubernetesVersion() *semver.Version {
	return profile.ParseVersion(in.Kubernetes.Value)
}

func (e exam) checkFluxKubernetes() {
	f := e.About(e.Whole)
	e.Optional(f, e.Kubernetes.Err)
	version, _ := e.Identify()
	if version == nil || e.KubernetesVersion() == nil {
		return
	}
	if release, known := e.NearestRelease(version); known && !release.RunsOn(e.KubernetesVersion()) {
		e.Add(f.Has(cause.KubernetesUnsupported, "Flux %s asks for Kubernetes %s, and this is %s", e.Release(), release.Kubernetes, e.Kubernetes.Value))
	}
}

// NearestRelease returns the last release in the catalog that is not after version.
func (in *Install) NearestRelease(version *semver.Version) (nearest profile.Release, found bool) {
	for _, release := range in.Registry.Releases() {
		if !release.Version.GreaterThan(version) {
			nearest, found = release, true
		}
	}
	return nearest, found
}

func (in *Install) brokenByKubernetes(c *install.Controller) bool {
	return in.KubernetesVersion() != nil && c.Traits().BrokenBy(in.KubernetesVersion())
}

// checkKubernetesRange judges a controller that is released apart from Flux.
func (e exam) checkKubernetesRange(c *install.Controller) {
	f, traits, tag := e.about(c), c.Traits(), tagOf(c.Spec.Image)
	if e.Unreadable(f, e.Kubernetes.Err) {
		return
	}
	switch kubernetes := e.KubernetesVersion(); {
	case e.brokenByKubernetes(c):
		f = f.Has(cause.KubernetesIncompatible, "%s runs %s on Kubernetes %s", c.Name, tag, e.Kubernetes.Value)
		f.Title = fmt.Sprintf("%s needs an API that Kubernetes %s removed", tag, traits.KubernetesBelow)
		if cure := c.Profile.FirstToRunOn(kubernetes); cure != nil {
			f.Title += "; use " + profile.Tag(cure) + " or later"
			f.Advice = "Upgrade its chart or manifests, which also hold the CRDs and roles that the new version needs."
		}
		e.Add(f.Kubectl(c.Workload.Namespace, "get", c.Resource(), "--show-labels"))
	case kubernetes != nil && traits.KubernetesMin != "" && kubernetes.LessThan(semver.MustParse(traits.KubernetesMin)):
		e.Add(f.Has(cause.KubernetesUnsupported, "%s %s asks for Kubernetes %s or later", c.Name, tag, traits.KubernetesMin))
	default:
		e.Add(f.Holds("runs %s", cmp.Or(tag, c.Spec.Image)))
	}
}
