package predict

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var kindVolume = &model.Kind{Name: "PersistentVolume"}

// holdsData reports whether a kind is one whose deletion often loses data.
func holdsData(ref model.Ref) bool {
	return slices.ContainsFunc([]*model.Kind{model.KindClaim, kindVolume, state.KindNamespace, state.KindCRD, model.KindHelmRelease}, ref.Is)
}

func (c *checker) checkData(ctx context.Context) {
	state.Each(state.Sorted(c.Removed), func(r *state.Removal) { c.checkRemoved(ctx, r) })
	state.Each(c.Changes, func(change *state.Change) {
		c.checkMoved(ctx, change)
		c.checkScaled(ctx, change)
		c.checkUnmounted(ctx, change)
	})
	for _, a := range c.To.Appliers {
		if a.Release != nil && a.Release.Reinstalled != "" && c.Reached.Has(a.Ref) {
			c.checkUninstall(ctx, a.Ref)
		} else if before := c.From.Appliers[a.Ref]; before != nil && c.Rebuilds(a) {
			for _, o := range before.Objects {
				if c.To.Objects[o.Ref] == nil && state.Unseen(before, a, o) {
					c.skip("whether %s keeps %s, which only a Secret would show", a.Ref, o.Ref)
				}
			}
		}
	}
	for _, o := range c.Left {
		if c.From.Appliers[o.By].Remote {
			c.skip("what %s applies, as that goes to another cluster", o.By)
		} else if !o.FromCRDs {
			c.skip("%s, which is no longer applied and which Flux will not delete", o.Ref)
		}
	}
}

func (c *checker) checkRemoved(ctx context.Context, r *state.Removal) {
	if holdsData(r.Ref) {
		c.require(r.Err)
	} else {
		c.optional("whether what is removed from Git is marked to stay", r.Err)
	}
	if r.By == r.Ref {
		f := c.fault(cause.SyncMissing, r.Ref, "%s would no longer build its own manifest, and would prune itself", r.Ref)
		f.Title, f.Advice = "it would delete itself", "Have its folder include its own manifest and those of Flux."
		c.predict(f)
	} else if r.Is(model.KindHelmRelease) {
		c.checkUninstall(ctx, r.Ref)
	} else if loss := c.lossOf(ctx, r.Live); loss != "" {
		f := c.fault(cause.DataPruned, r.Ref, "%s would be deleted, and %s", r.Ref, loss)
		f.RemovedWith, f.Advice = r.With, "Put it back, or "+model.AllowRemoval(r.Ref)
		switch hidden := c.newHiddenValues(ctx, r.By); {
		case r.Reinstalled != "":
			f.Evidence = []string{r.By.String() + " would be uninstalled and installed afresh, as " + r.Reinstalled + " changes"}
			f.Advice = "Keep " + r.Reinstalled + " as it is, or " + model.AllowRemoval(r.Ref)
		case len(r.With) > 0:
			f.Evidence = []string{"it goes with " + r.With[0].String()}
		case len(hidden) > 0:
			f.Code, f.Title = cause.ExpectationUnverifiable.Name, "whether its chart keeps it rests on values that cannot be read"
			f.Message = f.Message + ", unless the values in " + few(hidden) + " keep it"
			f.Advice = "Keep the values that render it in the HelmRelease. If you know that it stays, " + model.AllowRemoval(r.Ref)
		case r.By.Is(model.KindHelmRelease):
			f.Evidence = []string{r.By.String() + " would no longer render it"}
			f.Advice = "Have the chart render it again under this name, annotate the live object with helm.sh/resource-policy: keep, or " + model.AllowRemoval(r.Ref)
		}
		c.predict(f)
	} else {
		c.checkRenamed(ctx, r)
	}
}

// newHiddenValues names the sources of values that the change gives a release or edits, and that its render had to do without.
func (c *checker) newHiddenValues(ctx context.Context, release model.Ref) (names []string) {
	before, a := c.From.Appliers[release], c.To.Appliers[release]
	if before == nil || a == nil || a.Release == nil || a.Result == nil || len(a.Result.Gaps) == 0 {
		return nil
	}
	for _, ref := range a.Values {
		if found, err := c.To.Find(ctx, ref); (err != nil || (found != nil && found.Encrypted)) && (c.Change(ref) != nil || !slices.Contains(before.Values, ref)) {
			names = append(names, ref.String())
		}
	}
	return names
}

// checkUninstall is for a release whose manifest is not known. An uninstall goes by that, so a claim's own mark may not keep it.
func (c *checker) checkUninstall(ctx context.Context, release model.Ref) {
	a := c.From.Appliers[release]
	if a == nil || a.Live == nil || a.Suspended || a.Remote || a.Err == nil {
		return
	}
	kept := c.boundClaims(ctx, a.Release.Namespace, c.require, func(claim *unstructured.Unstructured) bool {
		return install.AppliedBy(claim.GetLabels()) == release && state.IsOfRelease(claim) && len(claim.GetOwnerReferences()) == 0
	})
	if len(kept) > 0 && errors.Is(a.Err, source.ErrFetchDisabled) {
		c.skip("whether the chart of %s asks Helm to keep %s", release, few(kept))
	} else if len(kept) > 0 {
		c.unverified(release, a.Err, "whether its chart asks Helm to keep "+few(kept)+" could not be worked out")
	}
}

// checkReplaced is for an object that Flux will delete in order to create it anew.
func (c *checker) checkReplaced(ctx context.Context, s *subject) {
	if loss := c.lossOf(ctx, s.live); loss != "" {
		f := c.fault(cause.DataPruned, s.Ref, "%s would be deleted and created anew, and %s", s.Ref, loss)
		if f.Advice = "Keep its immutable fields as they are, or " + model.AllowRemoval(s.Ref); s.Hook {
			f.Evidence, f.Advice = []string{"it is a hook, which Helm deletes for each upgrade"}, "Have the chart render it as no hook, or "+model.AllowRemoval(s.Ref)
		}
		c.predict(f)
	}
}

// checkMoved is for an object that changes its applier. It lasts only if the new one applies it before the old one prunes.
func (c *checker) checkMoved(ctx context.Context, change *state.Change) {
	from := change.MovedFrom
	if from.Name == "" || change.Is(state.KindSecret) || c.Removed[change.Ref] != nil {
		return
	}
	former, retired := c.To.Appliers[from], c.To.Appliers[from] == nil
	if retired {
		former = c.From.Appliers[from]
	}
	// Helm deletes what it has stored, whoever has applied it since.
	if (retired && former.Suspended) || (former.Release == nil && c.WaitsFor(from, change.By)) {
		return
	}
	live, err := c.Cluster.Get(ctx, change.Ref)
	if (holdsData(change.Ref) && !c.require(err)) || live == nil {
		return
	}
	marked := live
	if c.From.Owners[change.Ref] != nil {
		marked = former.AsApplied(change.Object, live) // Its labels are those of whichever owner came last.
	}
	if !former.Deletes(change.Before, marked, retired) {
		return
	}
	if loss := c.lossOf(ctx, live); loss != "" {
		f := c.fault(cause.DataPruned, change.Ref, "%s may be deleted by %s as %s takes it over, and %s", change.Ref, from, change.By, loss)
		mark := state.PruneDisabled.String()
		if former.Release != nil {
			mark = "helm.sh/resource-policy: keep"
		}
		f.Advice = "First merge a commit that marks it with " + mark + ", and move it in the next."
		c.predict(f)
	}
}

// lossOf completes a sentence on what deleting a live object loses. It is empty if that is nothing, or live is nil.
func (c *checker) lossOf(ctx context.Context, live *unstructured.Unstructured) string {
	if live == nil {
		return ""
	}
	var lost []string
	switch ref := state.RefOf(live); {
	case ref.Is(model.KindClaim), ref.Is(kindVolume):
		if isBound(live) && c.isAssumed() {
			return "with it any data that it holds"
		} else if isBound(live) {
			return "it is bound"
		}
	case ref.Is(state.KindNamespace):
		lost = c.lostWithNamespace(ctx, ref.Name)
	case ref.Is(state.KindCRD) && state.NewCRD(live) != nil:
		lost = c.notMeantToGo(c.list(ctx, state.NewCRD(live).Kind, "", c.require))
	case state.IsApplier(ref):
		lost = c.lostWithApplier(ctx, ref, 0)
	case ref.Is(model.KindResourceSet):
		lost = c.lostWithResourceSet(ctx, ref)
	case ref.Namespace != "" && (ref.Is(model.KindStatefulSet) || (state.IsCustom(ref.Group) && !model.KindOf(ref).IsFlux())):
		optional := func(err *model.Error) bool { return c.optional("whether what is deleted owns a claim", err) }
		lost = c.boundClaims(ctx, ref.Namespace, optional, func(claim *unstructured.Unstructured) bool {
			return slices.ContainsFunc(claim.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == live.GetUID() })
		})
		// With no cluster there are no owners to go by.
		if retention(live).WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			for _, claim := range c.claimsFrom(ctx, live, 0) {
				lost = append(lost, claim.String())
			}
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return "with it " + few(lost)
}

// lostWithApplier is for one that is deleted on its way to another parent, or to be created anew. It takes all that it has applied.
func (c *checker) lostWithApplier(ctx context.Context, ref model.Ref, depth int) (lost []string) {
	const maxDepth = 16
	a := c.From.Appliers[ref]
	if a == nil || a.Suspended || a.Remote || c.Removed[ref] != nil || depth > maxDepth {
		return nil
	}
	for _, o := range a.Objects {
		if o.Ref == ref || (!holdsData(o.Ref) && !state.IsApplier(o.Ref)) {
			continue
		}
		switch live, err := c.Cluster.Get(ctx, o.Ref); {
		case !c.require(err) || live == nil || !a.Deletes(o, live, true):
		case state.IsApplier(o.Ref):
			lost = append(lost, c.lostWithApplier(ctx, o.Ref, depth+1)...)
		case c.lossOf(ctx, live) != "":
			lost = append(lost, o.Ref.String())
		}
	}
	return lost
}

// lostWithResourceSet goes by its live inventory, all of which the operator deletes with it.
func (c *checker) lostWithResourceSet(ctx context.Context, ref model.Ref) (lost []string) {
	set := c.From.Flux[ref]
	if set == nil || set.Live == nil || set.Suspended {
		return nil
	}
	for _, entry := range set.Live.Entries() {
		if c.To.Objects[entry.Ref] != nil || (!holdsData(entry.Ref) && !state.IsApplier(entry.Ref)) {
			continue
		}
		if live, err := c.Cluster.Get(ctx, entry.Ref); c.require(err) && live != nil && live.GetAnnotations()[operatorGroup+"/prune"] != "disabled" && c.lossOf(ctx, live) != "" {
			lost = append(lost, entry.Ref.String())
		}
	}
	return lost
}

func isBound(volume *unstructured.Unstructured) bool {
	phase, _, _ := unstructured.NestedString(volume.Object, "status", "phase")
	return phase == string(corev1.ClaimBound)
}

// list hands the error of a read to require or the like.
func (c *checker) list(ctx context.Context, kind schema.GroupKind, namespace string, note func(*model.Error) bool) []*unstructured.Unstructured {
	objects, err := c.Cluster.List(ctx, kind, namespace)
	note(err)
	return objects
}

// boundClaims leaves out those that are deleted in their own right, as each has its own fault.
func (c *checker) boundClaims(ctx context.Context, namespace string, note func(*model.Error) bool, goes func(*unstructured.Unstructured) bool) (names []string) {
	for _, claim := range c.list(ctx, schema.GroupKind{Kind: model.KindClaim.Name}, namespace, note) {
		if ref := state.RefOf(claim); isBound(claim) && c.Removed[ref] == nil && goes(claim) {
			names = append(names, ref.String())
		}
	}
	return names
}

// notMeantToGo names the objects that the change does not remove.
func (c *checker) notMeantToGo(objects []*unstructured.Unstructured) (names []string) {
	for _, o := range objects {
		ref, applier := state.RefOf(o), install.AppliedBy(o.GetLabels())
		uninstalled := applier.Is(model.KindHelmRelease) && c.Removed[applier] != nil
		// What a controller has made follows from its owner.
		if c.Removed[ref] == nil && !uninstalled && len(o.GetOwnerReferences()) == 0 && o.GetDeletionTimestamp() == nil {
			names = append(names, ref.String())
		}
	}
	return names
}

func (c *checker) lostWithNamespace(ctx context.Context, namespace string) []string {
	lost := c.boundClaims(ctx, namespace, c.require, func(*unstructured.Unstructured) bool { return true })
	for _, kind := range []*model.Kind{model.KindDeployment, model.KindStatefulSet, model.KindDaemonSet} {
		lost = append(lost, c.notMeantToGo(c.list(ctx, state.GroupKind(kind.Ref("", "")), namespace, c.require))...)
	}
	for ref, o := range c.To.Objects {
		if ref.Namespace == namespace && c.From.Objects[ref] != nil && !o.Hook {
			lost = append(lost, ref.String())
		}
	}
	return lost
}
