package watch

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// origins traces an object of one reading back to the sources that it comes from.
type origins struct {
	*managed.Set
	before map[model.Ref]model.BaselineObject
	// known are the Kustomizations whose part in the change is known, and untouched those that have none.
	known, untouched, deleted sets.Set[model.Ref]
}

func newOrigins(e *managed.Set, change *model.Change, deleted sets.Set[model.Ref], partial bool) origins {
	o := origins{Set: e, before: entriesOf(e.Before), untouched: sets.New(change.Untouched...), deleted: deleted}
	// What is not known of one source could reach the objects of any other.
	if !partial {
		o.known = sets.New(slices.Concat(change.Built, change.Untouched)...)
	}
	return o
}

// ancestry returns an object and what applied it, up to the first Kustomization whose own spec is as before.
func (o origins) ancestry(ref model.Ref) (line []model.Ref) {
	for ; ref.Name != "" && !slices.Contains(line, ref); ref = cmp.Or(o.Parent(ref), o.before[ref].Parent) {
		if line = append(line, ref); ref.Is(model.KindKustomization) && o.version(ref) == o.before[ref].Version {
			break
		}
	}
	return line
}

// sources includes the object itself, which may be a source or a controller.
func (o origins) sources(ref model.Ref) []model.Ref {
	found := sets.New(ref)
	next := slices.DeleteFunc(o.ancestry(ref), func(ref model.Ref) bool { return ref.Is(model.KindKustomization) && o.untouched.Has(ref) })
	for ; len(next) > 0; next = next[1:] {
		if user := o.Store.Flux(next[0]); user != nil {
			for _, source := range append(slices.Clip(user.Sources), user.Source) {
				if source.Name != "" && !found.Has(source) {
					found.Insert(source)
					next = append(next, source)
				}
			}
		}
	}
	return slices.SortedFunc(slices.Values(found.UnsortedList()), model.Ref.Compare)
}

func (o origins) reach(f verdict.Finding) Reach {
	line := o.ancestry(f.Subject)
	applier := slices.IndexFunc(line, func(ref model.Ref) bool { return ref.Is(model.KindKustomization) })
	switch {
	case f.Check == cause.Change, f.Code == cause.DataPruned, o.deleted.Has(f.Subject), o.IsReached(f.Subject):
		return Reaches
	case applier >= 0 && o.known.Has(line[applier]):
		return DoesNotReach
	default:
		return MayReach
	}
}

// signature has the message of one of Flux's objects, which can fail anew with the same spec.
func (o origins) signature(f verdict.Finding) string {
	if o.Store.Flux(f.Subject) != nil {
		return o.version(f.Subject) + " " + f.Message
	}
	return o.version(f.Subject)
}

func (o origins) version(ref model.Ref) string {
	if object := o.Get(ref); object != nil {
		return object.Version()
	}
	return ""
}
