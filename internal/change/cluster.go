package change

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// MaxAtOnce bounds the objects that are worked on side by side, and so the requests in flight.
const MaxAtOnce = 32

// Cluster answers for what Git cannot. It is safe for concurrent use, asks each
// question only once, and shares its answers, so they must not be changed.
type Cluster interface {
	// API returns nil for a kind that is not served.
	API(context.Context, schema.GroupKind) (*API, *model.Error)
	// Get returns nil for an object that does not exist.
	Get(context.Context, model.Ref) (*unstructured.Unstructured, *model.Error)
	// List takes an empty namespace for all of them.
	List(ctx context.Context, kind schema.GroupKind, namespace string) ([]*unstructured.Unstructured, *model.Error)
}

// API is how a kind is served.
type API struct {
	Resource schema.GroupResource
	// Versions has the preferred one first.
	Versions   []string
	Namespaced bool
}

// The kinds that are no row of model.Kinds, and that others rest on.
var (
	KindConfigMap = &model.Kind{Name: "ConfigMap"}
	KindSecret    = &model.Kind{Name: "Secret"}
	KindNamespace = &model.Kind{Name: "Namespace"}
	KindCRD       = &model.Kind{Group: "apiextensions.k8s.io", Name: "CustomResourceDefinition"}
)

// GroupKind returns an object's kind.
func GroupKind(ref model.Ref) schema.GroupKind {
	return schema.GroupKind{Group: ref.Group, Kind: ref.Kind}
}

// RefOf names an object as its own metadata does.
func RefOf(object *unstructured.Unstructured) model.Ref { return model.Ref(build.IDOf(object)) }

// FluxObject is one of Flux's objects, in the cluster or in Git.
type FluxObject struct {
	*model.FluxObject
	Manifest *unstructured.Unstructured
}

// NewFluxObject returns nil if a field has the wrong type.
func NewFluxObject(manifest *unstructured.Unstructured) *FluxObject {
	converted, err := convert.FluxObject(manifest, nil)
	if err != nil {
		return nil
	}
	return &FluxObject{converted, manifest}
}

// Upstream is the source that the spec names. For a release, that is not the HelmChart that is made for it.
func (o *FluxObject) Upstream() model.Ref {
	if !o.OwnsSource {
		return o.Source
	}
	field := func(name string) string { return String(o.Manifest, "spec", "chart", "spec", "sourceRef", name) }
	return model.Ref{Kind: field("kind"), Namespace: cmp.Or(field("namespace"), o.Namespace), Name: field("name")}.WithDefaultGroup()
}

// Input is a ConfigMap or a Secret that a Kustomization or a release reads.
type Input struct {
	model.Ref
	Optional bool `json:"optional"`
}

// Inputs returns substituteFrom or valuesFrom.
func (o *FluxObject) Inputs() []Input {
	spec := Field[struct {
		ValuesFrom []Input `json:"valuesFrom"`
		PostBuild  struct {
			SubstituteFrom []Input `json:"substituteFrom"`
		} `json:"postBuild"`
	}](o.Manifest, "spec")
	inputs := slices.Concat(spec.ValuesFrom, spec.PostBuild.SubstituteFrom)
	for i := range inputs {
		inputs[i].Namespace = o.Namespace
	}
	return inputs
}

// listFlux reads all of Flux's objects.
func listFlux(ctx context.Context, cluster Cluster) (map[model.Ref]*FluxObject, []*model.Error) {
	all := map[model.Ref]*FluxObject{}
	var errs []*model.Error
	kinds := model.KindsWhere((*model.Kind).IsFlux)
	for i, read := range waiters.Each(MaxAtOnce, kinds, func(k *model.Kind) model.Read[[]*unstructured.Unstructured] {
		return model.ReadOf(cluster.List(ctx, GroupKind(k.Ref("", "")), ""))
	}) {
		if read.Err != nil && (kinds[i].Required || !read.Err.Has(model.Forbidden)) {
			errs = append(errs, read.Err)
		}
		for _, live := range read.Value {
			if o := NewFluxObject(live); o != nil {
				all[o.Ref] = o
			}
		}
	}
	return all, errs
}
