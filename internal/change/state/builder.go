package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/helm"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/chart"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// The limits of a state.
const (
	maxAppliers = 10_000
	maxObjects  = 200_000
	// maxRounds bounds how deep appliers define or configure each other.
	maxRounds = 64
)

// Tools fetch and build. They remember their work, so states that share them pay only for what differs.
type Tools struct {
	Kustomize interface {
		Build(context.Context, kustomize.Input) (*build.Result, error)
	}
	Helm interface {
		Build(context.Context, helm.Input) (*build.Result, error)
		IgnoredValues(ctx context.Context, before *helm.Input, after helm.Input) ([]field.Path, error)
	}
	Git interface {
		Checkout(ctx context.Context, url string, ref *sourcev1.GitRepositoryRef) (tree *source.Tree, revision string, err error)
		CheckoutBase(ctx context.Context, url, ref string) (*source.Tree, error)
	}
	Charts *chart.Loader
	Remote *remote.Client
}

// Builder makes the states of one cluster.
type Builder struct {
	Tools
	// Live holds Flux's objects as the cluster has them. With no cluster, those are the roots and their sources.
	Live map[model.Ref]*FluxObject
	// Controllers run today, in Namespace. With no cluster there are none.
	Controllers []*install.Controller
	Namespace   string
	Registry    *profile.Registry
	// Wanted are the appliers to build even if that takes a download or a chart.
	Wanted sets.Set[model.Ref]
	// Omits, if it is set, picks appliers that are not to be built at all.
	Omits func(*FluxObject) bool

	definitions   once.Map[*build.Object, *FluxObject]
	builds        once.Map[kustomizeKey, *build.Result]
	data          once.Map[*unstructured.Unstructured, digest]
	crds          once.Map[*build.Object, *CRD]
	artifacts     once.Map[treeKey, *source.Tree]
	chartFolders  once.Map[treeKey, chartFolder]
	fluxManifests once.Map[digest, *manifest.File]
}

// View says which files a state is built from.
type View struct {
	// Files returns no tree for a source that is not at hand. o makes the artifact of ref. revisions,
	// if there are any, are the names of the one that an applier has applied, the best first.
	Files func(ctx context.Context, ref model.Ref, o *FluxObject, revisions []string) (Files, error)
	// Inventories has each applier stay at its own revision, with the objects that its status lists.
	Inventories bool
	// Stayed has the revisions of those that a suspension has kept behind, where no status tells.
	Stayed map[model.Ref][]string
	// Trusted is set if the files are not those of a pull request.
	Trusted bool
	// Flux and Kubernetes are the versions that replace today's, if any.
	Flux       *semver.Version
	Kubernetes string
}

// Current returns the state that a cluster is in, or is taken to be in.
func (b *Builder) Current(ctx context.Context, cluster Cluster, view View) (*State, error) {
	start := &State{Flux: b.Live, Appliers: map[model.Ref]*Applier{}, Controllers: b.Controllers, cluster: cluster}
	for ref, o := range b.Live {
		if IsApplier(ref) {
			start.Appliers[ref] = newApplier(o, b.Controllers)
			start.Appliers[ref].Objects = inventory(o)
		}
	}
	start.index()
	return b.settle(ctx, &round{Builder: b, view: view, start: start}, cluster)
}

// Next returns the state that Flux moves on to from the one that a cluster is in.
func (b *Builder) Next(ctx context.Context, cluster Cluster, from *State, view View) (*State, error) {
	return b.settle(ctx, &round{Builder: b, view: view, start: from, from: from}, cluster)
}

// round is one reconcile of every applier. Each sees what the others applied in the round before, as in a cluster.
type round struct {
	*Builder
	view View
	// start is where the rounds began. from is the same, but nil for the state that the cluster is in.
	start, from, last *State
}

// settle goes in rounds until nothing changes, as any applier may bring the definition, the source or the variables of another.
func (b *Builder) settle(ctx context.Context, r *round, cluster Cluster) (*State, error) {
	r.last = &State{Flux: r.start.Flux, Appliers: r.start.Appliers, Controllers: r.start.Controllers, from: r.from, cluster: cluster}
	r.last.index()
	r.last.CRDs = r.start.CRDs
	depths, deepest := r.start.depths()
	var restless model.Ref
	for n, withReleases := 0, false; n < maxRounds; n++ {
		// No applier is built before its parent, nor a chart before the Kustomizations are done, as it would only be built again.
		next, err := r.run(ctx, func(ref model.Ref) bool { return n >= depths[ref] && (withReleases || !ref.Is(model.KindHelmRelease)) })
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if restless = next.difference(r.last); restless.Name == "" && withReleases {
			return next, nil
		}
		withReleases, r.last = restless.Name == "" && n >= deepest, next
	}
	return nil, fmt.Errorf("%s still changes after the limit of %d rounds: Flux's objects redefine each other, or are nested that deep", restless, maxRounds)
}

// depths says how many appliers stand above each.
func (s *State) depths() (depths map[model.Ref]int, deepest int) {
	depths = map[model.Ref]int{}
	for ref := range s.Appliers {
		seen := sets.New(ref)
		for parent := s.Parent(ref); parent != nil && !seen.Has(parent.Ref); parent = s.Parent(parent.Ref) {
			seen.Insert(parent.Ref)
		}
		depths[ref], deepest = len(seen)-1, max(deepest, len(seen)-1)
	}
	return depths, deepest
}

func (r *round) run(ctx context.Context, due func(model.Ref) bool) (*State, error) {
	next := &State{Appliers: make(map[model.Ref]*Applier, len(r.last.Appliers)), from: r.from, cluster: r.last.cluster}
	var building []*Applier
	for ref, o := range r.last.Flux {
		if r.trust(o.Address().URL); !IsApplier(ref) {
			continue
		}
		a, earlier := newApplier(o, r.last.Controllers), cmp.Or(r.last.Appliers[ref], r.before(ref))
		// What was applied outlasts a build that fails.
		a.Objects, a.applied = earlier.Objects, earlier.applied && earlier != r.start.Appliers[ref]
		if next.Appliers[ref] = a; due(ref) && (r.Omits == nil || !r.Omits(o)) {
			building = append(building, a)
		} else if earlier.Method != nil {
			a.Result, a.Err, a.Release = earlier.Result, earlier.Err, earlier.Release
		}
	}
	if len(next.Appliers) > maxAppliers {
		return nil, fmt.Errorf("the change is over the limit of %d Kustomizations and releases", maxAppliers)
	}
	Each(building, func(a *Applier) { a.build(ctx, r, a) })
	r.apply(ctx, next, building)
	if next.index(); len(next.Objects) > maxObjects {
		return nil, fmt.Errorf("the change is over the limit of %d objects", maxObjects)
	}
	r.prune(ctx, next)
	r.define(next)
	r.planControllers(next)
	return next, nil
}

// before returns an applier as it was in the state before. It is empty if there was none.
func (r *round) before(ref model.Ref) *Applier {
	if r.from == nil || r.from.Appliers[ref] == nil {
		return &Applier{}
	}
	return r.from.Appliers[ref]
}

// holder returns the first of some objects that is suspended, and was so before. One that the change suspends may still act on it.
func (r *round) holder(refs ...model.Ref) model.Ref {
	for _, ref := range refs {
		if now := r.last.Flux[ref]; r.from != nil && now != nil && now.Suspended && (r.from.Flux[ref] == nil || r.from.Flux[ref].Suspended) {
			return ref
		}
	}
	return model.Ref{}
}

// difference names an object on which two states disagree, if there is one.
func (s *State) difference(other *State) model.Ref {
	for _, pair := range [][2]*State{{s, other}, {other, s}} {
		for ref, o := range pair[0].Flux {
			if theirs := pair[1].Flux[ref]; theirs == nil || theirs.Built != o.Built || theirs.Suspended != o.Suspended {
				return ref
			}
		}
		for ref, a := range pair[0].Appliers {
			if theirs := pair[1].Appliers[ref]; theirs == nil || theirs.Result != a.Result || theirs.applied != a.applied {
				return ref
			}
		}
	}
	if !slices.Equal(slices.SortedFunc(maps.Keys(s.Removed), model.Ref.Compare), slices.SortedFunc(maps.Keys(other.Removed), model.Ref.Compare)) {
		return model.Ref{Kind: "Change", Name: "removals"}
	}
	return model.Ref{}
}
