package managed

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Vanished requires that the Flux objects of the baseline still exist.
var Vanished = verdict.Rule[*Set]{
	ID: "managed-vanished", Check: cause.Managed,
	Reads: access.ListFlux,
	Judge: func(e *Set, r *verdict.Run) {
		r.Decorate = e.inContext
		repositories := sets.New[string]()
		for _, o := range e.FluxObjects {
			if !o.Deleting && len(e.users[o.Ref]) > 0 {
				repositories.Insert(o.Repositories...)
			}
		}
		for ref, was := range e.before {
			kind := model.KindOf(ref)
			o := e.Store.Flux(ref)
			if !kind.IsFlux() || (o != nil && !o.Deleting) || !e.WasRead(ref) || e.LeftOut(ref) || e.commits.accountsForRemoval(ref) || e.wasRetired(was) || e.wasRenamed(was, repositories) {
				continue
			}
			f := r.About(ref).WithCode(cause.ObjectVanished, "%s is gone", ref).DependingOn(e.LackingAPIs(kind.Controller)...)
			if was.State != model.WasWorking {
				f.Title, f.Weight = "it is gone", verdict.Advisory
			}
			switch parent := e.Store.Flux(was.Parent); {
			case parent == nil || parent.Deleting:
				f = f.DependingOn(verdict.Group(was.Parent))
			case parent.Ready.Status == model.True && !parent.Lists(ref):
				// It may be moving to another Kustomization, which takes a while.
				f = f.WithEvidence(was.Parent.String() + " applied it before, and no longer does")
			}
			r.Add(f)
		}
	},
}

// wasRenamed reports whether all that an object held lives on under another.
func (e *Set) wasRenamed(was model.BaselineObject, repositories sets.Set[string]) bool {
	if len(was.Repositories) > 0 {
		return repositories.HasAll(was.Repositories...)
	}
	return len(was.Inventory) > 0 && !slices.ContainsFunc(was.Inventory, func(ref model.Ref) bool {
		heir, child := e.Store.Flux(e.Parent(ref)), e.Get(ref)
		// What was pruned and made again has lost its data.
		uid, _, noted := strings.Cut(e.before[ref].Version, "/")
		return heir == nil || heir.Deleting || (noted && child != nil && !strings.HasPrefix(child.Version(), uid+"/"))
	})
}

// wasRetired reports whether an object went as it was meant to: with a parent whose removal the user allows, or at the wish of what made it.
func (e *Set) wasRetired(was model.BaselineObject) bool {
	for range len(e.before) {
		switch parent := e.Store.Flux(was.Parent); {
		// A release makes and deletes its own chart.
		case was.Is(model.KindHelmChart) && was.Parent.Is(model.KindHelmRelease):
			return true
		// These make objects from inputs that come and go, such as open pull requests.
		case parent != nil && !parent.Deleting:
			return (parent.Is(model.KindResourceSet) || parent.Is(model.KindArtifactGenerator)) && !parent.Lists(was.Ref)
		}
		var known bool
		if was, known = e.before[was.Parent]; !known {
			break
		}
		if e.ignored.Match(was.Ref) || e.commits.accountsForRemoval(was.Ref) {
			return true
		}
	}
	return false
}
