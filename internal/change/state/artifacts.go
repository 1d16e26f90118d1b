package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// maxSourceDepth bounds how deep sources include each other.
const maxSourceDepth = 8

// ErrNoSource is for an applier whose source is not among Flux's objects.
var ErrNoSource = errors.New("its source does not exist")

// SourceError says why the files or the chart of one of Flux's objects could not be had.
type SourceError struct {
	Of  model.Ref
	Err error
}

func (e SourceError) Error() string { return e.Of.String() + ": " + e.Err.Error() }
func (e SourceError) Unwrap() error { return e.Err }

// Files is what is at hand of a source.
type Files struct {
	Tree *source.Tree
	// Revision is as source-controller writes it.
	Revision string
	// Packed is set for an artifact, and not for a checkout.
	Packed bool
}

type artifact struct {
	tree     *source.Tree
	revision string
}

// treeKey names what is made from a tree.
type treeKey struct {
	tree   *source.Tree
	recipe digest
}

// source returns the object that makes an artifact, or nil. For an ExternalArtifact that is its generator, if it has one.
func (r *round) source(ref model.Ref) *FluxObject {
	return cmp.Or(r.last.Generator(ref), r.last.Flux[ref])
}

// Generator returns the ArtifactGenerator that writes an ExternalArtifact, or nil. One that makes its names from folders may write any.
func (s *State) Generator(ref model.Ref) *FluxObject {
	if !ref.Is(model.KindExternalArtifact) {
		return nil
	}
	var named, patterned []model.Ref
	for _, o := range s.Flux {
		switch generator, _ := o.Typed.(*ArtifactGenerator); {
		case generator == nil || o.Namespace != ref.Namespace:
		case slices.ContainsFunc(generator.Spec.Artifacts, func(output source.OutputArtifact) bool { return output.Name == ref.Name }):
			named = append(named, o.Ref)
		case generator.Spec.PathPattern != "" && (s.Flux[ref] == nil || s.Flux[ref].Source == o.Ref):
			patterned = append(patterned, o.Ref)
		}
	}
	for _, candidates := range [][]model.Ref{named, patterned} {
		if len(candidates) > 0 {
			return s.Flux[slices.MinFunc(candidates, model.Ref.Compare)]
		}
	}
	return nil
}

// artifact does for an applier what source-controller or source-watcher does. revisions are as for View.Files.
func (r *round) artifact(ctx context.Context, a *Applier, ref model.Ref, revisions []string, depth int) (artifact, error) {
	o := r.source(ref)
	switch {
	case o == nil:
		return artifact{}, ErrNoSource
	case depth > maxSourceDepth:
		return artifact{}, SourceError{ref, source.Faultf("it includes itself")}
	}
	files, err := r.view.Files(ctx, ref, o, revisions)
	generator, _ := o.Typed.(*ArtifactGenerator)
	switch {
	case err != nil:
	case files.Tree != nil && (files.Packed || generator != nil):
		return artifact{files.Tree, files.Revision}, nil
	case generator != nil:
		return r.generate(ctx, a, ref, o, revisions, depth)
	case files.Tree == nil:
		files, err = r.fetch(ctx, a, o)
	}
	if err == nil {
		files.Tree, err = r.packSource(ctx, a, o, files.Tree, depth)
	}
	return artifact{files.Tree, files.Revision}, blame(ref, err)
}

func blame(ref model.Ref, err error) error {
	if _, blamed := errors.AsType[SourceError](err); err == nil || blamed {
		return err
	}
	return SourceError{ref, err}
}

// fetch is for a source that no clone stands for.
func (r *round) fetch(ctx context.Context, a *Applier, o *FluxObject) (files Files, err error) {
	if err := r.mayFetch(a, o.Address().URL); err != nil {
		return files, err
	}
	if !o.knowsAddress() {
		return files, build.Gap{File: o.Built.File, Message: "its address may come from a Secret"}
	}
	switch typed := o.Typed.(type) {
	case *sourcev1.GitRepository:
		files.Tree, files.Revision, err = r.Git.Checkout(ctx, typed.Spec.URL, typed.Spec.Reference)
	case *sourcev1.OCIRepository:
		files.Tree, files.Revision, err = r.Remote.Artifact(ctx, typed)
	default:
		err = build.Gap{Message: fmt.Sprintf("there is no clone of it; give one with --repo %s/%s=DIR", o.Namespace, o.Name)}
	}
	return files, err
}

func (o *FluxObject) knowsAddress() bool {
	return !slices.ContainsFunc([]string{"url", "ref", "chart", "version"}, func(name string) bool { return !o.Built.Knows(field.NewPath("spec", name)) })
}

// mayFetch holds back the downloads of an applier that is not wanted.
func (r *round) mayFetch(a *Applier, address string) error {
	if !r.Wanted.Has(a.Ref) {
		return ErrNotBuilt
	}
	r.trust(address)
	return nil
}

// trust lets the host of an address be contacted as it is, unless only the change names it.
func (r *round) trust(address string) {
	if r.view.Trusted && address != "" {
		r.Remote.Trust(address)
	}
}

func (r *round) download(a *Applier) func(context.Context, string) ([]byte, error) {
	return func(ctx context.Context, url string) ([]byte, error) {
		if err := r.mayFetch(a, url); err != nil {
			return nil, err
		}
		return r.Remote.Download(ctx, url)
	}
}

func (r *round) packSource(ctx context.Context, a *Applier, o *FluxObject, checkout *source.Tree, depth int) (*source.Tree, error) {
	pack, recipe := func() (*source.Tree, error) { return checkout, nil }, o.spec
	switch typed := o.Typed.(type) {
	case *sourcev1.OCIRepository:
		pack = func() (*source.Tree, error) { return source.Pack(checkout, typed.Spec.Ignore) }
	case *sourcev1.Bucket:
		pack = func() (*source.Tree, error) { return source.Pack(checkout, typed.Spec.Ignore) }
	case *sourcev1.GitRepository:
		var includes []*source.Tree
		for _, ref := range o.sources() {
			included, err := r.artifact(ctx, a, ref, nil, depth+1)
			// What is not wanted may well lie outside the applier's folder. If not, its build says so.
			if err != nil && !errors.Is(err, ErrNotBuilt) {
				return nil, err
			}
			includes, recipe = append(includes, included.tree), joined(recipe, digestOf(fmt.Sprintf("%p", included.tree)))
		}
		pack = func() (*source.Tree, error) { return source.PackGit(checkout, typed.Spec, includes) }
	}
	return r.artifacts.Get(treeKey{checkout, recipe}, pack)
}

func (r *round) generate(ctx context.Context, a *Applier, ref model.Ref, o *FluxObject, revisions []string, depth int) (made artifact, err error) {
	generator := o.Typed.(*ArtifactGenerator).Spec
	inputs, recipe := map[string]*source.Tree{}, []any{o.spec, ref}
	for i, declared := range generator.Sources {
		input, err := r.artifact(ctx, a, o.Sources[i], revisions, depth+1)
		if errors.Is(err, ErrNotBuilt) {
			continue
		} else if err != nil {
			return made, err
		}
		inputs[declared.Alias], made.revision, recipe = input.tree, input.revision, append(recipe, fmt.Sprintf("%p", input.tree))
	}
	made.tree, err = r.artifacts.Get(treeKey{recipe: digestOf(recipe...)}, func() (*source.Tree, error) {
		expanded, err := generator.Expand(inputs)
		if err != nil {
			return nil, err
		}
		return expanded.Generate(ref.Name, inputs)
	})
	return made, blame(o.Ref, err)
}
