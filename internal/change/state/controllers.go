package state

import (
	"fmt"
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

// planControllers works out which controllers run in a state: those from before, as its manifests of Flux leave them.
func (r *round) planControllers(next *State) {
	if next.Controllers = r.start.Controllers; r.from == nil && len(next.Controllers) > 0 {
		return
	}
	before, after := r.fluxIn(r.from), r.fluxIn(next)
	controllers := slices.DeleteFunc(slices.Clone(next.Controllers), func(running *install.Controller) bool {
		named := func(planned expect.ManifestController) bool { return planned.Deployment == running.Workload.Name }
		// The operator removes a component that its FluxInstance no longer lists.
		dropped := after.FromInstance && slices.ContainsFunc(before.Controllers, named) && !slices.ContainsFunc(after.Controllers, named)
		return dropped || next.Removed[running.Ref()] != nil
	})
	// Only what the step changes counts, as a webhook or a hand may have altered what runs.
	planned := slices.DeleteFunc(slices.Clone(after.Controllers), func(c expect.ManifestController) bool {
		return reflect.DeepEqual(before.Manifests, after.Manifests) || slices.ContainsFunc(controllers, func(running *install.Controller) bool {
			return running.Workload.Name == c.Deployment && running.Profile.Name == c.Profile && running.Spec.Image == c.Image && maps.Equal(running.Spec.Flags, c.Flags)
		})
	})
	if len(planned) > 0 {
		next.Manifests = after
	}
	release := r.view.Flux
	if release == nil && after.FromInstance {
		release = ReleaseOf(next.Manifests, r.Registry)
	}
	// A release that is not known yet most likely builds as the newest does.
	if newest := r.Registry.Newest().Version; release != nil && release.GreaterThan(newest) {
		release = newest
	}
	next.Controllers = install.ControllersAfter(r.Registry, r.Namespace, controllers, planned, release)
}

// ReleaseOf returns the Flux release that some manifests name, or nil. A range stands for the newest that it allows.
func ReleaseOf(manifests *manifest.File, registry *profile.Registry) *semver.Version {
	if manifests == nil {
		return nil
	}
	wanted, err := profile.ParseWanted(manifests.Version)
	if err != nil || wanted.Exact != nil {
		return wanted.Exact
	}
	for _, release := range slices.Backward(registry.Releases()) {
		if wanted.Allows(release.Version) {
			return release.Version
		}
	}
	return nil
}

// fluxIn finds the manifests of the Flux in question in a state, which may be nil.
func (b *Builder) fluxIn(s *State) *manifest.File {
	if s == nil {
		return &manifest.File{}
	}
	near := map[model.Ref]*Object{}
	for ref, o := range s.Objects {
		// What a chart renders is left out, or the manifests would differ with whether it was rendered.
		ofFlux := (ref.Namespace == b.Namespace && !ref.Is(model.KindKustomization)) || (ref.Is(KindCRD) && profile.IsFluxGroup(ref.Name))
		if ofFlux && o.Manifest != nil && o.By.Is(model.KindKustomization) {
			near[ref] = o
		}
	}
	var manifests []*unstructured.Unstructured
	var identities []string
	for _, o := range Sorted(near) {
		manifests, identities = append(manifests, o.Manifest), append(identities, fmt.Sprintf("%p", o.Manifest))
	}
	file, err := b.fluxManifests.Get(digestOf(identities), func() (*manifest.File, error) { return manifest.Flux(manifests, b.Registry) })
	if err != nil {
		// There are none, or one has a fault that its own check will name.
		return &manifest.File{}
	}
	return file
}
