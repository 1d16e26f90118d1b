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
	own, changed := c.fork()
	return inBackground(ctx, func(ctx context.Context) { own.fetchForNearest(ctx, changed) })
}

func (c *comparison) fetchForNearest(ctx context.Context, changed sets.Set[string]) {
	c.builder.Live = nearest(c.builder.Live, changed)
	if step, err := c.buildStates(ctx); err == nil {
		c.fetchAhead(ctx, step)
	}
}

// startWithNearest is the head start with no cluster. It builds the roots and the Kustomizations whose folders
// hold a changed file before all others, so that their charts are fetched while those are built.
func (c *comparison) startWithNearest(ctx context.Context) (done func()) {
	own, changed := c.fork()
	folders := sets.New(".")
	for name := range changed {
		for ; !folders.Has(name); name = path.Dir(name) {
			folders.Insert(name)
		}
	}
	own.builder.Omits = func(o *state.FluxObject) bool {
		return o.Is(model.KindKustomization) && o.Ref != c.Root && !folders.Has(source.Clean(o.Path))
	}
	step, err := own.buildStates(ctx)
	if err != nil {
		return func() {}
	}
	return inBackground(ctx, func(ctx context.Context) { own.fetchAhead(ctx, step) })
}

// fork returns a comparison that shares only the tools and the cluster, and the files that the change alters.
func (c *comparison) fork() (own *comparison, changed sets.Set[string]) {
	own, changed = newComparison(c.Request, c.cluster.Cluster, c.builder.Tools, maps.Clone(c.builder.Live)), sets.New[string]()
	// Each comparison adds to the addresses of its checkouts.
	for _, out := range c.checkouts {
		own.checkouts = append(own.checkouts, &checkout{Clone: out.Clone, source: out.source, addresses: slices.Clone(out.addresses), base: out.base, before: out.before, after: out.after})
		if out.before != nil {
			changed.Insert(source.Changed(out.before, out.after)...)
		}
	}
	return own, changed
}

func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	return func() { cancel(); working.Wait() }
}

// fetchAhead takes the step of the nearest appliers alone, which is quickly worked out. The releases that it reaches are
// rendered as they run today, and their objects read. So only what the cluster has applied says which host is contacted.
func (c *comparison) fetchAhead(ctx context.Context, step *state.Step) {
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
