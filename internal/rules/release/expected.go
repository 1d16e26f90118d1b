package release

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// match is whether an image is the expected one.
type match int

const (
	matches match = iota
	unverifiable
	differs
)

// ExpectedVersion requires the release that the user expects.
var ExpectedVersion = verdict.Rule[*flux.Install]{
	ID: "expected-version", Check: cause.Version,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkExpectedVersion),
}

// firstOff returns the first of a controller's images that is furthest from the expectation.
func firstOff(c *install.Controller, test func(image string) match) (string, match) {
	worst := slices.MaxFunc(allImages(c), func(a, b string) int { return int(test(a) - test(b)) })
	return worst, test(worst)
}

// notArrived completes the finding for an image that is not the expected one.
func (e checker) notArrived(f verdict.Finding, c *install.Controller, inTemplate bool) verdict.Finding {
	if inTemplate {
		f.DependsOn = []verdict.Group{verdict.Group(c.Ref())}
		return f
	}
	if f.Weight == verdict.Required {
		e.AwaitChange()
	}
	f.DependsOn = append([]verdict.Group{flux.SyncGroup}, e.StoppedSyncControllers()...)
	if instance := e.Instance.Value; instance != nil {
		f.DependsOn = append(f.DependsOn, verdict.Group(instance.Ref))
	}
	return f
}

func (e checker) checkExpectedVersion() {
	wanted, err := profile.ParseWanted(e.Want.Version)
	if err != nil || len(e.Core) == 0 {
		return
	}
	// seen is set once the expected version has been in the Deployments.
	seen := verdict.Memory[bool](e.Run)
	relabel := e.labelRulesOut(wanted)
	allArrived := !relabel
	for _, c := range e.Core {
		test := func(image string) match { return e.matchWanted(wanted, c, image) }
		f, arrived := e.aboutRelease(c), test(c.Spec.Image) != differs
		allArrived = allArrived && test(c.Spec.Image) == matches
		switch image, result := firstOff(c, test); {
		case result == differs:
			f = f.WithCode(cause.VersionMismatch, "%s runs %s%s", c.Name, install.TagOf(image), e.expectedPin(wanted, c))
			e.Add(e.explainMismatch(e.notArrived(f, c, arrived), wanted, c, arrived, *seen))
		case relabel:
			f = f.WithCode(cause.VersionMismatch, "%s is labelled %s, and runs that release's image", c.Name, install.VersionLabel(c))
			e.Add(e.explainMismatch(e.notArrived(f, c, false), wanted, c, false, *seen))
		case result == unverifiable && !e.Want.Manifests.NamesImages():
			e.Add(f.WithCode(cause.ExpectationUnverifiable, "cannot tell whether %s is part of Flux %s", image, e.Want.Version).WithCommand())
		}
	}
	*seen = *seen || allArrived
}

func (e checker) expectedPin(wanted profile.Wanted, c *install.Controller) string {
	if wanted.Exact != nil {
		if release, known := e.Registry.FindRelease(wanted.Exact); known && release.Pins[c.Profile.Name] != nil {
			return ", not " + profile.Tag(release.Pins[c.Profile.Name])
		}
	}
	return ""
}

func (e checker) explainMismatch(f verdict.Finding, wanted profile.Wanted, c *install.Controller, arrived, seen bool) verdict.Finding {
	f.Title = fmt.Sprintf("Flux %s runs, and %s is expected", cmp.Or(e.Release(), "of an unknown version"), e.Want.Version)
	if running, _ := e.Identify(); running != nil && wanted.Allows(running) {
		f.Title = "not yet at the expected Flux " + e.Want.Version
	}
	if root := e.Root.Value; root != nil && !arrived {
		f = f.WithCommand(flux.ReconcileCommand(root)...)
		if seen && slices.ContainsFunc(c.Workload.ImageWriters, flux.IsGit) {
			f = f.WithCode(cause.GitBehindCluster, "%s was at the expected version, and %s moved it back to %s", c.Name, root.Ref, install.TagOf(c.Spec.Image))
			f.Title, f.DependsOn = "", nil
			return f
		}
	}
	if wanted.Exact == nil || e.Method != install.Helm {
		return f
	}
	installs := profile.FluxOfChart(wanted.Exact)
	if chart := profile.ParseVersion(install.ChartVersion(c)); chart != nil && chart.Equal(wanted.Exact) {
		installs = cmp.Or(e.Label(), installs)
	}
	if installs != nil {
		f = f.WithEvidence(fmt.Sprintf("%s is a version of the Helm chart, which installs Flux %s", wanted.Exact, profile.Tag(installs)))
		f.Advice = "--expect-version takes Flux's number, not the chart's."
		f = f.WithCommand(verdict.Self, "-n", e.Want.Namespace, "--expect-version", profile.Tag(installs))
	}
	return f
}

// labelRulesOut reports whether the label picks, among releases with the same
// images, one that is not wanted.
func (e checker) labelRulesOut(wanted profile.Wanted) bool {
	label := e.Label()
	return label != nil && !wanted.Allows(label) && profile.Includes(e.Candidates(), label)
}

func (e checker) matchWanted(wanted profile.Wanted, c *install.Controller, image string) match {
	minors, shipping := e.MinorsOf(c, image), e.Registry.Shipping(c.Profile.Name, install.TagOf(image))
	var sameMinor []profile.Release
	for _, minor := range minors {
		sameMinor = append(sameMinor, e.Registry.ReleasesOf(minor)...)
	}
	own := profile.ParseVersion(install.VersionLabel(c))
	allowed := func(r profile.Release) bool { return wanted.Allows(r.Version) }
	switch label := e.Label(); {
	case profile.ParseVersion(install.TagOf(image)) == nil:
		return unverifiable
	case slices.ContainsFunc(shipping, allowed):
		return matches
	case len(minors) > 0 && !slices.ContainsFunc(minors, func(m *semver.Version) bool { return touches(wanted, m) }):
		return differs
	case own != nil && wanted.Allows(own) && e.VouchedFor(c, image):
		return matches
	// The label is of this minor, so it is to be believed: it names another release, or the image is held back.
	case own != nil && slices.ContainsFunc(minors, profile.MinorOf(own).Equal) && wanted.Exact != nil && !e.Want.Manifests.NamesImages():
		return differs
	// A release past the catalog may have kept this image.
	case wanted.Exact != nil && !profile.Includes(e.Registry.Releases(), wanted.Exact),
		wanted.Exact == nil && !slices.ContainsFunc(sameMinor, allowed):
		return unverifiable
	case wanted.Exact != nil || len(shipping) > 0:
		return differs
	// A vendor's own patch number is as good as any, if the range takes the whole minor.
	case !slices.ContainsFunc(sameMinor, func(r profile.Release) bool { return !allowed(r) }),
		label != nil && slices.ContainsFunc(minors, profile.MinorOf(label).Equal) && wanted.Allows(label):
		return matches
	default:
		return unverifiable
	}
}

// touches reports whether a range takes any plausible patch of a minor.
func touches(wanted profile.Wanted, minor *semver.Version) bool {
	const patches = 100
	for patch := range uint64(patches) {
		if wanted.Allows(semver.New(minor.Major(), minor.Minor(), patch, "", "")) {
			return true
		}
	}
	return false
}
