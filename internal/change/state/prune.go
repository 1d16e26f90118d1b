package state

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Removal is an object that its applier deletes.
type Removal struct {
	*Object
	// Live is nil for a Secret, and if Err says that it could not be read.
	Live *unstructured.Unstructured
	Err  *model.Error
	// With are the deleted objects that take it with them, the nearest first.
	With []model.Ref
	// Reinstalled is that of its release, if that is why it goes.
	Reinstalled string

	applier *Applier
}

// retired reports whether its applier gives up all of its objects.
func (r *Removal) retired() bool { return len(r.With) > 0 || r.Reinstalled != "" }

// prune goes down from the appliers that stay, through those that they delete.
func (r *round) prune(ctx context.Context, next *State) {
	next.Removed = map[model.Ref]*Removal{}
	if r.from == nil {
		return
	}
	var level []*Removal
	for _, a := range Sorted(next.Appliers) {
		if before := r.before(a.Ref); (a.applied || (a.Release != nil && a.Release.Reinstalled != "")) && !a.Remote && !before.isRemote() {
			level = append(level, next.leftOut(before, a, nil)...)
		}
	}
	for len(level) > 0 {
		Each(level, func(removal *Removal) { removal.confirm(ctx, next.cluster) })
		confirmed := slices.DeleteFunc(level, func(removal *Removal) bool { return removal.applier == nil })
		level = nil
		for _, removal := range confirmed {
			if next.Removed[removal.Ref] == nil {
				next.Removed[removal.Ref] = removal
				level = append(level, r.takenWith(next, removal)...)
			}
		}
	}
}

func (a *Applier) isRemote() bool { return a.FluxObject != nil && a.Remote }

// leftOut returns what an applier had before, and what nothing applies now or its release uninstalls.
func (s *State) leftOut(before, now *Applier, with []model.Ref) (all []*Removal) {
	reinstalled := ""
	if now.Release != nil && with == nil {
		reinstalled = now.Release.Reinstalled
	}
	unnamed := slices.DeleteFunc(slices.Clone(now.Objects), func(o *Object) bool { return with != nil || o.IsNamed() })
	for _, o := range before.Objects {
		stays := slices.ContainsFunc(unnamed, func(other *Object) bool { return other.mayBe(o.Ref) }) || (with == nil && Unseen(before, now, o))
		if later := s.Objects[o.Ref]; later != nil {
			// Helm deletes what leaves the manifest, even for a hook or the crds folder.
			stays = later.By != o.By || o.Manifest == nil || o.Hook || o.FromCRDs || (!later.Hook && !later.FromCRDs)
		}
		if o.IsNamed() && (!stays || reinstalled != "") {
			all = append(all, &Removal{Object: o, With: with, Reinstalled: reinstalled, applier: now})
		}
	}
	return all
}

// Unseen reports whether a release has an object that neither of its renders shows, as only a Secret's values or a lookup bring it.
func Unseen(before, now *Applier, o *Object) bool {
	return o.Manifest == nil && now.Release != nil && now.Builds() && len(now.Result.Gaps) > 0 && before.Builds() && !before.Release.behind && !before.Suspended
}

// takenWith returns the objects of a deleted applier, and Flux's objects in a deleted namespace.
func (r *round) takenWith(next *State, gone *Removal) (all []*Removal) {
	with := slices.Concat([]model.Ref{gone.Ref}, gone.With)
	if a := r.from.Appliers[gone.Ref]; a != nil && !a.Suspended && !a.Remote && next.Objects[gone.Ref] == nil && gone.By != gone.Ref {
		return next.leftOut(a, a, with)
	}
	if !gone.Is(KindNamespace) {
		return nil
	}
	for _, o := range Sorted(r.from.Flux) {
		if o.Namespace == gone.Name && next.Objects[o.Ref] == nil && r.from.Objects[o.Ref] == nil {
			object := &Object{Ref: o.Ref, Object: &build.Object{Ref: o.Ref}, By: gone.By}
			all = append(all, &Removal{Object: object, With: with, applier: gone.applier})
		}
	}
	return all
}

// confirm clears the applier if the object is gone already, or will be kept. Where it cannot be read, Git has to tell.
func (r *Removal) confirm(ctx context.Context, cluster Cluster) {
	if r.Err = ErrNotAsked; !r.Is(KindSecret) {
		r.Live, r.Err = cluster.Get(ctx, r.Ref)
	}
	withNamespace := len(r.With) > 0 && r.With[0].Is(KindNamespace)
	if (r.Live == nil && r.Err == nil) || (!withNamespace && !r.applier.Deletes(r.Object, r.Live, r.retired())) {
		r.applier = nil
	}
}
