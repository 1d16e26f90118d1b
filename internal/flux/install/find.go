package install

import (
	"cmp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Find returns the controllers among a namespace's workloads, sorted by name.
func Find(registry *profile.Registry, w *model.Workloads) []*Controller {
	var all []*Controller
	index := model.NewPodIndex(w)
	for i := range w.Owners.Value {
		if workload := &w.Owners.Value[i]; w.AskedAs == "" {
			all = append(all, findIn(registry, index, workload)...)
		} else if len(workload.Containers) > 0 {
			all = append(all, asAsked(registry, index, workload, w.AskedAs))
		}
	}
	slices.SortFunc(all, func(a, b *Controller) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Ref().Compare(b.Ref())) })
	return all
}

func findIn(registry *profile.Registry, index model.PodIndex, workload *model.Workload) []*Controller {
	var found []*Controller
	for i := range workload.Containers {
		spec := &workload.Containers[i]
		if p := recognise(registry, workload, spec); p != nil {
			found = append(found, newController(index.Owner(workload, spec), p))
		}
	}
	for _, c := range found {
		for _, other := range found {
			if other != c {
				c.Name, c.Siblings = c.Profile.Name, append(c.Siblings, other.Spec.Name)
			}
		}
	}
	return found
}

// asAsked takes any workload for a controller, and uses an add-on's profile if one fits.
func asAsked(registry *profile.Registry, index model.PodIndex, workload *model.Workload, name string) *Controller {
	main, p := &workload.Containers[0], profile.Generic(name)
	for i := range slices.Backward(workload.Containers) {
		if spec := &workload.Containers[i]; !spec.Init && asksForElection(spec.Flags) {
			main = spec
		}
	}
	for _, c := range findIn(registry, index, workload) {
		if c.Profile.Role == profile.RoleAddon {
			main, *p = c.Spec, *c.Profile
			p.Name = name
		}
	}
	c := newController(index.Owner(workload, main), p)
	c.ProbesAll = true
	return c
}

func newController(owner model.Owner, p *profile.Profile) *Controller {
	c := &Controller{Owner: owner, Profile: p, Version: profile.ParseImage(owner.Spec.Image).Version()}
	c.Election = c.election()
	return c
}

// FindAll returns the controllers of Flux's namespace and of its addons.
func FindAll(registry *profile.Registry, s *model.Snapshot) []*Controller {
	// An add-on counts only as a neighbour, because only there is its lock read.
	all := slices.DeleteFunc(Find(registry, &s.Flux), func(c *Controller) bool { return c.Profile.Role == profile.RoleAddon })
	var addons []*Controller
	for i := range s.Addons.Value {
		addons = append(addons, Find(registry, &s.Addons.Value[i])...)
	}
	slices.SortStableFunc(addons, func(a, b *Controller) int { return a.Ref().Compare(b.Ref()) })
	return append(all, addons...)
}

// WithRole filters controllers by their role.
func WithRole(controllers []*Controller, role profile.Role) []*Controller {
	return slices.DeleteFunc(slices.Clone(controllers), func(c *Controller) bool { return c.Profile.Role != role })
}

// Named filters controllers by their profile's name.
func Named(controllers []*Controller, name string) []*Controller {
	return slices.DeleteFunc(slices.Clone(controllers), func(c *Controller) bool { return c.Profile.Name != name })
}

// recognise goes by the image and the container's name. Labels and the
// Deployment's name only speak for a container called manager, since a mirror can
// rename the image.
func recognise(registry *profile.Registry, d *model.Workload, container *model.Container) *profile.Profile {
	if container.Init || isOn(container.Flags, flagWebServerOnly, false) {
		return nil
	}
	image := profile.ParseImage(container.Image)
	for _, p := range registry.All() {
		if (p.MatchesImage(image) || container.Name == p.Name) && !slices.Contains(p.IgnoredContainers, container.Name) {
			return p
		}
	}
	if container.Name != "manager" {
		return nil
	}
	return cmp.Or(registry.Named(d.Labels[labelComponent]), registry.Named(d.Name))
}
