package predict

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var kindStorageClass = &model.Kind{Group: storagev1.GroupName, Name: "StorageClass"}

// claimOf names the claim that a StatefulSet makes from a template for one of its pods.
func claimOf(set model.Ref, template corev1.PersistentVolumeClaim, ordinal int32) model.Ref {
	return model.KindClaim.Ref(set.Namespace, fmt.Sprintf("%s-%s-%d", template.Name, set.Name, ordinal))
}

// hasPod reports whether a StatefulSet may have the pod with a number. With no replicas of its own, something else scales it.
func hasPod(set *build.Object, number string) bool {
	spec := state.Known[appsv1.StatefulSetSpec](set, "spec")
	ordinal, err := strconv.ParseUint(number, 10, 31)
	if err != nil || spec == nil || !set.Ref.Is(model.KindStatefulSet) {
		return false
	}
	index := int32(ordinal) - ptr.Deref(spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	return index >= 0 && (spec.Replicas == nil || index < *spec.Replicas)
}

// isOfTemplate reports whether a StatefulSet will make a claim.
func (c *checker) isOfTemplate(ctx context.Context, claim model.Ref) bool {
	return slices.ContainsFunc(c.workloads(ctx, c.To, claim.Namespace).all, func(w workload) bool {
		return slices.ContainsFunc(state.ClaimTemplates(w.Object.Object), func(template corev1.PersistentVolumeClaim) bool {
			number, matches := strings.CutPrefix(claim.Name, template.Name+"-"+w.Name+"-")
			return matches && hasPod(w.Object.Object, number)
		})
	})
}

// claimsFrom returns the bound claims of a live StatefulSet's pods, from an index on. Where the cluster cannot show
// how it was before the change, each is taken to be bound unless it is seen not to be.
func (c *checker) claimsFrom(ctx context.Context, live *unstructured.Unstructured, from int32) (claims []model.Ref) {
	const most = 100
	set, _ := state.Decode[appsv1.StatefulSet](live)
	if set == nil {
		return nil
	}
	first := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for _, template := range set.Spec.VolumeClaimTemplates {
		for index := from; index < min(ptr.Deref(set.Spec.Replicas, 1), from+most); index++ {
			claims = append(claims, claimOf(state.RefOf(live), template, first+index))
		}
	}
	if len(claims) == 0 {
		return nil
	}
	all, err := c.Cluster.List(ctx, state.GroupKind(claims[0]), live.GetNamespace())
	c.optional("whether a StatefulSet leaves its claims", err)
	return slices.DeleteFunc(claims, func(ref model.Ref) bool {
		if at := slices.IndexFunc(all, func(claim *unstructured.Unstructured) bool { return claim.GetName() == ref.Name }); at >= 0 {
			return c.Removed[ref] != nil || !isBound(all[at])
		}
		return !c.isAssumed()
	})
}

func (c *checker) isAssumed() bool {
	_, assumed := c.Cluster.(state.Assumed)
	return assumed
}

func retention(set *unstructured.Unstructured) appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy {
	policy, _ := state.Decode[appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy](set, "spec", "persistentVolumeClaimRetentionPolicy")
	return ptr.Deref(policy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
}

// checkScaled is for a StatefulSet that deletes the claims of the pods that it gives up.
func (c *checker) checkScaled(ctx context.Context, change *state.Change) {
	if !change.Is(model.KindStatefulSet) || change.Before == nil || retention(change.Manifest).WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		return
	}
	spec := state.Known[appsv1.StatefulSetSpec](change.Object.Object, "spec")
	live, _ := c.Cluster.Get(ctx, change.Ref)
	if c.isAssumed() && change.Before.Manifest != nil {
		live = change.Before.Manifest // The cluster may have scaled it already.
	}
	if spec == nil || spec.Replicas == nil || live == nil {
		return
	}
	for _, claim := range c.claimsFrom(ctx, live, *spec.Replicas) {
		f := c.fault(cause.DataPruned, claim, "%s would be deleted as %s is scaled to %d, with whenScaled: Delete", claim, change.Ref, *spec.Replicas)
		// Giving up some of its copies is what that policy is for.
		f.Origin, f.Harmless, f.Advice = change.File, *spec.Replicas > 0, "Set whenScaled to Retain, or "+model.AllowRemoval(claim)
		c.predict(f)
	}
}

// checkRenamed is for a StatefulSet that gives way to one of another name. That makes new claims, and so starts empty.
func (c *checker) checkRenamed(ctx context.Context, r *state.Removal) {
	if !r.Is(model.KindStatefulSet) || r.Live == nil || c.Change(r.Ref) != nil {
		return
	}
	before := state.AsBuilt(r.Live)
	at := slices.IndexFunc(c.Changes, func(change *state.Change) bool {
		return change.Before == nil && change.By == r.By && succeeds(change.Object.Object, before)
	})
	if at < 0 {
		return
	}
	successor := c.Changes[at]
	// Claims that it will find may have been filled for it.
	if prepared := claimOf(successor.Ref, state.ClaimTemplates(successor.Object.Object)[0], 0); c.To.Objects[prepared] != nil || c.predates(ctx, prepared, successor.Ref) {
		return
	}
	for _, claim := range c.claimsFrom(ctx, r.Live, 0) {
		if mounting, _ := c.Referrers(ctx, claim); len(mounting) == 0 {
			f := c.fault(cause.DataPruned, claim, "%s would be left behind by %s, and %s would start on an empty claim", claim, r.Ref, successor.Ref)
			f.Origin, f.Title, f.Advice = successor.File, "its app would start without it", "Keep the name of the StatefulSet, or "+model.AllowRemoval(claim)
			c.predict(f)
		}
	}
}

// succeeds reports whether a StatefulSet runs another's program, on a claim of the same template that nothing fills.
func succeeds(next, earlier *build.Object) bool {
	programs := func(o *build.Object) sets.Set[string] {
		names := sets.New[string]()
		for _, container := range ptr.Deref(state.Template(o), corev1.PodTemplateSpec{}).Spec.Containers {
			name := path.Base(container.Image)
			names.Insert(name[:strings.IndexAny(name+":", ":@")])
		}
		return names
	}
	return programs(next).Intersection(programs(earlier)).Len() > 0 && slices.ContainsFunc(state.ClaimTemplates(next), func(template corev1.PersistentVolumeClaim) bool {
		return isUnfilled(template.Spec) &&
			slices.ContainsFunc(state.ClaimTemplates(earlier), func(was corev1.PersistentVolumeClaim) bool { return was.Name == template.Name })
	})
}

// predates reports whether the cluster has a claim that a StatefulSet has not made, even if the change is merged already.
func (c *checker) predates(ctx context.Context, claim, set model.Ref) bool {
	found, _ := c.Cluster.Get(ctx, claim)
	maker, _ := c.Cluster.Get(ctx, set)
	return found != nil && (maker == nil || found.GetCreationTimestamp().Time.Before(maker.GetCreationTimestamp().Time))
}

// checkClasses requires of a new claim that its class exists, or else a volume of that class, which needs none.
func (c *checker) checkClasses(ctx context.Context, s *subject) {
	claims := state.ClaimTemplates(s.Object.Object)
	if s.Is(model.KindClaim) {
		claims = append(claims, ptr.Deref(state.Known[corev1.PersistentVolumeClaim](s.Object.Object), corev1.PersistentVolumeClaim{}))
	}
	for _, claim := range claims {
		class := kindStorageClass.Ref("", ptr.Deref(claim.Spec.StorageClassName, ""))
		if class.Name == "" || claim.Spec.VolumeName != "" || s.live != nil || !s.liveKnown || c.To.Objects[class] != nil {
			continue
		}
		classes, err := c.Cluster.List(ctx, state.GroupKind(class), "")
		if !c.optional("whether each StorageClass exists", err) ||
			(c.Removed[class] == nil && slices.ContainsFunc(classes, func(o *unstructured.Unstructured) bool { return o.GetName() == class.Name })) || c.mayHaveVolume(ctx, class.Name) {
			continue
		}
		f := c.fault(cause.ObjectMissing, s.Ref, "%s needs %s, which would not exist", s.Ref, class)
		f.Title, f.Advice, f.Harmless = "its claim would never be bound", "Add the class, or correct its name.", state.IsIdle(s.Object.Object)
		c.predict(c.unlessProvided(f, class, model.Ref{}))
	}
}

func (c *checker) mayHaveVolume(ctx context.Context, class string) bool {
	kind := state.GroupKind(kindVolume.Ref("", ""))
	volumes, err := c.Cluster.List(ctx, kind, "")
	for _, o := range c.To.OfKind(kind, "") {
		volumes = append(volumes, o.Manifest)
	}
	return !c.optional("whether each StorageClass exists", err) || slices.ContainsFunc(volumes, func(volume *unstructured.Unstructured) bool {
		spec, _ := state.Decode[corev1.PersistentVolumeSpec](volume, "spec")
		return spec != nil && spec.StorageClassName == class
	})
}
