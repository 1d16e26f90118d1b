package state

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Settings returns the edits to ConfigMaps and Secrets that a running pod will not see.
func (s *Step) Settings(ctx context.Context) (all []model.Setting) {
	for _, c := range s.Changes {
		keys := editedKeys(c)
		if len(keys) == 0 || s.changes[c.Ref] != c {
			continue
		}
		referrers, _ := s.Referrers(ctx, c.Ref) // The check of references reports what could not be read.
		for _, r := range referrers {
			setting := model.Setting{Source: c.Ref, Workload: r.Ref, Origin: c.File, Reloaded: asksForReload(r.Object) || asksForReload(c.Object)}
			if key := r.Reference.Key; r.Reference.Use == ReadsAtStart && (key == "" || (keys.Has(key) && slices.Contains(Keys(c.Manifest), key))) && s.keepsPods(r.Object) && !slices.Contains(all, setting) {
				all = append(all, setting)
			}
		}
	}
	for _, a := range Sorted(s.To.Appliers) {
		// A chart that looks a Secret up, or takes values from one, may well keep its passwords.
		if a.Release != nil && a.Release.Revision > 0 && a.Builds() && s.Rebuilds(a) && len(a.Result.Gaps) == 0 {
			all = append(all, s.regenerated(ctx, a)...)
		}
	}
	return all
}

// regenerated finds a key that each upgrade makes at random, and that some pods will read anew while others keep the old one.
func (s *Step) regenerated(ctx context.Context, a *Applier) (all []model.Setting) {
	for _, o := range a.Objects {
		if !o.Is(KindSecret) || o.Hook || len(o.Random) == 0 || len(o.Unknown) > 0 || s.From.Objects[o.Ref] == nil {
			continue
		}
		referrers, _ := s.Referrers(ctx, o.Ref)
		readers := slices.DeleteFunc(referrers, func(r Referrer) bool {
			return r.Reference.Use != ReadsAtStart || !slices.ContainsFunc(o.Random, func(path field.Path) bool {
				return len(path) == 2 && slices.Contains(dataFields, path[0].Key) && (r.Reference.Key == "" || r.Reference.Key == path[1].Key)
			})
		})
		restarts := func(r Referrer) bool {
			return !r.Hook && !IsIdle(r.Object.Object) && s.changes[r.Ref] != nil && !s.keepsPods(r.Object)
		}
		for _, r := range readers {
			setting := model.Setting{Source: o.Ref, Workload: r.Ref, Origin: o.File, Reloaded: asksForReload(r.Object) || asksForReload(o)}
			shares := func(other Referrer) bool {
				return restarts(other) && (r.Reference.Key == other.Reference.Key || r.Reference.Key == "" || other.Reference.Key == "")
			}
			if s.keepsPods(r.Object) && slices.ContainsFunc(readers, shares) && !slices.Contains(all, setting) {
				all = append(all, setting)
			}
		}
	}
	return all
}

// editedKeys leaves out a value that is hidden on both sides, as SOPS may only have encrypted it anew.
func editedKeys(c *Change) sets.Set[string] {
	keys := sets.New[string]()
	if (!c.Is(KindConfigMap) && !c.Is(KindSecret)) || c.Before == nil || c.Before.Manifest == nil {
		return keys
	}
	keys = sets.New(Keys(c.Before.Manifest)...).SymmetricDifference(sets.New(Keys(c.Manifest)...))
	for _, d := range Differences(c.Before.Object, c.Object.Object) {
		if len(d.Path) == 2 && slices.Contains(dataFields, d.Path[0].Key) && d.From != nil && d.To != nil && c.Knows(d.Path) && c.Before.Knows(d.Path) {
			keys.Insert(d.Path[1].Key)
		}
	}
	return keys
}

// keepsPods reports whether a workload has pods that go on running through the step.
func (s *Step) keepsPods(o *Object) bool {
	if !slices.ContainsFunc([]*model.Kind{model.KindDeployment, model.KindStatefulSet, model.KindDaemonSet}, o.Is) || IsIdle(o.Object) {
		return false
	}
	template, _ := TemplatePath(o.Ref)
	// Chance rolls the pods too, whenever their applier builds anew.
	if s.Reached.Has(o.By) && slices.ContainsFunc(o.Random, template.Overlaps) {
		return false
	}
	c := s.changes[o.Ref]
	if c == nil {
		return true
	}
	return c.Before != nil && c.Before.Manifest != nil && !IsIdle(c.Before.Object) &&
		!slices.ContainsFunc(Differences(c.Before.Object, c.Object.Object), func(d field.Difference) bool { return d.Path.Overlaps(template) })
}

// asksForReload knows the annotations of Reloader and Wave.
func asksForReload(o *Object) bool {
	annotations := o.Manifest.GetAnnotations()
	if template := Template(o.Object); template != nil {
		annotations = labels.Merge(annotations, template.Annotations)
	}
	for name, value := range annotations {
		if (strings.Contains(name, "reloader.stakater.com/") || name == "wave.pusher.com/update-on-config-change") && value != "false" {
			return true
		}
	}
	return false
}
