package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
)

// Find returns the controllers among a namespace's workloads, sorted by name.
func Find(w *evidence.Workloads) []*Controller {
	var all []*Controller
	for d := range w.Deployments.Value {
		deployment := &w.Deployments.Value[d]
		var found []*Controller
		for i := range deployment.Containers {
			spec := &deployment.Containers[i]
			if p := recognise(deployment, spec); p != nil {
				found = append(found, &Controller{Profile: p, Workloads: w, Deployment: deployment, Spec: spec})
			}
		}
		for _, c := range found {
			c.Version, c.SharesPod = profile.ParseImage(c.Spec.Image).Version(), len(found) > 1
			c.findProcesses()
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b *Controller) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Subject(), b.Subject()))
	})
	return all
}

// FindAll returns the controllers of Flux's namespace and of its neighbours.
func FindAll(s *snapshot.Snapshot) []*Controller {
	// An add-on counts only as a neighbour, because only there is its lock read.
	all := slices.DeleteFunc(Find(&s.Flux), func(c *Controller) bool { return c.Profile.Role == profile.RoleAddon })
	var neighbours []*Controller
	for i := range s.Neighbours.Value {
		neighbours = append(neighbours, Find(&s.Neighbours.Value[i])...)
	}
	slices.SortStableFunc(neighbours, func(a, b *Controller) int { return cmp.Compare(a.Subject(), b.Subject()) })
	return append(all, neighbours...)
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
func recognise(d *evidence.Deployment, container *evidence.Container) *profile.Profile {
	if container.Init || isOn(container.Flags, flagWebServerOnly, false) {
		return nil
	}
	image := profile.ParseImage(container.Image).Name()
	for _, p := range profile.Embedded().All() {
		if image == p.Name || strings.HasSuffix(image, "-"+p.Name) || container.Name == p.Name {
			return p
		}
	}
	if container.Name != "manager" {
		return nil
	}
	return cmp.Or(profile.Embedded().Named(d.Labels[labelComponent]), profile.Embedded().Named(d.Name))
}

func (c *Controller) findProcesses() {
	owned := map[string]bool{}
	for i := range c.Workloads.ReplicaSets.Value {
		if rs := &c.Workloads.ReplicaSets.Value[i]; rs.OwnerUID == c.Deployment.UID {
			owned[rs.UID] = true
			if rs.Revision == c.Deployment.Revision {
				c.ReplicaSet = rs
			}
		}
	}
	for i := range c.Workloads.Pods.Value {
		pod := &c.Workloads.Pods.Value[i]
		if !owned[pod.OwnerUID] || pod.Finished {
			continue
		}
		at := slices.IndexFunc(pod.Containers, func(pc evidence.PodContainer) bool { return pc.Name == c.Spec.Name })
		if at < 0 {
			continue
		}
		current := c.ReplicaSet != nil && pod.OwnerUID == c.ReplicaSet.UID && !pod.Deleting
		c.Processes = append(c.Processes, Process{Pod: pod, Container: &pod.Containers[at], Current: current})
	}
	slices.SortFunc(c.Processes, func(a, b Process) int { return cmp.Compare(a.Pod.Name, b.Pod.Name) })
}
