package predict

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var kindVolume = &model.Kind{Name: "PersistentVolume"}

// holdsData reports whether a kind is one whose deletion often loses data.
func holdsData(ref model.Ref) bool {
	return slices.ContainsFunc([]*model.Kind{model.KindClaim, kindVolume, change.KindNamespace, change.KindCRD, model.KindHelmRelease}, ref.Is)
}

func (p *predictor) checkData(ctx context.Context) {
	each(change.Sorted(p.Pruned), func(r *change.Removal) {
		if holdsData(r.Ref) && !p.Require(r.Err) {
			return
		}
		if loss := p.lossOf(ctx, r.Live); loss != "" {
			f := p.fault(cause.DataPruned, r.Ref, "%s would be deleted, and %s", r.Ref, loss)
			f.RemovedWith, f.Advice = r.With, "Put it back, or "+model.AllowRemoval(r.Ref)
			p.Predict(f)
		}
	})
	each(p.changed, func(o *change.Object) { p.checkMoved(ctx, o) })
}

// checkReplaced is for an object that Flux will delete in order to create it anew.
func (p *predictor) checkReplaced(ctx context.Context, o *change.Object, live *unstructured.Unstructured) {
	if loss := p.lossOf(ctx, live); loss != "" {
		f := p.fault(cause.DataPruned, o.Ref, "%s would be deleted and created anew, and %s", o.Ref, loss)
		f.Advice = "Keep its immutable fields as they are, or " + model.AllowRemoval(o.Ref)
		p.Predict(f)
	}
}

// checkMoved is for an object that changes its Kustomization. It lasts only if the new one applies it before the old one prunes.
func (p *predictor) checkMoved(ctx context.Context, o *change.Object) {
	if o.Change.MovedFrom == nil || o.Is(change.KindSecret) {
		return
	}
	from := model.Ref(o.Change.MovedFrom.ID)
	if !p.Prunes(from) || (p.Pruned[from] == nil && p.flux[from] != nil && p.flux[from].Suspended) || p.appliesFirst(o.Owner(), from) {
		return
	}
	live, err := p.cluster.Get(ctx, o.Ref)
	if (holdsData(o.Ref) && !p.Require(err)) || live == nil || !change.IsPrunable(live, from) {
		return
	}
	if loss := p.lossOf(ctx, live); loss != "" {
		f := p.fault(cause.DataPruned, o.Ref, "%s may be pruned by %s before %s takes it over, and %s", o.Ref, from, o.Owner(), loss)
		f.Advice = "First merge a commit that marks it with " + change.PruneDisabled.String() + ", and move it in the next."
		p.Predict(f)
	}
}

// appliesFirst reports whether one Kustomization is sure to have applied the change before another prunes.
func (p *predictor) appliesFirst(first, second model.Ref) bool {
	if r := p.Pruned[second]; r != nil {
		// A Kustomization applies before it prunes.
		return r.By == first || p.appliesFirst(first, r.By)
	}
	seen := sets.New[model.Ref]()
	for next := []model.Ref{second}; len(next) > 0; next = next[1:] {
		if o := p.flux[next[0]]; o != nil && !seen.Has(o.Ref) {
			seen.Insert(o.Ref)
			next = append(next, o.DependsOn...)
		}
	}
	// Only a dependency with the same source must be at the same revision.
	return seen.Has(first) && p.flux[first].Source == p.flux[second].Source
}

// lossOf completes a sentence on what deleting a live object loses. It is empty if that is nothing, or live is nil.
func (p *predictor) lossOf(ctx context.Context, live *unstructured.Unstructured) string {
	if live == nil {
		return ""
	}
	var lost []string
	switch ref := change.RefOf(live); {
	case ref.Is(model.KindClaim), ref.Is(kindVolume):
		if isBound(live) {
			return "it is bound"
		}
	case ref.Is(change.KindNamespace):
		lost = p.lostWithNamespace(ctx, ref.Name)
	case ref.Is(change.KindCRD):
		lost = p.strangers(p.list(ctx, change.DefinedKind(live), "", p.Require))
	case ref.Is(model.KindHelmRelease):
		lost = p.lostWithRelease(ctx, p.Live[ref])
	case ref.Namespace != "" && (ref.Is(model.KindStatefulSet) || (isCustom(ref) && !model.KindOf(ref).IsFlux())):
		lost = p.boundClaims(ctx, ref.Namespace, p.optionalClaims, func(claim *unstructured.Unstructured) bool {
			return slices.ContainsFunc(claim.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == live.GetUID() })
		})
	}
	if len(lost) == 0 {
		return ""
	}
	return "with it " + few(lost)
}

func isBound(volume *unstructured.Unstructured) bool {
	return change.String(volume, "status", "phase") == "Bound"
}

func (p *predictor) optionalClaims(err *model.Error) bool {
	return p.Optional("whether what is deleted owns a claim", err)
}

// list hands the error of a read to Require or the like.
func (p *predictor) list(ctx context.Context, kind schema.GroupKind, namespace string, note func(*model.Error) bool) []*unstructured.Unstructured {
	objects, err := p.cluster.List(ctx, kind, namespace)
	note(err)
	return objects
}

// boundClaims leaves out those that are pruned in their own right, as each has its own fault.
func (p *predictor) boundClaims(ctx context.Context, namespace string, note func(*model.Error) bool, goes func(*unstructured.Unstructured) bool) (names []string) {
	for _, claim := range p.list(ctx, schema.GroupKind{Kind: model.KindClaim.Name}, namespace, note) {
		if ref := change.RefOf(claim); isBound(claim) && p.Pruned[ref] == nil && goes(claim) {
			names = append(names, "the bound "+ref.String())
		}
	}
	return names
}

// strangers names the objects that the change does not mean to remove.
func (p *predictor) strangers(objects []*unstructured.Unstructured) (names []string) {
	for _, o := range objects {
		ref, applier := change.RefOf(o), install.AppliedBy(o.GetLabels())
		uninstalled := applier.Is(model.KindHelmRelease) && p.Pruned[applier] != nil
		// What a controller has made follows from its owner.
		if p.Pruned[ref] == nil && !uninstalled && len(o.GetOwnerReferences()) == 0 && o.GetDeletionTimestamp() == nil {
			names = append(names, ref.String())
		}
	}
	return names
}

func (p *predictor) lostWithNamespace(ctx context.Context, namespace string) []string {
	lost := p.boundClaims(ctx, namespace, p.Require, func(*unstructured.Unstructured) bool { return true })
	for _, kind := range []*model.Kind{model.KindDeployment, model.KindStatefulSet, model.KindDaemonSet} {
		lost = append(lost, p.strangers(p.list(ctx, change.GroupKind(kind.Ref("", "")), namespace, p.Require))...)
	}
	for _, owner := range p.Live {
		if p.Pruned[owner.Ref] != nil || owner.Remote {
			continue
		}
		for _, entry := range owner.Entries() {
			if entry.Namespace == namespace && p.Pruned[entry.Ref] == nil && (p.Applied[entry.Ref] != nil || !slices.Contains(p.Summary.Built, owner.Ref)) {
				lost = append(lost, entry.Ref.String())
			}
		}
	}
	return lost
}

// lostWithRelease goes by Helm's own marks, which what is in a chart's crds folder lacks, and which an uninstall keeps.
func (p *predictor) lostWithRelease(ctx context.Context, release *change.FluxObject) []string {
	if release == nil || release.Suspended || release.Remote {
		return nil
	}
	uninstalled := func(o *unstructured.Unstructured) bool {
		notes := o.GetAnnotations()
		return install.AppliedBy(o.GetLabels()) == release.Ref && notes["meta.helm.sh/release-name"] != "" && notes["helm.sh/resource-policy"] != "keep"
	}
	namespace := cmp.Or(change.String(release.Manifest, "spec", "targetNamespace"), release.Namespace)
	lost := p.boundClaims(ctx, namespace, p.Require, uninstalled)
	for _, entry := range release.Entries() {
		owns := entry.Is(model.KindStatefulSet) || (isCustom(entry.Ref) && entry.Namespace != "" && !model.KindOf(entry.Ref).IsFlux())
		if !owns && !entry.Is(change.KindCRD) && !entry.Is(change.KindNamespace) {
			continue
		}
		if live, err := p.cluster.Get(ctx, entry.Ref); p.Optional("what a release takes with it", err) && live != nil && uninstalled(live) {
			if loss := p.lossOf(ctx, live); loss != "" {
				lost = append(lost, entry.Ref.String()+" (and "+loss+")")
			}
		}
	}
	return lost
}
