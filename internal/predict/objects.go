package predict

import (
	"context"
	"slices"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkObjects looks at what changes in full, and at the rest for what the change takes away from it.
func (p *predictor) checkObjects(ctx context.Context) {
	each(p.Objects, func(o *change.Object) {
		switch {
		case o.Change != nil && (o.By.Remote() || change.HasUnknownName(o.Ref)):
			p.List(o.Describe(model.Action(o.Change.Action)))
		case o.Change != nil:
			p.checkChanged(ctx, o)
		case !o.By.Remote() && !defers(o.Object):
			p.checkUnchanged(ctx, o)
		}
	})
}

func (p *predictor) checkChanged(ctx context.Context, o *change.Object) {
	live, known := p.current(ctx, o.Ref)
	action := model.Action(o.Change.Action)
	if known && live == nil {
		action = model.Create
	} else if known {
		action = model.Update
	}
	for _, mark := range []change.Mark{change.ReconcileDisabled, change.ApplyIgnore, change.ApplyIfNotPresent} {
		if mark == change.ApplyIfNotPresent && (action == model.Create || !mark.On(o.Manifest)) {
			continue
		}
		if mark.On(o.Manifest, live) {
			p.Skip("%s, which Flux leaves alone because of %s", o.Ref, mark)
			return
		}
	}
	if p.checkAPI(ctx, o) && p.checkNamespace(ctx, o) && o.Exact() && !hasBuildFault(o) {
		if p.checkApply(ctx, o, live, known) {
			action = model.Replace
			p.checkReplaced(ctx, o, live)
		}
		p.checkPodSecurity(ctx, o)
	}
	p.checkReferences(ctx, o)
	p.List(o.Describe(action))
}

func (p *predictor) checkUnchanged(ctx context.Context, o *change.Object) {
	if _, changes := p.crds[change.GroupKind(o.Ref)]; changes && p.checkAPI(ctx, o) && o.Exact() {
		p.checkStillDeclared(ctx, o)
	}
	namespace := change.KindNamespace.Ref("", o.Namespace)
	if p.Pruned[namespace] != nil {
		p.checkNamespace(ctx, o)
	} else if p.changes(namespace) && o.Exact() {
		p.checkPodSecurity(ctx, o)
	}
	p.checkReferences(ctx, o)
}

// changes reports whether the change creates, updates or prunes an object.
func (p *predictor) changes(ref model.Ref) bool {
	return p.Pruned[ref] != nil || (p.Applied[ref] != nil && p.Applied[ref].Change != nil)
}

// current returns an object as it is now. known is false if it was not read.
func (p *predictor) current(ctx context.Context, ref model.Ref) (live *unstructured.Unstructured, known bool) {
	if ref.Is(change.KindSecret) {
		p.Skip("what the API server makes of Secrets, which are never read or sent")
		return nil, false
	} else if o := p.Live[ref]; o != nil {
		return o.Manifest, true
	}
	live, err := p.cluster.Get(ctx, ref)
	return live, p.Optional("what changes against the live objects", err)
}

func hasBuildFault(o *change.Object) bool {
	return slices.ContainsFunc(o.By.Faults, func(fault build.Fault) bool { return fault.Object == o.ID })
}

// refused starts the fault of an object that stops its Kustomization.
func (p *predictor) refused(o *change.Object, format string, args ...any) model.Prediction {
	f := p.fault(cause.ApplyFailed, o.Ref, "%s: "+format, append([]any{o.Ref}, args...)...)
	f.Origin, f.Evidence, f.Title = o.File, p.wouldStop(o.Owner()), "the API server would refuse it"
	return f
}

// checkNamespace reports whether the object has a namespace to go to.
func (p *predictor) checkNamespace(ctx context.Context, o *change.Object) bool {
	if o.Namespace == "" {
		return true
	}
	ref := change.KindNamespace.Ref("", o.Namespace)
	if namespace, known := p.find(ctx, ref); namespace != nil || !known {
		return true
	}
	f := p.refused(o, "the namespace %s would not exist", o.Namespace)
	f.Advice, f.Old = "Add the Namespace, or correct its name.", o.Before() != nil && p.Pruned[ref] == nil
	p.Predict(p.unlessProvided(f, ref, o.Owner()))
	return false
}

// asApplied returns a manifest as kustomize-controller sends it.
func asApplied(o *change.Object, built *build.Object) *unstructured.Unstructured {
	object := built.Manifest.DeepCopy()
	// It fails only if a Go type cannot be written as JSON.
	_ = normalize.UnstructuredList([]*unstructured.Unstructured{object})
	ssautils.RemoveCABundleFromCRD(object)
	object.SetNamespace(o.Namespace)
	object.SetLabels(labels.Merge(object.GetLabels(), change.OwnerLabels(o.Owner())))
	return object
}
