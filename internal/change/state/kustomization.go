package state

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Mark is a label or an annotation by which an object instructs kustomize-controller.
type Mark struct{ key, value string }

// The marks.
var (
	ReconcileDisabled = Mark{"reconcile", kustomizev1.DisabledValue}
	ApplyIgnore       = Mark{"ssa", kustomizev1.IgnoreValue}
	ApplyIfNotPresent = Mark{"ssa", kustomizev1.IfNotPresentValue}
	PruneDisabled     = Mark{"prune", kustomizev1.DisabledValue}
	ForceEnabled      = Mark{"force", kustomizev1.EnabledValue}
)

// On reports whether any of the objects has the mark. They may be nil.
func (m Mark) On(objects ...*unstructured.Unstructured) bool {
	// This is ssautils.AnyInMetadata, which copies all labels and annotations for each question.
	key := model.KindKustomization.Group + "/" + m.key
	for _, object := range objects {
		for _, section := range []string{"labels", "annotations"} {
			if object == nil {
				continue
			} else if value, _, _ := unstructured.NestedString(object.Object, "metadata", section, key); strings.EqualFold(value, m.value) {
				return true
			}
		}
	}
	return false
}

// String returns the mark as it is written.
func (m Mark) String() string { return model.KindKustomization.Group + "/" + m.key + ": " + m.value }

// kustomization is the Method of kustomize-controller, which may be nil.
type kustomization struct {
	*kustomizev1.Kustomization
	controller *install.Controller
}

func (k kustomization) build(ctx context.Context, r *round, a *Applier) {
	a.HeldBy, a.Paths = r.holder(a.Ref, a.Source), []string{source.Clean(k.Spec.Path)}
	in := kustomize.Input{Kustomization: k.Kustomization, Definition: a.Built}
	if in.Variables, a.Err = r.gather(ctx, a); a.Err != nil {
		return
	}
	if k.controller != nil {
		in.Strict, in.Version, in.NoRemoteBases = k.controller.RefusesUnsetVariables(), k.controller.Version, k.controller.RefusesRemoteBases()
	}
	revisions := r.view.Stayed[a.Ref]
	if r.view.Inventories && a.Live != nil {
		revisions = a.Live.AppliedRevisions(r.Live[a.Live.Source])
	}
	files, err := r.artifact(ctx, a, a.Source, revisions, 0)
	if a.Tree, a.Err = files.tree, err; err != nil {
		return
	}
	in.Tree, in.Download = files.tree, r.download(a)
	in.Clone = func(ctx context.Context, url, ref string) (*source.Tree, error) {
		return r.remoteBase(ctx, a, url, ref)
	}
	if a.Result, a.Err = r.kustomize(ctx, a, in); a.Result != nil {
		a.Read, a.readKnown = a.Result.Files, true
	} else if unfinished, ok := errors.AsType[build.Unfinished](a.Err); ok {
		a.Read, a.readKnown = unfinished.Files, true
	}
	if a.Err == nil {
		a.Result, a.Err = r.compareWithLive(a, a.Result)
	}
}

// kustomizeKey has all that decides a build. It spares the later rounds and states the walk through its files.
type kustomizeKey struct {
	definition                    *build.Object
	tree                          *source.Tree
	inputs                        digest
	version                       string
	strict, noRemoteBases, wanted bool
}

func (r *round) kustomize(ctx context.Context, a *Applier, in kustomize.Input) (*build.Result, error) {
	key := kustomizeKey{in.Definition, in.Tree, a.inputs, fmt.Sprint(in.Version), in.Strict, in.NoRemoteBases, r.Wanted.Has(a.Ref)}
	return r.builds.Get(key, func() (*build.Result, error) { return r.Kustomize.Build(ctx, in) })
}

func (r *round) remoteBase(ctx context.Context, a *Applier, url, ref string) (*source.Tree, error) {
	if err := r.mayFetch(a, url); err != nil {
		return nil, err
	}
	return r.Git.CheckoutBase(ctx, url, ref)
}

func (k kustomization) ownerLabels() labels.Set {
	group := model.KindKustomization.Group
	return labels.Set{group + "/name": k.Name, group + "/namespace": k.Namespace}
}

func (k kustomization) AsApplied(o *Object, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := manifest.DeepCopy()
	// An object that does not fit its Go type is sent as it is.
	_ = normalize.UnstructuredList([]*unstructured.Unstructured{object})
	ssautils.RemoveCABundleFromCRD(object)
	object.SetNamespace(o.Namespace)
	object.SetLabels(labels.Merge(object.GetLabels(), k.ownerLabels()))
	return object
}

func (kustomization) Write(_, desired, _ *unstructured.Unstructured) model.Write {
	return model.Write{Object: desired, Manager: model.KindKustomization.Controller, PatchType: types.ApplyPatchType}
}

func (kustomization) Skips(o *Object, live *unstructured.Unstructured) string {
	for _, mark := range []Mark{ReconcileDisabled, ApplyIgnore} {
		if mark.On(o.Manifest, live) {
			return mark.String()
		}
	}
	if live != nil && ApplyIfNotPresent.On(o.Manifest) {
		return ApplyIfNotPresent.String()
	}
	return ""
}

func (k kustomization) Recreates(o *Object, live *unstructured.Unstructured) bool {
	return k.Spec.Force || ForceEnabled.On(o.Manifest, live)
}

// Stage follows ssa.ApplyAllStaged, which tries all of a stage before it applies any of it.
func (k kustomization) Stage(o *Object) int {
	object := o.Manifest
	if object == nil {
		object = &unstructured.Unstructured{}
		object.SetGroupVersionKind(GroupKind(o.Ref).WithVersion("v1"))
	}
	switch {
	case ssautils.IsClusterDefinition(object):
		return 0
	case ssautils.IsClassDefinition(object):
		return 1
	case k.controller != nil && ssautils.IsCustomStage(object, k.controller.CustomStageKinds()):
		return 2
	default:
		return 3
	}
}

func (k kustomization) Deletes(o *Object, live *unstructured.Unstructured, retired bool) bool {
	prunes := k.Spec.Prune
	if policy := k.GetDeletionPolicy(); retired && policy != kustomizev1.DeletionPolicyMirrorPrune {
		prunes = policy != kustomizev1.DeletionPolicyOrphan
	}
	marked := o.Manifest
	if live != nil {
		marked, prunes = live, prunes && k.ownerLabels().AsSelector().Matches(labels.Set(live.GetLabels()))
	}
	return prunes && !PruneDisabled.On(marked) && !ReconcileDisabled.On(marked) && !ApplyIgnore.On(marked)
}

func (k kustomization) ServiceAccount() string { return k.Spec.ServiceAccountName }

func (kustomization) CreatesNamespace(string) bool { return false }
