package managed

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// commits is a merged change, for looking objects up in.
type commits struct {
	// written are created or updated, or depend on one that is. deleted leave Git, or their build.
	written, deleted sets.Set[model.Ref]
	// files has the file of each that is written.
	files map[model.Ref]string
	// touches is as Set.touches gives it.
	touches map[model.Ref]bool
	// trailers allow a removal.
	trailers *expect.Patterns
}

func (e *Set) indexCommits() commits {
	c := commits{written: sets.New[model.Ref](), deleted: sets.New[model.Ref](), files: map[model.Ref]string{}, touches: e.touches(), trailers: expect.NewPatterns(nil)}
	if e.Change == nil {
		return c
	}
	c.trailers = expect.NewPatterns(e.Change.Trailers)
	c.written.Insert(e.Change.Affected...)
	for _, o := range e.Change.Objects {
		if o.Action == model.Delete {
			c.deleted.Insert(o.Subject)
		} else {
			c.written.Insert(o.Subject)
			c.files[o.Subject] = o.Origin
		}
	}
	return c
}

// accountsForRemoval reports whether the clone tells why an object is gone, for Dropped to judge.
func (c commits) accountsForRemoval(ref model.Ref) bool {
	return c.deleted.Has(ref) || c.trailers.Match(ref)
}

// knowsBefore reports whether a fault can be told to be older than the change.
func (e *Set) knowsBefore() bool { return e.Before != nil || e.Want.Change.HasSince() }

// affectedByChange reports whether the commits are for an object. A Kustomization's own objects show in
// its build, but those of a release or an operator go with what made them.
func (e *Set) affectedByChange(ref model.Ref) bool {
	for seen := sets.New[model.Ref](); ref.Name != "" && !seen.Has(ref); ref = e.Parent(ref) {
		if len(seen) > 0 && ref.Is(model.KindKustomization) {
			return false
		}
		if seen.Insert(ref); e.commits.written.Has(ref) || e.commits.touches[ref] {
			return true
		}
	}
	return false
}

// Dropped finds what was pruned although its manifest is still in Git, which is most often an oversight.
var Dropped = verdict.Rule[*Set]{
	ID: "estate-dropped", Check: cause.Managed,
	Reads: access.ListFlux,
	Judge: func(e *Set, r *verdict.Run) {
		if e.Change == nil {
			return
		}
		for _, o := range e.Change.Objects {
			if !o.StillInTree || e.isAllowedToGo(o.Subject) || e.isAllowedToGo(o.By) || !e.wasPruned(o) || e.wasRenamed(e.before[o.Subject], nil) {
				continue
			}
			f := r.About(o.Subject).WithCode(cause.ObjectVanished, "%s is no longer built, and %s has pruned it", o.Subject, o.By).Final().
				WithTitle("it was pruned, and its manifest is still in Git").
				WithAdvice("Have the build include it again. If it was meant to go, delete the manifest, or " + model.AllowRemoval(o.Subject))
			if f.Origin = o.Origin; e.commits.deleted.Has(o.By) {
				f = f.DependingOn(verdict.Group(o.By))
			}
			if was, noted := e.before[o.Subject]; !model.KindOf(o.Subject).IsFlux() || (noted && was.State != model.WasWorking) {
				f.Status = verdict.Warn
			}
			r.Add(f)
		}
	},
}

func (e *Set) isAllowedToGo(ref model.Ref) bool {
	return e.LeftOut(ref) || e.commits.trailers.Match(ref)
}

// wasPruned goes by the inventory for a kind that is never listed.
func (e *Set) wasPruned(o model.ObjectChange) bool {
	if live := e.Store.Flux(o.Subject); live != nil {
		return live.Deleting
	}
	owner := e.Store.Flux(o.By)
	return e.WasRead(o.Subject) && e.WasRead(o.By) && (owner == nil || !owner.Lists(o.Subject))
}
