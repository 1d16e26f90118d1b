package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/git"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// OfRoot is what a change does to one of the clusters that a repository bootstraps.
type OfRoot struct {
	*model.Change
	// Path is the folder that its root applies. It is empty if the change reaches none.
	Path string
}

// CompareWithoutCluster judges the working trees for each root that they reach, or else gives one result that says that they reach none.
// paths, if there are any, are the roots' folders. Request.Since is the commit that is taken to be applied, by default the remote's default branch.
func (w *Workspace) CompareWithoutCluster(ctx context.Context, request Request, paths []string) (results []OfRoot, err error) {
	if w.failure != nil {
		return []OfRoot{{Change: request.inconclusive(w.failure)}}, nil
	}
	_, done := w.tools() // It keeps the workers from one root to the next.
	defer done()
	clone := w.Clones[0]
	if request.Mode = NoCluster; request.Since != "" {
		request.Since, err = clone.Resolve(ctx, request.Since)
	} else if request.Since, err = clone.DefaultBranch(ctx); err != nil {
		err = fmt.Errorf("%w; name the commit that is applied with --base", err)
	}
	if err != nil {
		return nil, err
	}
	roots, err := w.findRoots(ctx, request, paths)
	if _, inconclusive := errors.AsType[unverifiable](err); inconclusive && ctx.Err() == nil {
		return []OfRoot{{Change: request.inconclusive(err)}}, nil
	} else if err != nil {
		return nil, err
	}
	cluster := state.NewOffline(cmp.Or(profile.ParseKubernetes(request.Kubernetes), profile.NewestKubernetes()))
	unreached := &model.Change{Base: request.Since}
	for _, r := range roots {
		request.Root, request.Namespace = r.ref, r.ref.Namespace
		result, err := w.compare(ctx, cluster, r.objects, request)
		if err != nil {
			return nil, err
		}
		if len(result.Touched)+len(result.NotChecked) == 0 && !slices.ContainsFunc(result.Predictions, func(f model.Prediction) bool { return !f.Old }) {
			unreached.Built = append(unreached.Built, result.Built...)
			continue
		}
		result.NotChecked = append(result.NotChecked, "what only a cluster shows: admission, quotas, rights, live objects, and all that Git does not hold")
		results = append(results, OfRoot{result.Change, r.path})
	}
	if len(results) == 0 {
		return []OfRoot{{Change: unreached}}, nil
	}
	return results, nil
}

// findRoots takes those from before the change, as that is what the clusters go by, and those that it adds.
func (w *Workspace) findRoots(ctx context.Context, request Request, paths []string) ([]bootstrap, error) {
	clone := w.Clones[0]
	tools, done := w.tools()
	defer done()
	remotes, err := clone.RemoteURLs(ctx)
	before, errBefore := clone.Tree(ctx, request.Since)
	after, errAfter := clone.Merged(ctx, request.Since)
	if err = cmp.Or(err, errBefore, errAfter); err != nil {
		return nil, unverifiable{err}
	}
	finder, byPath := rootFinder{tools, request.Namespace, cmp.Or(append(remotes, "https://localhost/repository")...)}, map[string]bootstrap{}
	for _, tree := range slices.Compact([]*source.Tree{after, before}) {
		found, err := finder.find(ctx, tree)
		if err != nil {
			return nil, unverifiable{err}
		}
		for _, r := range found {
			// A root whose folder is not here is another repository's, or an example.
			if _, err := tree.Stat(r.path); err == nil {
				byPath[r.path] = r
			}
		}
	}
	switch {
	case len(paths) == 0 && len(byPath) == 0:
		return nil, fmt.Errorf("%s bootstraps no cluster: it has no %s and no FluxInstance with a sync; name a root's folder with --path", clone.Root(), syncFile)
	case len(paths) == 0:
		paths = slices.Sorted(maps.Keys(byPath))
	default:
		paths = slices.Clone(paths)
		for i := range paths {
			paths[i] = source.Clean(path.Join(clone.Prefix(), paths[i]))
		}
	}
	var roots []bootstrap
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		found := []bootstrap{byPath[folder]}
		if found[0].objects == nil {
			if !isFolder(before, folder) && !isFolder(after, folder) {
				return nil, fmt.Errorf("%s is no folder of %s", folder, clone.Root())
			}
			if found, err = finder.atPath(ctx, folder); err != nil {
				return nil, unverifiable{err}
			}
		}
		roots = append(roots, found...)
	}
	return roots, nil
}

func isFolder(tree *source.Tree, name string) bool {
	e, err := tree.Stat(name)
	return err == nil && e.Folder
}

// assumeSources takes the clone for each GitRepository that plainly is this repository: one that follows a branch
// of its remote, or one that Git does not hold and whose Kustomization has its folder here. It reports whether there is a new one.
func (c *comparison) assumeSources(step *state.Step) (more bool) {
	own := c.checkouts[0]
	for _, s := range []*state.State{step.From, step.To} {
		for _, a := range state.Sorted(s.Appliers) {
			ref := a.Upstream()
			named := slices.ContainsFunc(c.checkouts, func(out *checkout) bool { return out.Source == ref.Namespace+"/"+ref.Name })
			here := a.Release == nil && ref.Is(model.KindGitRepository) && isFolder(own.before, source.Clean(a.Path)) && s == step.From
			if o := s.Flux[ref]; o == nil && c.builder.Live[ref] == nil && (named || here) && step.From.Flux[ref] == nil {
				c.builder.Live[ref], more = assumedSource(ref, own.source.Address()), true
			} else if o != nil && here && own.source.Address().Git == (sourcev1.GitRepositoryRef{}) && isBranchOf(o.Address(), own.source.Address().URL) && !own.fetchesLike(o) {
				own.addresses, more = append(own.addresses, o.Address()), true
			}
		}
	}
	return more
}

func isBranchOf(address state.Address, url string) bool {
	return git.SameURL(address.URL, url) && address.Git == sourcev1.GitRepositoryRef{Branch: address.Git.Branch}
}

func assumedSource(ref model.Ref, address state.Address) *state.FluxObject {
	manifest := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"url": address.URL}}}
	manifest.SetGroupVersionKind(sourcev1.GroupVersion.WithKind(ref.Kind))
	manifest.SetNamespace(ref.Namespace)
	manifest.SetName(ref.Name)
	o, _ := state.NewFluxObject(state.AsBuilt(manifest)) // Each field is of its type.
	o.Typed = &sourcev1.GitRepository{Spec: sourcev1.GitRepositorySpec{URL: address.URL, Reference: &address.Git}}
	return o
}

// wantedWithoutCluster returns the releases to render for what a cluster would have shown: the objects that
// may refer to what the change takes away, and the CRDs of what it applies.
func (c *comparison) wantedWithoutCluster(ctx context.Context, step *state.Step) sets.Set[model.Ref] {
	groups, names := sets.New[string](), map[string][]string{}
	for _, ref := range step.Altered() {
		if api, _ := step.From.API(ctx, state.GroupKind(ref)); api == nil && step.Change(ref) != nil && !step.Change(ref).IsOfMetadata() && state.IsCustom(ref.Group) && !profile.IsFluxGroup(ref.Group) {
			groups.Insert(ref.Group)
		} else if ref.Group == "" && step.From.Objects[ref] != nil && step.From.Objects[ref].By.Is(model.KindKustomization) {
			names[ref.Namespace] = append(names[ref.Namespace], ref.Name)
		}
	}
	likely, others := sets.New[model.Ref](), sets.New[model.Ref]()
	for ref, a := range step.To.Appliers {
		// Only its build shows which Kustomizations it brings, and those may be what the change is for.
		if a.Release == nil && a.Tree != nil && a.AwaitsFetch() && !c.builder.Wanted.Has(ref) {
			likely.Insert(ref)
		}
		release, _ := a.Typed.(*helmv2.HelmRelease)
		if release == nil || a.Remote || c.builder.Wanted.Has(ref) {
			continue
		}
		uses := slices.ContainsFunc(names[a.Release.Namespace], func(name string) bool {
			return strings.HasPrefix(name, a.Release.Name) || (release.Spec.Values != nil && strings.Contains(string(release.Spec.Values.Raw), name))
		})
		// A chart is most often named as the group of its CRDs is.
		if uses || (len(groups) > 0 && strings.Contains(ref.Name, "crd")) || slices.ContainsFunc(groups.UnsortedList(), func(group string) bool { return strings.Contains(group, strings.Split(ref.Name, "-")[0]) }) {
			likely.Insert(ref)
		} else if len(groups) > 0 {
			others.Insert(ref)
		}
	}
	if len(likely) > 0 {
		return likely
	}
	return others
}
