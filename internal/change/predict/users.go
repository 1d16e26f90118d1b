package predict

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/diff"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// openShiftUsers marks a namespace whose pods are given a user.
const openShiftUsers = "openshift.io/sa.scc.uid-range"

// checkUsers finds a container that may not run as root, if neither its pod nor its image names another user by number.
func (c *checker) checkUsers(ctx context.Context, change *state.Change) {
	images := leftToImages(change.Object.Object)
	if len(images) == 0 || !c.Touched.Has(change.By) || len(change.Unknown) > 0 || hidesObjects(c.To.Appliers[change.By]) {
		return
	}
	var earlier *build.Object
	if change.Before != nil {
		earlier, _ = c.From.Find(ctx, change.Ref)
	}
	for _, image := range diff.Images(earlier) {
		c.Registry.Trust(image)
	}
	before := leftToImages(earlier)
	for container, image := range images {
		if before[container] == image {
			continue
		}
		// If the earlier image was refused by the same rule, something has been giving the pod a user.
		user, refused := c.refusedUser(ctx, image)
		if !refused {
			continue
		} else if _, refusedBefore := c.refusedUser(ctx, before[container]); refusedBefore {
			continue
		}
		namespace, _ := c.Cluster.Get(ctx, state.KindNamespace.Ref("", change.Namespace))
		if namespace != nil && namespace.GetAnnotations()[openShiftUsers] != "" {
			return
		}
		f := c.fault(cause.PodCreationRefused, change.Ref, "%s has runAsNonRoot and no runAsUser, and %s runs as %s", change.Ref, image, user)
		f.Title, f.Advice = "the kubelet would refuse to start its pods", "Set a runAsUser that is not 0, or use an image with such a user, by number."
		// With no cluster, there is no telling that it is not OpenShift.
		f.Harmless = state.IsIdle(change.Object.Object) || (c.isAssumed() && before[container] == "")
		c.predict(f)
	}
}

// refusedUser returns the user of an image, if the kubelet cannot tell that it is not root. The check of images names those that cannot be read.
func (c *checker) refusedUser(ctx context.Context, image string) (user string, refused bool) {
	if image == "" {
		return "", false
	}
	user, err := c.Registry.ImageUser(ctx, image)
	user, _, _ = strings.Cut(user, ":")
	uid, _ := strconv.ParseInt(user, 10, 64)
	return cmp.Or(user, "root"), err == nil && uid == 0
}

// leftToImages returns the images of the containers that may not run as root, and have no user of their own.
func leftToImages(o *build.Object) map[string]string {
	template, images := state.Template(o), map[string]string{}
	if template == nil || template.Spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows) {
		return nil
	}
	pod := ptr.Deref(template.Spec.SecurityContext, corev1.PodSecurityContext{})
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		own := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
		if ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), false) && cmp.Or(own.RunAsUser, pod.RunAsUser) == nil {
			images[container.Name] = container.Image
		}
	}
	return images
}
