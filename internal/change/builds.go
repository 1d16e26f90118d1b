package change

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/gitrepo"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// side is how to build the trees before or after the change.
type side struct {
	tree   func(*checkout) *gitrepo.Tree
	strict bool
	// hidden are live objects that will be gone, and asked those that the build looked up.
	hidden, asked sets.Set[model.Ref]
}

// buildBothSides builds again whenever a build shows that its own inputs will be others. Only what differs is built twice.
func (c *Comparison) buildBothSides(ctx context.Context) (err error) {
	c.prefetchVariables(ctx)
	strict := refusesUnsetVariables(c.Controllers)
	earlier := &side{tree: func(out *checkout) *gitrepo.Tree { return out.before }, strict: strict}
	later := &side{tree: func(out *checkout) *gitrepo.Tree { return out.after }, strict: strict}
	c.Tomorrow = c.upgraded(c.Controllers, c.Target)
	later.strict = refusesUnsetVariables(c.Tomorrow)

	roots := c.liveKustomizations(func(o *FluxObject) bool { return o.Ref == c.Root || c.Live[install.AppliedBy(o.Labels)] == nil })
	buildBoth := func() (err error) {
		if c.Before, err = c.build(ctx, roots, earlier); err == nil {
			c.After, err = c.build(ctx, roots, later)
		}
		return err
	}
	if err := buildBoth(); err != nil {
		return err
	}
	if more := c.unreached(); len(more) > 0 {
		roots = append(roots, more...)
		if err := buildBoth(); err != nil {
			return err
		}
	}
	if c.index(ctx); c.Head != "" {
		return nil
	}
	c.findPruned(ctx)
	c.planControllers()

	later.hidden = sets.KeySet(c.Pruned).Intersection(later.asked)
	kept := slices.DeleteFunc(slices.Clone(roots), func(root *unstructured.Unstructured) bool { return c.Pruned[RefOf(root)] != nil })
	if strict := refusesUnsetVariables(c.Tomorrow); strict != later.strict || len(later.hidden) > 0 || len(kept) < len(roots) {
		later.strict = strict
		if c.After, err = c.build(ctx, kept, later); err != nil {
			return err
		}
		c.index(ctx)
		c.findPruned(ctx)
	}
	return nil
}

func (c *Comparison) build(ctx context.Context, roots []*unstructured.Unstructured, s *side) (*build.Result, error) {
	s.asked = sets.New[model.Ref]()
	lookup := func(ctx context.Context, id build.ID) (*unstructured.Unstructured, error) {
		ref := model.Ref(id)
		if s.asked.Insert(ref); s.hidden.Has(ref) {
			return nil, nil
		}
		if o := c.Live[ref]; o != nil {
			return o.Manifest, nil
		} else if !ref.Is(KindConfigMap) {
			return nil, nil
		}
		live, err := c.cluster.Get(ctx, ref)
		if !c.Optional("variables from ConfigMaps", err) {
			return nil, err
		}
		return live, nil
	}
	return c.builder.Build(ctx, build.Input{Roots: roots, Tree: c.checkouts.trees(s.tree), Lookup: lookup, Strict: s.strict})
}

// prefetchVariables reads side by side what a build would ask for in turn.
func (c *Comparison) prefetchVariables(ctx context.Context) {
	wanted := sets.New[model.Ref]()
	for _, o := range c.Live {
		if !o.Is(model.KindKustomization) {
			continue
		}
		for _, input := range o.Inputs() {
			if input.Is(KindConfigMap) {
				wanted.Insert(input.Ref)
			}
		}
	}
	waiters.Each(MaxAtOnce, wanted.UnsortedList(), func(ref model.Ref) model.Read[*unstructured.Unstructured] {
		return model.ReadOf(c.cluster.Get(ctx, ref))
	})
}

func (c *Comparison) liveKustomizations(keep func(*FluxObject) bool) (found []*unstructured.Unstructured) {
	for _, o := range Sorted(c.Live) {
		if o.Is(model.KindKustomization) && !o.Deleting && keep(o) {
			found = append(found, o.Manifest)
		}
	}
	return found
}

// unreached returns the Kustomizations that no build leads to, because a release or a source with no clone applies them.
func (c *Comparison) unreached() []*unstructured.Unstructured {
	listed, built := sets.New[model.Ref](), sets.New[model.Ref]()
	for _, k := range slices.Concat(c.Before.Kustomizations, c.After.Kustomizations) {
		if listed.Insert(model.Ref(k.ID)); k.Built {
			built.Insert(model.Ref(k.ID))
		}
	}
	return c.liveKustomizations(func(o *FluxObject) bool {
		for parent, steps := o, 0; parent != nil && !listed.Has(parent.Ref) && steps <= len(c.Live); steps++ {
			owner := install.AppliedBy(parent.Labels)
			if built.Has(owner) {
				return false // It is on its way out, or was left behind.
			}
			parent = c.Live[owner]
		}
		return !listed.Has(o.Ref)
	})
}
