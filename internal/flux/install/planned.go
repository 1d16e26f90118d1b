package install

import (
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// ControllersAfter returns the controllers that run after a change: those of its manifests, and those from
// before that the manifests do not replace. release, unless it is nil, gives the version of each that has no image in them.
func ControllersAfter(registry *profile.Registry, namespace string, before []*Controller, manifests []expect.ManifestController, release *semver.Version) []*Controller {
	all := slices.Clone(before)
	var pins profile.Release
	if release != nil {
		pins, _ = registry.FindRelease(release)
		for i, c := range all {
			all[i] = Planned(c.Profile, c.Ref(), pins.Pins[c.Profile.Name], c.Spec.Flags)
		}
	}
	for _, planned := range manifests {
		p := registry.Named(planned.Profile)
		if p == nil {
			continue
		}
		ref, version := model.KindDeployment.Ref(namespace, planned.Deployment), profile.ParseImage(planned.Image).Version()
		if planned.Image == "" {
			version = pins.Pins[p.Name]
		}
		if at := slices.IndexFunc(all, func(c *Controller) bool { return c.Ref() == ref && c.Profile == p }); at >= 0 {
			// An image that is pinned by digest alone most likely stays what it was.
			if version == nil && release == nil {
				version = all[at].Version
			}
			all = slices.Delete(all, at, at+1)
		}
		all = append(all, Planned(p, ref, version, planned.Flags))
	}
	return all
}
