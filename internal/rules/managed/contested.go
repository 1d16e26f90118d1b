package managed

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Contested requires that each object has one owner.
var Contested = verdict.Rule[*Set]{
	ID: "managed-contested", Check: cause.Managed,
	Reads: access.ListFlux,
	Judge: func(e *Set, r *verdict.Run) {
		owners, ownersBefore := map[model.Ref][]*model.FluxObject{}, map[model.Ref]sets.Set[model.Ref]{}
		for _, o := range e.FluxObjects {
			if o.Remote || o.Suspended || o.Deleting || e.LeftOut(o.Ref) {
				continue
			}
			for _, entry := range o.Entries() {
				if !slices.Contains(owners[entry.Ref], o) {
					owners[entry.Ref] = append(owners[entry.Ref], o)
				}
			}
		}
		maps.DeleteFunc(owners, func(ref model.Ref, all []*model.FluxObject) bool { return len(all) < 2 || e.ignored.Match(ref) })
		for _, was := range e.before {
			for _, ref := range was.Inventory {
				if owners[ref] != nil {
					ownersBefore[ref] = ownersBefore[ref].Clone().Insert(was.Ref)
				}
			}
		}
		for ref, all := range owners {
			r.Add(e.contest(r.About(ref), all, ownersBefore[ref]))
		}
	},
}

func (e *Set) contest(f verdict.Finding, owners []*model.FluxObject, before sets.Set[model.Ref]) verdict.Finding {
	var names, origins []string
	isNew, moving := false, false
	for _, o := range owners {
		names, origins = append(names, o.String()), append(origins, e.Origin(o.Ref))
		isNew = isNew || !before.Has(o.Ref)
		// An object that moves is in both inventories until its old owner has applied the change.
		if e.changing.Has(o.Ref) || e.hasWorkAhead(o) || o.Ready.Status != model.True {
			f, moving = f.DependingOn(verdict.Group(o.Ref)), true
		}
	}
	f = f.WithCode(cause.ObjectContested, "%s is applied by %s", f.Subject, strings.Join(names, " and ")).TentativeIf(moving)
	f.Group, f.Origin = verdict.Topic("the owners of "+f.Subject.String()), strings.Join(slices.Compact(origins), " and ")
	switch {
	case f.Subject.Kind == "Namespace" || f.Subject.Kind == "CustomResourceDefinition":
		return f.WithStatus(verdict.Warn)
	case e.Want.HasBaseline && e.Before == nil:
		return f.WithStatus(verdict.Unknown).Tentative()
	case e.Before != nil && (!isNew || !e.Before.NotesFaults), e.Want.Saving != nil, e.Before == nil && e.knowsBefore() && !e.affectedByChange(f.Subject):
		return f.WithStatus(verdict.Warn)
	case moving:
		f.Status, f.Weight = verdict.Unknown, verdict.Inherited
	}
	return f
}
