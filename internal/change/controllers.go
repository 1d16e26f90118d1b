package change

import (
	"maps"
	"reflect"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func refusesUnsetVariables(controllers []*install.Controller) bool {
	return slices.ContainsFunc(install.Named(controllers, profile.KustomizeController), (*install.Controller).RefusesUnsetVariables)
}

// upgraded returns controllers with the versions of a release, which may be nil.
func (c *Comparison) upgraded(controllers []*install.Controller, release *semver.Version) []*install.Controller {
	controllers = slices.Clone(controllers)
	if release == nil {
		return controllers
	}
	found, known := c.Registry.FindRelease(release)
	if newest := c.Registry.Newest(); !known && release.GreaterThan(newest.Version) {
		found = newest
	}
	for i, running := range controllers {
		if version := found.Pins[running.Profile.Name]; version != nil {
			controllers[i] = install.Planned(running.Profile, running.Ref(), version, running.Spec.Flags)
		}
	}
	return controllers
}

// planControllers works out Tomorrow and Manifests from what the change does to Flux's own manifests.
func (c *Comparison) planControllers() {
	before, after := c.fluxIn(c.former), c.fluxIn(c.Applied)
	tomorrow := slices.DeleteFunc(slices.Clone(c.Controllers), func(running *install.Controller) bool {
		named := func(planned expect.ManifestController) bool { return planned.Deployment == running.Workload.Name }
		// The operator removes a component that its FluxInstance no longer lists.
		dropped := after.FromInstance && slices.ContainsFunc(before.Controllers, named) && !slices.ContainsFunc(after.Controllers, named)
		return dropped || c.Pruned[running.Ref()] != nil
	})
	target := c.Target
	if !reflect.DeepEqual(before.Manifests, after.Manifests) {
		for _, planned := range after.Controllers {
			p, version := c.Registry.Named(planned.Profile), profile.ParseImage(planned.Image).Version()
			at := slices.IndexFunc(tomorrow, func(running *install.Controller) bool {
				return running.Workload.Name == planned.Deployment && running.Profile == p
			})
			if at >= 0 && tomorrow[at].Spec.Image == planned.Image && maps.Equal(tomorrow[at].Spec.Flags, planned.Flags) {
				continue
			}
			if at >= 0 {
				if version == nil {
					version = tomorrow[at].Version
				}
				tomorrow = slices.Delete(tomorrow, at, at+1)
			}
			tomorrow = append(tomorrow, install.Planned(p, model.KindDeployment.Ref(c.Namespace, planned.Deployment), version, planned.Flags))
			c.Manifests = &after.Manifests
		}
		if target == nil && after.FromInstance {
			target = c.Release()
		}
	}
	c.Tomorrow = c.upgraded(tomorrow, target)
}

// Release returns the one that Manifests name, or nil. A range stands for the newest release that it allows.
func (c *Comparison) Release() *semver.Version {
	if c.Manifests == nil {
		return nil
	}
	wanted, err := profile.ParseWanted(c.Manifests.Version)
	if err != nil || wanted.Exact != nil {
		return wanted.Exact
	}
	for _, release := range slices.Backward(c.Registry.Releases()) {
		if wanted.Allows(release.Version) {
			return release.Version
		}
	}
	return nil
}

// fluxIn finds the manifests of the Flux in question among some objects.
func (c *Comparison) fluxIn(objects map[model.Ref]*Object) *manifest.File {
	var near []*unstructured.Unstructured
	for _, o := range Sorted(objects) {
		if o.Namespace == c.Namespace || o.Is(KindCRD) {
			near = append(near, o.Manifest)
		}
	}
	// There are none, or one has a fault that its own check will name.
	file, err := manifest.Flux(near, c.Registry)
	if err != nil {
		return &manifest.File{}
	}
	return file
}
