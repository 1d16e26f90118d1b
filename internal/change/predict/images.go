package predict

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/diff"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkImages lists the images that the change brings, and asks their registries for them.
func (c *checker) checkImages(ctx context.Context) {
	images := c.broughtImages(ctx)
	if c.Registry != nil && len(images) > 0 {
		c.trustRegistries(images)
		platforms := sync.OnceValue(func() []string { return c.platforms(ctx) })
		c.run([]func(){
			func() { platforms() },
			func() { state.Each(images, func(image *model.ImageChange) { c.lookUp(ctx, image, platforms) }) },
		})
	}
	if c.Registry != nil {
		state.Each(c.Changes, func(change *state.Change) { c.checkUsers(ctx, change) })
	}
	c.note(func(o *Outcome) {
		for _, image := range images {
			o.Images = append(o.Images, *image)
		}
	})
}

func (c *checker) broughtImages(ctx context.Context) []*model.ImageChange {
	all := map[[2]string]*model.ImageChange{}
	for _, change := range c.Changes {
		after := diff.Images(change.Object.Object)
		if len(after) == 0 || !c.Touched.Has(change.By) {
			continue
		}
		var earlier *build.Object
		if change.Before != nil {
			earlier, _ = c.From.Find(ctx, change.Ref)
		}
		// An image of an earlier commit, which Flux has yet to apply, is not this change's.
		if base := c.Base.Objects[change.Ref]; base != nil && base.Manifest != nil && !c.Base.Appliers[base.By].Held() {
			earlier = base.Object
		}
		before := diff.Images(earlier)
		for container, image := range after {
			key := [2]string{before[container], image}
			if slices.Contains(slices.Collect(maps.Values(before)), image) {
				continue
			} else if all[key] == nil {
				all[key] = &model.ImageChange{From: key[0], To: image}
			}
			if !slices.Contains(all[key].Subjects, change.Ref) {
				all[key].Subjects = append(all[key].Subjects, change.Ref)
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *model.ImageChange) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From)) })
}

// trustRegistries lets those be asked that the cluster pulls from already. Only a new host is worth a look at every workload.
func (c *checker) trustRegistries(images []*model.ImageChange) {
	host := func(image string) string { return strings.Split(image, "/")[0] }
	newHost := false
	for _, image := range images {
		if newHost = newHost || host(image.From) != host(image.To); image.From != "" {
			c.Registry.Trust(image.From)
		}
	}
	if !newHost {
		return
	}
	for _, o := range c.From.Objects {
		if _, runsPods := state.TemplatePath(o.Ref); runsPods && o.Manifest != nil {
			for _, image := range diff.Images(o.Object) {
				c.Registry.Trust(image)
			}
		}
	}
}

// platforms returns those of the nodes, as far as they can be read.
func (c *checker) platforms(ctx context.Context) []string {
	nodes, err := c.Cluster.List(ctx, state.GroupKind(model.Ref{Kind: "Node"}), "")
	c.optional("whether images are built for the nodes' platforms", err)
	all := sets.New[string]()
	for _, node := range nodes {
		if os, arch := node.GetLabels()[corev1.LabelOSStable], node.GetLabels()[corev1.LabelArchStable]; os != "" && arch != "" {
			all.Insert(os + "/" + arch)
		}
	}
	return sets.List(all)
}

func (c *checker) lookUp(ctx context.Context, image *model.ImageChange, platforms func() []string) {
	found, why, err := c.Registry.Image(ctx, image.To, platforms)
	switch {
	case errors.Is(err, source.ErrFetchDisabled):
		c.skip("whether images exist, as fetching is turned off")
	case err != nil:
		c.skip("whether the image %s exists: %v", image.To, err)
	default:
		image.Found = &found
	}
	for _, ref := range image.Subjects {
		if o := c.To.Objects[ref]; err != nil || found || o == nil {
			continue
		} else if c.isSetBySecret(ctx, o, image.From, platforms) {
			image.Found = nil
			c.skip("which image %s would run, as the values in a Secret have a say in that", ref)
		} else {
			f := c.fault(cause.ImagePullFailed, ref, "%s would run %s: %s", ref, image.To, why)
			f.Title, f.Advice = "its image could not be pulled", "Correct the image, or publish it first."
			f.Harmless, f.Silent = state.IsIdle(o.Object) || !pulls(o, image.To), o.Is(model.KindCronJob)
			c.predict(f)
		}
	}
}

// isSetBySecret reports whether a release that is rendered without a Secret's values does not run the image that its earlier render shows.
func (c *checker) isSetBySecret(ctx context.Context, o *state.Object, earlier string, platforms func() []string) bool {
	if earlier == "" || !hidesObjects(c.To.Appliers[o.By]) {
		return false
	}
	live, _ := c.Cluster.Get(ctx, o.Ref)
	if live != nil && !slices.Contains(slices.Collect(maps.Values(diff.Images(state.AsBuilt(live)))), earlier) {
		return true
	}
	found, _, err := c.Registry.Image(ctx, earlier, platforms)
	return err == nil && !found
}

// pulls is false if the nodes are meant to hold an image already, or if its pods may go to nodes that the cluster has yet to add.
func pulls(o *state.Object, image string) bool {
	template := state.Template(o.Object)
	return template == nil || !slices.ContainsFunc(slices.Concat(template.Spec.InitContainers, template.Spec.Containers), func(container corev1.Container) bool {
		return container.Image == image && container.ImagePullPolicy == corev1.PullNever
	}) && template.Spec.NodeSelector[corev1.LabelOSStable] != string(corev1.Windows)
}
