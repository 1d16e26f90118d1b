package state

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/model/convert"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// FluxObject is one of Flux's objects, as Git has it or else as the cluster does.
type FluxObject struct {
	*model.FluxObject
	Built *build.Object
	// Typed is a pointer to the Go type of its kind, or nil for a kind that no build rests on.
	Typed any
	// Suspended also holds what flux suspend has set, which Git does not show.
	Suspended bool
	// Live is nil if the cluster lacks the object, or is not at hand.
	Live *FluxObject

	spec digest
}

// ArtifactGenerator is the Go type of that kind.
type ArtifactGenerator struct {
	Spec source.Generator `json:"spec"`
}

var typedKinds = map[*model.Kind]func(*unstructured.Unstructured) (any, error){
	model.KindKustomization:     decodeAs[kustomizev1.Kustomization],
	model.KindHelmRelease:       decodeAs[helmv2.HelmRelease],
	model.KindGitRepository:     decodeAs[sourcev1.GitRepository],
	model.KindOCIRepository:     decodeAs[sourcev1.OCIRepository],
	model.KindBucket:            decodeAs[sourcev1.Bucket],
	model.KindHelmRepository:    decodeAs[sourcev1.HelmRepository],
	model.KindHelmChart:         decodeAs[sourcev1.HelmChart],
	model.KindArtifactGenerator: decodeAs[ArtifactGenerator],
}

func decodeAs[T any](manifest *unstructured.Unstructured) (any, error) { return Decode[T](manifest) }

// NewFluxObject returns an error if a field has the wrong type, other than for a stand-in.
func NewFluxObject(built *build.Object) (*FluxObject, error) {
	o, err := decodeFlux(built, built.Manifest)
	if err != nil && len(Guessed(built)) > 0 {
		return decodeFlux(built, WithoutGuesses(built))
	}
	return o, err
}

func decodeFlux(built *build.Object, manifest *unstructured.Unstructured) (*FluxObject, error) {
	converted, err := convert.FluxObject(manifest, nil)
	if err != nil {
		return nil, err
	}
	o := &FluxObject{FluxObject: converted, Built: built, Suspended: converted.Suspended, spec: digestOfSpec(manifest)}
	if decode := typedKinds[model.KindOf(converted.Ref)]; decode != nil {
		o.Typed, err = decode(manifest)
	}
	return o, err
}

// Prefetch asks side by side for what every change needs, which the cluster then remembers.
func Prefetch(ctx context.Context, cluster Cluster) {
	questions := []func(){func() { _, _ = cluster.Capabilities(ctx) }, func() { _, _ = cluster.API(ctx, GroupKind(KindNamespace.Ref("", ""))) }}
	for _, kind := range model.KindsWhere((*model.Kind).IsFlux) {
		questions = append(questions, func() { _, _ = cluster.List(ctx, GroupKind(kind.Ref("", "")), "") })
	}
	Each(questions, func(ask func()) { ask() })
}

// ListFlux reads all of Flux's objects.
func ListFlux(ctx context.Context, cluster Cluster) (map[model.Ref]*FluxObject, []*model.Error) {
	kinds := model.KindsWhere((*model.Kind).IsFlux)
	all := map[model.Ref]*FluxObject{}
	var errs []*model.Error
	var listed []*unstructured.Unstructured
	for _, kind := range kinds {
		items, err := cluster.List(ctx, GroupKind(kind.Ref("", "")), "")
		if err != nil && (kind.Required || !err.Has(model.Forbidden)) {
			errs = append(errs, err)
		}
		listed = append(listed, items...)
	}
	for _, read := range waiters.Each(runtime.GOMAXPROCS(0), listed, readFlux) {
		if o := read.Value; read.Err != nil {
			errs = append(errs, read.Err)
		} else if !o.Deleting {
			o.Live, all[o.Ref] = o, o
		}
	}
	return all, errs
}

func readFlux(live *unstructured.Unstructured) model.Read[*FluxObject] {
	o, err := NewFluxObject(AsBuilt(live))
	if err != nil {
		return model.ReadOf(o, &model.Error{Reason: model.Refused, Request: model.Request{Verb: "read", Path: RefOf(live).String()}, Message: err.Error()})
	}
	return model.ReadOf(o, nil)
}

// IsApplier reports whether an object is a Kustomization or a HelmRelease.
func IsApplier(ref model.Ref) bool {
	return ref.Is(model.KindKustomization) || ref.Is(model.KindHelmRelease)
}

// Upstream is the source that the spec names. For a release, that is not the HelmChart that is made for it.
func (o *FluxObject) Upstream() model.Ref {
	if release, _ := o.Typed.(*helmv2.HelmRelease); release != nil && release.Spec.Chart != nil {
		ref := release.Spec.Chart.Spec.SourceRef
		return model.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, o.Namespace), Name: ref.Name}.WithDefaultGroup()
	}
	return o.Source
}

// sources returns all that an object takes files from.
func (o *FluxObject) sources() []model.Ref {
	all := append(slices.Clip(o.Sources), o.Upstream())
	if repository, _ := o.Typed.(*sourcev1.GitRepository); repository != nil {
		for _, include := range repository.Spec.Include {
			all = append(all, model.KindGitRepository.Ref(o.Namespace, include.GitRepositoryRef.Name))
		}
	}
	return slices.DeleteFunc(all, func(ref model.Ref) bool { return ref.Name == "" })
}

// Address is where a source fetches from.
type Address struct {
	URL string
	Git sourcev1.GitRepositoryRef
	OCI sourcev1.OCIRepositoryRef
}

// Address is empty for a kind that has none.
func (o *FluxObject) Address() (a Address) {
	switch typed := o.Typed.(type) {
	case *sourcev1.GitRepository:
		a.URL, a.Git = typed.Spec.URL, *cmp.Or(typed.Spec.Reference, &a.Git)
		// A branch or a tag may also be given by its full name.
		if branch, isBranch := strings.CutPrefix(a.Git.Name, "refs/heads/"); isBranch {
			a.Git = sourcev1.GitRepositoryRef{Branch: branch, Commit: a.Git.Commit}
		} else if tag, isTag := strings.CutPrefix(a.Git.Name, "refs/tags/"); isTag {
			a.Git = sourcev1.GitRepositoryRef{Tag: tag, Commit: a.Git.Commit}
		}
	case *sourcev1.OCIRepository:
		a.URL, a.OCI = typed.Spec.URL, *cmp.Or(typed.Spec.Reference, &a.OCI)
	case *sourcev1.HelmRepository:
		a.URL = typed.Spec.URL
	}
	return a
}

// AppliedRevisions returns the names of what a live Kustomization has applied, the best first. source may be nil.
func (o *FluxObject) AppliedRevisions(source *FluxObject) []string {
	var of *model.FluxObject
	if source != nil {
		of = source.FluxObject
	}
	// A revision whose health checks have yet to pass comes last there, and is the one in force.
	revisions := o.Applied(of)
	slices.Reverse(revisions)
	return revisions
}

func (o *FluxObject) setsSuspend() bool {
	_, found, _ := unstructured.NestedFieldNoCopy(o.Built.Manifest.Object, "spec", "suspend")
	return found && o.Built.File != ""
}
