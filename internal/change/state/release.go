package state

import (
	"cmp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/release/v1/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// The marks that Helm puts on what it applies, and the one by which a chart asks it to keep an object.
const (
	annotationRelease   = "meta.helm.sh/release-name"
	annotationNamespace = "meta.helm.sh/release-namespace"
	annotationPolicy    = "helm.sh/resource-policy"
)

// release is the Method of helm-controller, which may be nil.
type release struct {
	*helmv2.HelmRelease
	controller *install.Controller
}

func (h release) AsApplied(o *Object, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := manifest.DeepCopy()
	object.SetNamespace(o.Namespace)
	if !o.Hook && !o.FromCRDs {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{annotationRelease: helm.ReleaseName(h.HelmRelease), annotationNamespace: h.GetReleaseNamespace()}))
	}
	return object
}

// Write is a server-side apply or else, as in Helm 3, a three-way patch.
func (h release) Write(before, desired, live *unstructured.Unstructured) model.Write {
	write := model.Write{Object: desired, Manager: model.KindHelmRelease.Controller, PatchType: types.ApplyPatchType}
	switch {
	case h.appliesServerSide(live):
	case live == nil:
		write.PatchType = ""
	default:
		if patchType, patch, err := threeWayPatch(cmp.Or(before, desired), desired, live); err == nil {
			write.PatchType, write.Patch = patchType, patch
		}
	}
	return write
}

// appliesServerSide goes by the object's field managers where an upgrade follows the last release, as that is in a Secret.
func (h release) appliesServerSide(live *unstructured.Unstructured) bool {
	if mode := h.GetUpgrade().ServerSideApply; mode == helmv2.ServerSideApplyEnabled || mode == helmv2.ServerSideApplyDisabled {
		return mode == helmv2.ServerSideApplyEnabled
	}
	wrote := func(operation metav1.ManagedFieldsOperationType) bool {
		return live != nil && slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation == operation && (entry.Manager == model.KindHelmRelease.Controller || entry.Manager == "helm")
		})
	}
	if applied, updated := wrote(metav1.ManagedFieldsOperationApply), wrote(metav1.ManagedFieldsOperationUpdate); applied || updated {
		return applied
	}
	if chosen := h.GetInstall().ServerSideApply; chosen != nil {
		return *chosen
	}
	return h.controller == nil || h.controller.InstallsServerSide()
}

func threeWayPatch(before, desired, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
	var documents [3][]byte
	for i, object := range []*unstructured.Unstructured{before, desired, live} {
		var err error
		if documents[i], err = object.MarshalJSON(); err != nil {
			return "", nil, err
		}
	}
	typed, err := scheme.Scheme.New(desired.GroupVersionKind())
	if err != nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(documents[0], documents[1], documents[2])
		return types.MergePatchType, patch, err
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(documents[0], documents[1], documents[2], keys, true)
	return types.StrategicMergePatchType, patch, err
}

// Skips is for the crds folder, whose policy Create overwrites a CRD only on the server's side.
func (h release) Skips(o *Object, live *unstructured.Unstructured) string {
	if o.FromCRDs && live != nil && h.GetUpgrade().CRDs != helmv2.CreateReplace && !h.appliesServerSide(live) {
		return "upgrade.crds: Create"
	}
	return ""
}

// Recreates is true of hooks alone. Not even upgrade.force gets past an immutable field.
func (release) Recreates(o *Object, _ *unstructured.Unstructured) bool { return o.Hook }

// Stage follows Helm, which applies the crds folder, and then one kind after another.
func (release) Stage(o *Object) int {
	if o.FromCRDs {
		return -1
	} else if at := slices.Index(util.InstallOrder, o.Kind); at >= 0 {
		return at
	}
	return len(util.InstallOrder)
}

// Deletes reads the resource policy from the live object on an upgrade, and from the stored manifest on an uninstall.
func (h release) Deletes(o *Object, live *unstructured.Unstructured, retired bool) bool {
	if o.Hook || o.FromCRDs || (o.Is(KindCRD) && live != nil && !IsOfRelease(live)) {
		return false
	}
	marked := cmp.Or(live, o.Manifest)
	if retired {
		marked = cmp.Or(o.Manifest, live)
	}
	return marked == nil || !strings.EqualFold(strings.TrimSpace(marked.GetAnnotations()[annotationPolicy]), "keep")
}

func (h release) ServiceAccount() string { return h.Spec.ServiceAccountName }

func (h release) CreatesNamespace(name string) bool {
	return h.GetInstall().CreateNamespace && name == h.Spec.TargetNamespace
}

// IsOfRelease reports whether a live object is in the manifest of a release. One that only has its labels may be a hook's, or an operator's.
func IsOfRelease(live *unstructured.Unstructured) bool {
	return live.GetAnnotations()[annotationRelease] != ""
}
