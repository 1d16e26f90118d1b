package change

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// headStart does early what a preflight will most likely need, so that building and waiting for other hosts go on side
// by side. All that it leaves is in what the tools and the cluster remember: its own results and errors are dropped.
type headStart struct {
	kustomize *kustomize.Builder
	// stop ends the builds, and working has them.
	stop    context.CancelFunc
	working sync.WaitGroup
	// roots is how many the working tree has. It is set once found is closed.
	roots int
	found chan struct{}
}

// BuildAhead builds the working tree while the caller waits for the cluster. It fetches nothing. Call it once at most.
func (w *Workspace) BuildAhead(ctx context.Context, request Request) {
	if len(w.Clones) == 0 {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	h := &headStart{kustomize: kustomize.NewBuilder(workers.acquire()), stop: stop, found: make(chan struct{})}
	w.ahead = h
	h.working.Go(func() {
		tools := state.Tools{Kustomize: h.kustomize, Remote: w.remote}
		tree, err := w.Clones[0].Merged(ctx, "")
		if err != nil {
			return
		}
		roots, _ := rootFinder{tools: tools, namespace: request.Namespace}.find(ctx, tree)
		h.roots = len(roots)
		close(h.found)
		for _, root := range roots {
			own := root.objects[root.objects[root.ref].Source].Address().URL
			view := state.View{Files: func(_ context.Context, _ model.Ref, o *state.FluxObject, _ []string) (files state.Files, _ error) {
				if o.Address().URL == own {
					files.Tree = tree
				}
				return files, nil
			}}
			builder := state.Builder{Tools: tools, Live: root.objects, Namespace: root.ref.Namespace, Registry: request.Registry}
			_, _ = builder.Current(ctx, state.NewOffline(profile.NewestKubernetes()), view)
		}
	})
}

func (h *headStart) close() {
	h.stop()
	h.working.Wait()
	workers.release()
}

// follow turns to the cluster, once that has answered and the change is checked out. Call done when the comparison is over.
func (h *headStart) follow(ctx context.Context, c *comparison) (done func()) {
	if h == nil {
		return func() {}
	}
	select {
	case <-h.found:
		// Of several roots, the one that is being built is most likely another cluster's.
		if h.roots > 1 {
			h.stop()
		}
	default:
		h.stop()
	}
	own := newComparison(c.Request, c.cluster.Cluster, c.builder.Tools, c.builder.Live)
	// Each comparison adds to the addresses of its checkouts.
	for _, out := range c.checkouts {
		own.checkouts = append(own.checkouts, &checkout{Clone: out.Clone, source: out.source, addresses: slices.Clone(out.addresses), base: out.base, before: out.before, after: out.after})
	}
	ctx, cancel := context.WithCancel(ctx)
	var fetching sync.WaitGroup
	fetching.Go(func() { own.fetchAhead(ctx) })
	return func() { cancel(); fetching.Wait() }
}

// fetchAhead works the change out for the nearest appliers alone, which is quick. The releases that it reaches are then
// rendered as they run today, and their objects read. So only what the cluster has applied says which host is contacted.
func (c *comparison) fetchAhead(ctx context.Context) {
	changed := sets.New[string]()
	for _, out := range c.checkouts {
		if out.before != nil {
			changed.Insert(source.Changed(out.before, out.after)...)
		}
	}
	c.builder.Live = nearest(c.builder.Live, changed)
	step, err := c.buildStates(ctx)
	if err != nil {
		return
	}
	c.builder.Wanted = step.Wanted()
	objects := sets.New[model.Ref]()
	for ref := range c.builder.Wanted {
		if a := step.From.Appliers[ref]; a != nil && a.Release != nil && !a.Remote {
			objects.Insert(state.KindNamespace.Ref("", a.Release.Namespace))
			for _, o := range a.Objects {
				objects.Insert(o.Ref)
			}
		}
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() {
		state.Each(objects.UnsortedList(), func(ref model.Ref) {
			if !ref.Is(state.KindSecret) {
				_, _ = c.cluster.Get(ctx, ref)
			}
		})
	})
	_, _ = c.builder.Current(ctx, c.cluster, c.applied())
}

// nearest keeps of a cluster's appliers those whose folders are the nearest to some files, and the releases of those.
// It drops all that may hold a Secret's values, as the progress of a download shows its address.
func nearest(live map[model.Ref]*state.FluxObject, files sets.Set[string]) map[model.Ref]*state.FluxObject {
	byFolder := map[string][]model.Ref{}
	for ref, o := range live {
		if ref.Is(model.KindKustomization) {
			byFolder[source.Clean(o.Path)] = append(byFolder[source.Clean(o.Path)], ref)
		}
	}
	near := sets.New[model.Ref]()
	for folder := range files {
		for folder != "." && byFolder[folder] == nil {
			folder = path.Dir(folder)
		}
		near.Insert(byFolder[folder]...)
	}
	kept := maps.Clone(live)
	maps.DeleteFunc(kept, func(ref model.Ref, o *state.FluxObject) bool {
		parent := install.AppliedBy(o.Labels)
		if near.Has(parent) && !ref.Is(model.KindKustomization) {
			return false // Git will define it.
		}
		return mayHoldSecret(o, live[parent]) || (state.IsApplier(ref) && !near.Has(ref))
	})
	return kept
}
