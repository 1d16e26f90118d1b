package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// match is whether an image is the expected one.
type match int

const (
	matches match = iota
	unverifiable
	differs
)

// firstOff returns the first of a controller's images that is furthest from the expectation.
func firstOff(c *install.Controller, test func(image string) match) (string, match) {
	worst := slices.MaxFunc(allImages(c), func(a, b string) int { return int(test(a) - test(b)) })
	return worst, test(worst)
}

// notArrived completes the finding for an image that is not the expected one.
func (j *judge) notArrived(f Finding, c *install.Controller, inTemplate bool) Finding {
	if inTemplate {
		f.explainedBy = []string{c.Subject()}
		return f
	}
	j.awaiting = j.awaiting || !f.advisory
	f.explainedBy = append([]string{cause.Sync}, j.stoppedSyncControllers()...)
	if instance := j.s.Instance.Value; instance != nil {
		f.explainedBy = append(f.explainedBy, instance.String())
	}
	return f
}

func (j *judge) checkExpectedVersion() {
	wanted, err := profile.ParseWanted(j.want.Version)
	if err != nil {
		return
	}
	relabel := j.labelRulesOut(wanted)
	allArrived := !relabel
	for _, c := range j.flux {
		test := func(image string) match { return j.matchWanted(wanted, c, image) }
		f, arrived := j.aboutRelease(c), test(c.Spec.Image) != differs
		allArrived = allArrived && test(c.Spec.Image) == matches
		switch image, result := firstOff(c, test); {
		case result == differs:
			f = f.has(cause.VersionMismatch, "%s runs %s%s", c.Name(), tagOf(image), expectedPin(wanted, c))
			j.add(j.explainMismatch(j.notArrived(f, c, arrived), wanted, c, arrived))
		case relabel:
			f = f.has(cause.VersionMismatch, "%s is labelled %s, and runs that release's image", c.Name(), install.VersionLabel(c))
			j.add(j.explainMismatch(j.notArrived(f, c, false), wanted, c, false))
		case result == unverifiable && j.want.Manifests == nil:
			j.add(f.has(cause.ExpectationUnverifiable, "cannot tell whether %s is part of Flux %s", image, j.want.Version).run())
		}
	}
	j.state.versionSeen = j.state.versionSeen || allArrived
}

func expectedPin(wanted profile.Wanted, c *install.Controller) string {
	if wanted.Exact != nil {
		if release, known := profile.Embedded().FindRelease(wanted.Exact); known && release.Pins[c.Profile.Name] != nil {
			return ", not " + profile.Tag(release.Pins[c.Profile.Name])
		}
	}
	return ""
}

func (j *judge) explainMismatch(f Finding, wanted profile.Wanted, c *install.Controller, arrived bool) Finding {
	f.Title = fmt.Sprintf("Flux %s runs, and %s is expected", cmp.Or(j.release(), "of an unknown version"), j.want.Version)
	if running, _ := j.identify(); running != nil && wanted.Allows(running) {
		f.Title = "not yet at the expected Flux " + j.want.Version
	}
	if root := j.s.Root.Value; root != nil && !arrived {
		f = f.run(reconcileCommand(root)...)
		if j.state.versionSeen && slices.ContainsFunc(c.Deployment.ImageWriters, isGit) {
			f = f.has(cause.GitBehindCluster, "%s was at the expected version, and %s moved it back to %s", c.Name(), root.Ref, tagOf(c.Spec.Image))
			f.Title, f.explainedBy = "", nil
			return f
		}
	}
	if wanted.Exact == nil || j.method != install.Helm {
		return f
	}
	flux := profile.FluxOfChart(wanted.Exact)
	if chart := profile.ParseVersion(install.ChartVersion(c)); chart != nil && chart.Equal(wanted.Exact) {
		flux = cmp.Or(j.label(), flux)
	}
	if flux != nil {
		f = f.withEvidence(fmt.Sprintf("%s is a version of the Helm chart, which installs Flux %s", wanted.Exact, profile.Tag(flux)))
		f.Advice = "--expect-version takes Flux's number, not the chart's."
		f = f.run(Self, "-n", j.want.Namespace, "--expect-version", profile.Tag(flux))
	}
	return f
}

// labelRulesOut reports whether the label picks, among releases with the same
// images, one that is not wanted.
func (j *judge) labelRulesOut(wanted profile.Wanted) bool {
	label := j.label()
	return label != nil && !wanted.Allows(label) && profile.Includes(j.candidates(), label)
}

func (j *judge) matchWanted(wanted profile.Wanted, c *install.Controller, image string) match {
	minors, shipping := minorsOf(c, image), profile.Embedded().Shipping(c.Profile.Name, tagOf(image))
	var sameMinor []profile.Release
	for _, minor := range minors {
		sameMinor = append(sameMinor, profile.Embedded().ReleasesOf(minor)...)
	}
	allowed := func(r profile.Release) bool { return wanted.Allows(r.Version) }
	switch label := j.label(); {
	case profile.ParseVersion(tagOf(image)) == nil:
		return unverifiable
	case slices.ContainsFunc(shipping, allowed):
		return matches
	case len(minors) > 0 && !slices.ContainsFunc(minors, func(m *semver.Version) bool { return touches(wanted, m) }):
		return differs
	// A release past the catalog may have kept this image.
	case wanted.Exact != nil && !profile.Includes(profile.Embedded().Releases(), wanted.Exact),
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

// checkManifests compares with -f. Registries are free to differ, as mirrors change them.
func (j *judge) checkManifests() {
	if j.want.Manifests == nil {
		return
	}
	for _, wanted := range j.want.Manifests.Controllers {
		present := slices.DeleteFunc(install.Named(j.flux, wanted.Profile), func(c *install.Controller) bool {
			// Shards that the file does not hold are copies of the controller that it does.
			return c.Deployment.Name != wanted.Deployment && j.inManifests(c)
		})
		j.awaiting = j.awaiting || len(present) == 0
		for _, c := range present {
			f := j.aboutRelease(c)
			test := func(image string) match {
				return matchImage(profile.ParseImage(wanted.Image), profile.ParseImage(image))
			}
			switch image, result := firstOff(c, test); {
			case result == differs:
				f = f.has(cause.ManifestDrift, "%s runs %s, and the manifests say %s", c.Name(), image, wanted.Image)
				j.add(j.notArrived(f, c, test(c.Spec.Image) == matches))
			case result == unverifiable:
				j.add(f.has(cause.ExpectationUnverifiable, "%s and the manifests' %s share neither a tag nor a digest to compare", image, wanted.Image).run())
			case len(c.Deployment.Drift) > 0:
				f = f.has(cause.ManifestDrift, "%s differs from the manifests in %s", c.Name(), strings.Join(c.Deployment.Drift, ", "))
				f.Status, f.Advice = Warn, "If a patch does this on purpose, there is nothing to do."
				j.add(f.kubectl(c.Deployment.Namespace, "get", "deployment/"+c.Deployment.Name, "-o", "yaml"))
			}
		}
	}
}

func (j *judge) inManifests(c *install.Controller) bool {
	for _, wanted := range j.want.Manifests.Controllers {
		if wanted.Deployment == c.Deployment.Name {
			return true
		}
	}
	return false
}

func matchImage(wanted, running profile.Image) match {
	var same bool
	switch {
	case wanted.Tag != "" && running.Tag != "":
		same = profile.SameTag(wanted.Tag, running.Tag)
	case wanted.Digest != "" && running.Digest != "":
		same = wanted.Digest == running.Digest
	default:
		return unverifiable
	}
	if same {
		return matches
	}
	return differs
}

// checkInstanceVersion holds the controllers to the release that the operator says it applied.
func (j *judge) checkInstanceVersion() {
	instance := j.s.Instance.Value
	if instance == nil {
		return
	}
	applied := profile.ParseVersion(instance.Applied)
	for _, c := range j.flux {
		tag := instance.Tags[c.Profile.Name]
		test := func(image string) match {
			if tag != "" && !instance.PatchesImages {
				return matchImage(profile.Image{Tag: tag}, profile.ParseImage(image))
			}
			if minors := minorsOf(c, image); applied != nil && len(minors) > 0 && !slices.ContainsFunc(minors, profile.MinorOf(applied).Equal) {
				return differs
			}
			return matches
		}
		if image, result := firstOff(c, test); result == differs {
			f := j.aboutRelease(c).has(cause.VersionMismatch, "%s runs %s, but the FluxInstance says that it applied %s", c.Name(), tagOf(image), instance.Applied)
			f.explainedBy, f.Advice = []string{instance.String(), c.Subject()}, "Find what changed the image after the operator applied it."
			j.add(f)
		}
	}
}
