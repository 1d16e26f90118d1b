package managed

import (
	"cmp"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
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
	// edited are the written objects in which more than a chart's version differs.
	edited sets.Set[model.Ref]
	// created are the written objects that are new. restarted are those, and the workloads whose pod template differs.
	created, restarted sets.Set[model.Ref]
	// built are the appliers whose objects are known, and appliers has that of each object that changes.
	built    sets.Set[model.Ref]
	appliers map[model.Ref]model.Ref
	// grants are the roles and bindings that change or go.
	grants []model.Ref
	// foreseen has the faults that the commits have, by the objects that will show them.
	foreseen map[model.Ref][]model.Prediction
	// meant are the Services that rightly lead nowhere.
	meant sets.Set[model.Ref]
	// files has the file of each that is written.
	files map[model.Ref]string
	// touches is as Set.touches gives it.
	touches map[model.Ref]bool
	// trailers allow a removal.
	trailers *expect.Patterns
}

func (e *Set) indexCommits() commits {
	change := cmp.Or(e.Change, &model.Change{})
	c := commits{
		written: sets.New(change.Affected...), deleted: sets.New[model.Ref](), edited: sets.New[model.Ref](), built: sets.New(change.Built...),
		appliers: map[model.Ref]model.Ref{}, foreseen: map[model.Ref][]model.Prediction{}, files: map[model.Ref]string{},
		meant: sets.New[model.Ref](), created: sets.New[model.Ref](), restarted: sets.New[model.Ref](), touches: e.touches(), trailers: expect.NewPatterns(change.Trailers),
	}
	for _, o := range change.Objects {
		if o.Subject.Group == rbacv1.GroupName && o.Action != model.Create && !o.Noise {
			c.grants = append(c.grants, o.Subject)
		}
		if c.appliers[o.Subject] = o.By; o.Action == model.Delete {
			c.deleted.Insert(o.Subject)
			continue
		}
		if c.written.Insert(o.Subject); o.Action == model.Create {
			c.created.Insert(o.Subject)
		}
		if o.Action != model.Update || slices.ContainsFunc(o.Fields, func(path string) bool { return strings.HasPrefix(path, "spec.template.") }) {
			c.restarted.Insert(o.Subject)
		}
		if c.files[o.Subject] = o.Origin; !o.Noise {
			c.edited.Insert(o.Subject)
		}
	}
	for _, p := range change.Foreseen {
		if p.Meant {
			c.meant.Insert(p.Subject)
		}
		if code, known := cause.Lookup(p.Code); known && code.Status == verdict.Fail && !p.Harmless {
			c.foreseen[p.Subject] = append(c.foreseen[p.Subject], p)
			// An object that is refused shows in the status of its applier.
			if p.Stops.Name != "" && p.Stops != p.Subject {
				c.foreseen[p.Stops] = append(c.foreseen[p.Stops], p)
			}
			// A chart that is not there shows in the release's source.
			if o := e.Store.Flux(p.Subject); o != nil && o.Is(model.KindHelmRelease) && (o.OwnsSource || c.written.Has(o.Source)) {
				c.foreseen[o.Source] = append(c.foreseen[o.Source], p)
			}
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

// IsReached reports whether the change is known to be for an object.
func (e *Set) IsReached(ref model.Ref) bool { return e.affectedByChange(ref) }

// affectedByChange reports whether the commits are for an object. What an applier builds shows
// in the change, but any other object goes with the release or the custom resource that made it.
func (e *Set) affectedByChange(ref model.Ref) bool {
	object := e.Get(ref)
	for seen := sets.New[model.Ref](); ref.Name != "" && !seen.Has(ref); ref = e.Parent(ref) {
		if len(seen) > 0 && (ref.Is(model.KindKustomization) || e.leftAloneBy(ref, object)) {
			return false
		}
		if seen.Insert(ref); e.commits.written.Has(ref) || e.commits.touches[ref] {
			return true
		}
	}
	return false
}

// leftAloneBy reports whether a release's rendered chart tells all that happened to an object below it, which may be nil.
// It does not if the upgrade failed or ran a hook, or if something random in the chart made new pods.
func (e *Set) leftAloneBy(ref model.Ref, o *model.Object) bool {
	release := e.Store.Flux(ref)
	switch {
	case o == nil || o.Flux != nil || !e.commits.built.Has(ref) || (release != nil && release.Ready.Status != model.True):
		return false
	case o.Workload == nil:
		return true
	default:
		return !slices.ContainsFunc(o.Workload.Current(), func(p model.Process) bool { return !p.Pod.Created.Before(e.changeBegan()) })
	}
}

// changeBegan is a time before which nothing of the change was applied, or zero.
func (e *Set) changeBegan() time.Time {
	switch {
	case e.Arrival != nil && e.Arrival.Since.IsZero():
		return e.ServerTime
	case e.Arrival != nil:
		return e.Arrival.Since
	case e.Before != nil:
		return cmp.Or(e.Before.ReadAt, e.Before.SavedAt)
	default:
		return time.Time{}
	}
}

// Dropped finds what was pruned although its manifest is still in Git, which is most often an oversight.
var Dropped = verdict.Rule[*Set]{
	ID: "managed-dropped", Check: cause.Managed,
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
	if owner != nil && owner.Inventory == nil {
		return model.KindOf(o.Subject).Required && e.IsAbsent(o.Subject)
	}
	return e.WasRead(o.Subject) && e.WasRead(o.By) && (owner == nil || !owner.Lists(o.Subject))
}
