package release

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// InstanceVersion holds the controllers to the release that the operator says it applied.
var InstanceVersion = verdict.Rule[*flux.Install]{
	ID: "instance-version", Check: cause.Version,
	Reads: append([]access.Rule{access.GetInstance}, access.ListPodsAndOwners...),
	Judge: check(checker.checkInstanceVersion),
}

func (e checker) checkInstanceVersion() {
	instance := e.Instance.Value
	if instance == nil {
		return
	}
	applied := profile.ParseVersion(instance.Applied)
	for _, c := range e.Core {
		tag := instance.Tags[c.Profile.Name]
		test := func(image string) match {
			if tag != "" && !instance.PatchesImages {
				return matchImage(profile.Image{Tag: tag}, profile.ParseImage(image))
			}
			if minors := e.MinorsOf(c, image); applied != nil && len(minors) > 0 && !slices.ContainsFunc(minors, profile.MinorOf(applied).Equal) {
				return differs
			}
			return matches
		}
		if image, result := firstOff(c, test); result == differs {
			f := e.aboutRelease(c).WithCode(cause.VersionMismatch, "%s runs %s, but the FluxInstance says that it applied %s", c.Name, install.TagOf(image), instance.Applied)
			f.DependsOn, f.Advice = []verdict.Group{verdict.Group(instance.Ref), verdict.Group(c.Ref())}, "Find what changed the image after the operator applied it."
			e.Add(f)
		}
	}
}
