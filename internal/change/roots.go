package change

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/safeyaml"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// syncFile is where flux bootstrap puts the root and its source, and componentsFile where it puts Flux itself.
const (
	syncFile       = "gotk-sync.yaml"
	componentsFile = "gotk-components.yaml"
)

// bootstrap is a cluster that a repository bootstraps: its root Kustomization, and the source of that.
type bootstrap struct {
	ref model.Ref
	// path is the folder that it applies.
	path    string
	objects map[model.Ref]*state.FluxObject
}

// instance has the fields of a FluxInstance's spec that make a root.
type instance struct {
	Sync *struct {
		Name, Kind, URL, Ref, Path string
	}
	Kustomize struct{ Patches []fluxkustomize.Patch }
}

// rootFinder looks for roots in a tree.
type rootFinder struct {
	tools     state.Tools
	namespace string
	// url is the repository's own, or empty.
	url string
}

func (f rootFinder) find(ctx context.Context, tree *source.Tree) (roots []bootstrap, _ error) {
	for name, e := range tree.Walk(".") {
		if e.Folder || !slices.Contains([]string{".yaml", ".yml"}, path.Ext(name)) {
			continue
		}
		var found []bootstrap
		content, err := tree.ReadFile(name)
		if err == nil && path.Base(name) == syncFile {
			found, err = f.bootstrapped(ctx, tree, name, content)
		} else if err == nil && mayHoldInstance(content) {
			found, err = f.ofInstances(ctx, content)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		roots = append(roots, found...)
	}
	return roots, nil
}

// mayHoldInstance spares the parsing of most files, such as Flux's own, which speaks of syncs and instances in prose.
func mayHoldInstance(content []byte) bool {
	has := func(text string) bool { return bytes.Contains(content, []byte(text)) }
	return has("nstance") && slices.ContainsFunc([]string{"sync:", "sync :", `sync"`, "sync'"}, has)
}

// bootstrapped builds the folder of the file, as flux bootstrap does, since its patches are part of the root. If that fails, the root's own build will say why.
func (f rootFinder) bootstrapped(ctx context.Context, tree *source.Tree, name string, content []byte) ([]bootstrap, error) {
	// Flux's own manifests take most of the time, and are needed only if a patch names one.
	for _, files := range []*source.Tree{withoutComponents(tree, path.Dir(name)), tree} {
		if roots, err := f.build(ctx, files, kustomizev1.KustomizationSpec{Path: path.Dir(name)}, name); len(roots) > 0 || err != nil {
			return roots, err
		}
	}
	return f.buildFile(ctx, content, nil)
}

// withoutComponents returns the files that lie in a folder, with an empty file for Flux's own. Failing that, it returns the tree.
func withoutComponents(tree *source.Tree, folder string) *source.Tree {
	files := map[string][]byte{}
	for name, e := range tree.Walk(folder) {
		if path.Base(name) == componentsFile {
			files[name] = []byte("\n")
		} else if !e.Folder && path.Dir(name) == folder {
			files[name], _ = tree.ReadFile(name) // One that cannot be read is no use to the whole build either.
		}
	}
	if reduced, err := source.TreeOf(files); err == nil {
		return reduced
	}
	return tree
}

func (f rootFinder) buildFile(ctx context.Context, content []byte, patches []fluxkustomize.Patch) ([]bootstrap, error) {
	tree, err := source.TreeOf(map[string][]byte{syncFile: content})
	if err != nil {
		return nil, err
	}
	return f.build(ctx, tree, kustomizev1.KustomizationSpec{Patches: patches}, syncFile)
}

// build returns a root for each Kustomization that a file holds with its source.
func (f rootFinder) build(ctx context.Context, tree *source.Tree, spec kustomizev1.KustomizationSpec, file string) (roots []bootstrap, _ error) {
	result, err := f.tools.Kustomize.Build(ctx, kustomize.Input{Kustomization: &kustomizev1.Kustomization{Spec: spec}, Definition: &build.Object{}, Tree: tree})
	if err != nil {
		return nil, err
	}
	objects := map[model.Ref]*state.FluxObject{}
	for _, built := range result.Objects {
		if built.File != file || !model.KindOf(built.Ref).IsFlux() {
			continue
		}
		// It stands for the live object, which has no file.
		if o, err := state.NewFluxObject(state.AsBuilt(built.Manifest)); err == nil {
			objects[o.Ref] = o
		}
	}
	for _, o := range state.Sorted(objects) {
		if o.Is(model.KindKustomization) && objects[o.Source] != nil {
			roots = append(roots, bootstrap{o.Ref, source.Clean(o.Path), map[model.Ref]*state.FluxObject{o.Ref: o, o.Source: objects[o.Source]}})
		}
	}
	return roots, nil
}

// ofInstances reads a FluxInstance, a HelmRelease of the chart that renders one, or that chart's values.
func (f rootFinder) ofInstances(ctx context.Context, content []byte) (roots []bootstrap, _ error) {
	type values struct{ Instance instance }
	for document, err := range new(safeyaml.Budget).Documents(bytes.NewReader(content)) {
		var written struct {
			metav1.PartialObjectMetadata
			values
			Spec struct {
				instance
				Values values
			}
		}
		// Any other file may have these words in it.
		if err != nil {
			break
		} else if json.Unmarshal(document, &written) != nil {
			continue
		}
		for _, in := range []instance{written.Spec.instance, written.Spec.Values.Instance, written.Instance} {
			if in.Sync == nil || in.Sync.URL == "" || in.Sync.Path == "" {
				continue
			}
			found, err := f.ofInstance(ctx, cmp.Or(written.Namespace, f.namespace), in)
			if err != nil {
				return nil, err
			}
			roots = append(roots, found...)
		}
	}
	return roots, nil
}

// ofInstance makes the objects that the operator would.
func (f rootFinder) ofInstance(ctx context.Context, namespace string, in instance) ([]bootstrap, error) {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: cmp.Or(in.Sync.Name, namespace)}
	kind, url := cmp.Or(in.Sync.Kind, sourcev1.GitRepositoryKind), in.Sync.URL
	var content []byte
	for _, object := range []any{
		// Of a source of any kind, only the address is read.
		sourcev1.GitRepository{TypeMeta: typeMeta(sourcev1.GroupVersion.String(), kind), ObjectMeta: meta, Spec: sourcev1.GitRepositorySpec{URL: url, Reference: &sourcev1.GitRepositoryRef{Name: in.Sync.Ref}}},
		// Whether it decrypts may have been set up by hand.
		kustomizev1.Kustomization{TypeMeta: typeMeta(kustomizev1.GroupVersion.String(), kustomizev1.KustomizationKind), ObjectMeta: meta, Spec: kustomizev1.KustomizationSpec{
			Path: in.Sync.Path, Prune: true, Decryption: &kustomizev1.Decryption{Provider: "sops"}, SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: kind, Name: meta.Name},
		}},
	} {
		document, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		content = append(append(content, "\n---\n"...), document...)
	}
	patches := slices.DeleteFunc(in.Kustomize.Patches, func(p fluxkustomize.Patch) bool {
		return p.Target == nil || (p.Target.Kind != kind && p.Target.Kind != kustomizev1.KustomizationKind)
	})
	if roots, err := f.buildFile(ctx, content, patches); len(roots) > 0 || err != nil {
		return roots, err
	}
	return f.buildFile(ctx, content, nil)
}

// atPath makes a root for a folder that the user names.
func (f rootFinder) atPath(ctx context.Context, folder string) ([]bootstrap, error) {
	in := instance{Sync: &struct{ Name, Kind, URL, Ref, Path string }{URL: f.url, Path: folder}}
	return f.ofInstance(ctx, f.namespace, in)
}

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}
