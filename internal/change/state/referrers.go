package state

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Referrer is an object, and one of its references.
type Referrer struct {
	// Object is as the cluster has it, if only an inventory names it.
	*Object
	Reference Reference
}

type referrerIndex struct {
	byTarget map[model.Ref][]Referrer
	// unread are the lists that would have shown more.
	unread []*model.Error
}

// Manifested returns the objects of a kind, each as it is built or else as the cluster has it.
// The error is for those that only an inventory names, and that are left out.
func (s *State) Manifested(ctx context.Context, kind runtimeschema.GroupKind, namespace string) (all []*Object, err *model.Error) {
	var live map[model.Ref]*build.Object
	for _, o := range s.OfKind(kind, namespace) {
		if o.Manifest != nil {
			all = append(all, o)
			continue
		}
		if live == nil {
			items, failure := s.cluster.List(ctx, kind, namespace)
			live, err = map[model.Ref]*build.Object{}, failure
			for _, item := range items {
				live[RefOf(item)] = AsBuilt(item)
			}
		}
		if live[o.Ref] != nil {
			all = append(all, &Object{Ref: o.Ref, Object: live[o.Ref], By: o.By})
		}
	}
	return all, err
}

// referrersIn indexes the references within a namespace or, for none, those that may cross them.
func (s *State) referrersIn(ctx context.Context, namespace string) *referrerIndex {
	index, _ := s.referrers.Get(namespace, func() (*referrerIndex, error) {
		kinds := slices.DeleteFunc(slices.Collect(maps.Keys(referrers)), func(kind runtimeschema.GroupKind) bool {
			return referrers[kind].acrossNamespaces != (namespace == "")
		})
		// The cluster remembers its answers, so this only makes the reads go side by side.
		Each(kinds, func(kind runtimeschema.GroupKind) { _, _ = s.Manifested(ctx, kind, namespace) })
		index := &referrerIndex{byTarget: map[model.Ref][]Referrer{}}
		var objects []*Object
		for _, kind := range kinds {
			found, err := s.Manifested(ctx, kind, namespace)
			if objects = append(objects, found...); err != nil {
				index.unread = append(index.unread, err)
			}
		}
		if namespace == "" {
			for _, o := range s.Flux {
				objects = append(objects, &Object{Ref: o.Ref, Object: o.Built})
			}
		}
		for _, o := range objects {
			for _, r := range s.References(ctx, o) {
				index.byTarget[r.Ref] = append(index.byTarget[r.Ref], Referrer{o, r})
			}
		}
		return index, nil
	})
	return index
}

// Referrers returns what refers to an object after the step, or selects its pods before or after. The errors are those of reads that would have shown more.
func (s *Step) Referrers(ctx context.Context, ref model.Ref) (all []Referrer, unread []*model.Error) {
	var own *referrerIndex
	for _, namespace := range slices.Compact([]string{"", ref.Namespace}) {
		own = s.To.referrersIn(ctx, namespace)
		all, unread = append(all, own.byTarget[ref]...), append(unread, own.unread...)
	}
	for _, state := range []*State{s.From, s.To} {
		o := state.Objects[ref]
		if o == nil {
			continue
		}
		if crd := state.crdNamed(ref); crd != nil && !model.KindOf(model.Ref{Group: crd.Kind.Group, Kind: crd.Kind.Kind}).IsFlux() {
			for _, instance := range s.To.OfKind(crd.Kind, "") {
				all = append(all, Referrer{instance, Reference{Ref: ref, Use: Serves}})
			}
		}
		if _, runsPods := TemplatePath(ref); !runsPods {
			continue
		}
		// A template that is not known may have had any labels.
		template := Template(o.Object)
		for _, service := range own.byTarget[model.KindPod.Ref(ref.Namespace, "")] {
			if (template == nil && s.Alters(ref)) || (template != nil && service.Reference.Selector.AsSelector().Matches(labels.Set(template.Labels))) {
				all = append(all, service)
			}
		}
	}
	return all, unread
}

func (s *State) crdNamed(ref model.Ref) *CRD {
	if ref.Is(KindCRD) {
		for _, crd := range s.CRDs {
			if crd.Ref == ref {
				return crd
			}
		}
	}
	return nil
}

// Affected returns the unchanged objects that the step reaches: the closure of the references to some that it alters.
func (s *Step) Affected(ctx context.Context, altered []model.Ref) (affected sets.Set[model.Ref], unread []*model.Error) {
	seen := sets.New(altered...)
	affected = sets.New[model.Ref]()
	for next := slices.Clone(altered); len(next) > 0; next = next[1:] {
		referrers, errs := s.Referrers(ctx, next[0])
		unread = append(unread, errs...)
		var reached []model.Ref
		for _, r := range referrers {
			// A build shows what its inputs do, and a dependency that is still there changes nothing.
			if use := r.Reference.Use; s.Removed[next[0]] != nil || (!slices.Contains([]Use{Builds, Follows, Awaits, Scales, GrantsTo}, use)) {
				reached = append(reached, r.Ref)
			}
		}
		for _, state := range []*State{s.From, s.To} {
			if o := state.Objects[next[0]]; o != nil {
				for _, r := range state.References(ctx, o) {
					if r.Use == GrantsTo {
						reached = append(reached, r.Ref)
					}
				}
			}
		}
		for _, ref := range reached {
			if !seen.Has(ref) {
				seen.Insert(ref)
				affected.Insert(ref)
				next = append(next, ref)
			}
		}
	}
	return affected, unread
}
