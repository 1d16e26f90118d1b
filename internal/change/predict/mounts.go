package predict

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkMounts stands in for the API server, which refuses a mount that names no volume. It leaves a StatefulSet's to its pods.
func (c *checker) checkMounts(s *subject) {
	template := state.Template(s.Object.Object)
	if template == nil || s.Is(model.KindStatefulSet) || s.Is(model.KindPod) || len(state.Guessed(s.Object.Object)) > 0 {
		return
	}
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if !slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				c.predict(c.refused(s.Object, "the container %s mounts %s, which is not among its volumes", container.Name, mount.Name))
			}
		}
	}
}

// checkUnmounted is for a workload that finds an empty volume where it had a claim, as when a chart no longer reads the value that named it.
func (c *checker) checkUnmounted(ctx context.Context, change *state.Change) {
	if change.Before == nil || change.Before.Manifest == nil || change.Hook || change.Is(model.KindJob) || len(c.newHiddenValues(ctx, change.By)) > 0 {
		return
	}
	now := volumesByPath(change.Object.Object)
	for folder, was := range volumesByPath(change.Before.Object) {
		if was.PersistentVolumeClaim == nil || was.PersistentVolumeClaim.ReadOnly || !c.startsEmpty(ctx, change, now[folder]) {
			continue
		}
		// One that is deleted has a fault of its own, and one that is still mounted may be there to be copied from.
		claim := model.KindClaim.Ref(change.Namespace, was.PersistentVolumeClaim.ClaimName)
		if mounting, _ := c.Referrers(ctx, claim); c.Removed[claim] != nil || slices.ContainsFunc(mounting, func(r state.Referrer) bool { return c.Alters(r.Ref) }) {
			continue
		}
		if live, err := c.Cluster.Get(ctx, claim); (live != nil && isBound(live)) || (!c.optional("whether a workload leaves its claim", err) && c.isAssumed()) {
			f := c.fault(cause.DataPruned, claim, "%s would be left behind by %s, which would find an empty volume at %s", claim, change.Ref, folder)
			f.Origin, f.Title, f.Advice = c.fault(cause.DataPruned, change.Ref, "").Origin, "its app would start without it", "Have it mount the claim again, or "+model.AllowRemoval(claim)
			c.predict(f)
		}
	}
}

// volumesByPath returns what a workload's containers have at each folder.
func volumesByPath(o *build.Object) map[string]corev1.VolumeSource {
	template, all := state.Template(o), map[string]corev1.VolumeSource{}
	if template == nil {
		return nil
	}
	for _, container := range template.Spec.Containers {
		for _, mount := range container.VolumeMounts {
			if at := slices.IndexFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); at >= 0 {
				all[mount.MountPath] = template.Spec.Volumes[at].VolumeSource
			}
		}
	}
	return all
}

// startsEmpty is true of an emptyDir, and of a claim that the change creates if nothing fills that.
func (c *checker) startsEmpty(ctx context.Context, workload *state.Change, volume corev1.VolumeSource) bool {
	if volume.PersistentVolumeClaim == nil {
		return volume.EmptyDir != nil
	}
	claim := c.Change(model.KindClaim.Ref(workload.Namespace, volume.PersistentVolumeClaim.ClaimName))
	if claim == nil || claim.Before != nil || slices.ContainsFunc(c.Changes, func(other *state.Change) bool { return other.Is(kindVolume) }) {
		return false
	}
	// One that is older than the change may have been filled by hand. After the merge, only a release is sure to have made it.
	if live, _ := c.Cluster.Get(ctx, claim.Ref); live != nil && (!c.isAssumed() || !state.IsOfRelease(live)) {
		return false
	}
	spec := state.Known[corev1.PersistentVolumeClaimSpec](claim.Object.Object, "spec")
	return spec != nil && isUnfilled(*spec)
}

// isUnfilled reports whether a claim asks for a new volume with nothing on it.
func isUnfilled(claim corev1.PersistentVolumeClaimSpec) bool {
	return claim.DataSource == nil && claim.DataSourceRef == nil && claim.VolumeName == "" && claim.Selector == nil
}
