package release

import (
	"cmp"
	"fmt"
	"math"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Version requires that the running images form one release, on a Kubernetes that suits it.
var Version = verdict.Rule[*flux.Install]{
	ID: "version", Check: cause.Version,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkVersion),
}

func (e checker) checkVersion() {
	for _, c := range e.Controllers {
		if e.Unreadable(e.TargetOf(c).About(e.Run), c.PodErrors()...) {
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
func (e checker) aboutRelease(c *install.Controller) verdict.Finding {
	f := e.TargetOf(c).About(e.Run)
	f.Group = flux.ReleaseGroup
	return f.WithKubectl(e.Want.Namespace, "get", "deployments", "-o", "wide")
}

func (e checker) judgeSkew(c *install.Controller) verdict.Finding {
	f, image := e.aboutRelease(c), install.RunningImage(c)
	minors := e.MinorsOf(c, image)
	if len(minors) == 0 {
		if e.Want.Manifests.NamesImages() {
			return f.Pass("runs %s", image)
		}
		return f.WithCode(cause.VersionUnknown, "%s runs %s, which is in no known release", c.Name, image).WithCommand()
	}

	// The controllers that agree with most others are not the ones at fault.
	common, widest := e.Minor, 0
	if e.apart(minors, []*semver.Version{common}) > 0 {
		for _, other := range e.Core {
			if theirs := e.MinorsOf(other, install.RunningImage(other)); len(theirs) > 0 {
				widest = max(widest, e.apart(minors, theirs))
			}
		}
	}
	newest := e.Registry.Newest()
	switch pin := newest.Pins[c.Profile.Name]; {
	case widest > 0:
		f = f.WithCode(cause.VersionSkew, "%s %s is from Flux %s, and others are from %s", c.Name, install.TagOf(image), profile.Minor(minors[0]), profile.Minor(common))
		if widest == 1 {
			f.Status = verdict.Warn
		}
		if c.Spec.Image != image {
			return f.DependingOn(verdict.Group(c.Ref()))
		}
		return f.PersistentIf(widest > 1)
	case e.VouchedFor(c, image):
		e.OmitAs("the patch numbers of Flux " + install.VersionLabel(c) + ", which is newer than this plugin")
		return f.Pass("runs %s, whose minor fits the label %s", install.TagOf(image), install.VersionLabel(c))
	case !e.Want.Manifests.NamesImages() && profile.ParseImage(image).Version().GreaterThan(pin):
		return f.WithCode(cause.VersionUnknown, "%s %s is newer than Flux %s, the last release that this plugin knows", c.Name, install.TagOf(image), profile.Tag(newest.Version)).WithCommand()
	default:
		return f.Pass("runs %s", install.TagOf(image))
	}
}

// apart is the least number of Flux minors between two sets.
func (e checker) apart(a, b []*semver.Version) int {
	least := math.MaxInt
	for _, x := range a {
		for _, y := range b {
			distance := e.Registry.MinorIndex(x) - e.Registry.MinorIndex(y)
			least = min(least, max(distance, -distance))
		}
	}
	return least
}

func (e checker) checkFluxKubernetes() {
	f := e.About(e.RunSubject)
	e.Optional(f, e.Kubernetes.Err)
	version, _ := e.Identify()
	if version == nil || e.KubernetesVersion() == nil {
		return
	}
	if release, known := e.NearestRelease(version); known && !release.RunsOn(e.KubernetesVersion()) {
		e.Add(f.WithCode(cause.KubernetesUnsupported, "Flux %s asks for Kubernetes %s, and this is %s", e.Release(), release.Kubernetes, e.Kubernetes.Value))
	}
}

// checkKubernetesRange judges a controller that is released apart from Flux.
func (e checker) checkKubernetesRange(c *install.Controller) {
	f, traits, tag := e.TargetOf(c).About(e.Run), c.Traits(), install.TagOf(c.Spec.Image)
	if e.Unreadable(f, e.Kubernetes.Err) {
		return
	}
	switch kubernetes := e.KubernetesVersion(); {
	case e.BrokenByKubernetes(c):
		f = f.WithCode(cause.KubernetesIncompatible, "%s runs %s on Kubernetes %s", c.Name, tag, e.Kubernetes.Value)
		f.Title = fmt.Sprintf("%s needs an API that Kubernetes %s removed", tag, traits.KubernetesBelow)
		if cure := c.Profile.FirstToRunOn(kubernetes); cure != nil {
			f.Title += "; use " + profile.Tag(cure) + " or later"
			f.Advice = "Upgrade its chart or manifests, which also hold the CRDs and roles that the new version needs."
		}
		e.Add(f.WithKubectl(c.Workload.Namespace, "get", c.Resource(), "--show-labels"))
	case kubernetes != nil && traits.KubernetesMin != "" && kubernetes.LessThan(semver.MustParse(traits.KubernetesMin)):
		e.Add(f.WithCode(cause.KubernetesUnsupported, "%s %s asks for Kubernetes %s or later", c.Name, tag, traits.KubernetesMin))
	default:
		e.Add(f.Pass("runs %s", cmp.Or(tag, c.Spec.Image)))
	}
}

// allImages are the template's image, then those of the processes that run.
func allImages(c *install.Controller) []string {
	images := []string{c.Spec.Image}
	for _, p := range c.Running() {
		images = append(images, p.Container.Image)
	}
	return images
}
