package model

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Parent returns the object that applied or generated another, or nothing.
func (s *Store) Parent(ref Ref) Ref { return s.parents[ref] }

// Parents yields each object that has a parent, with it.
func (s *Store) Parents() iter.Seq2[Ref, Ref] { return maps.All(s.parents) }

// Children returns, in order, the objects in the store that have this parent.
func (s *Store) Children(ref Ref) []*Object { return s.children[ref] }

// GeneratedFor returns the HelmRelease that a HelmChart was made for, or nil.
func (s *Store) GeneratedFor(ref Ref) *FluxObject {
	if parent := s.Flux(s.parents[ref]); parent != nil && parent.OwnsSource && parent.Source == ref {
		return parent
	}
	return nil
}

func (s *Store) findParents() {
	s.parents, s.children = make(map[Ref]Ref, len(s.objects)), map[Ref][]*Object{}
	var failedReleases []*FluxObject
	for _, o := range s.FluxObjects {
		if o.OwnsSource {
			s.parents[o.Source] = o.Ref
		}
		if o.Is(KindHelmRelease) && o.Ready.Status == False {
			failedReleases = append(failedReleases, o)
		}
		for _, entry := range o.Entries() {
			// Of two that list an object, one that is on its way out has handed it over.
			if _, listed := s.parents[entry.Ref]; !o.Remote && entry.Ref != o.Ref && (!listed || !o.Deleting) {
				s.parents[entry.Ref] = o.Ref
			}
		}
	}
	for _, o := range s.All {
		parent, listed := s.parents[o.Ref]
		if !listed && o.Workload != nil {
			parent = s.parentOfUnlisted(o.Workload.Workload, failedReleases)
		}
		if parent.Name != "" {
			s.parents[o.Ref], s.children[parent] = parent, append(s.children[parent], o)
		}
	}
}

// parentOfUnlisted is for a workload that no inventory holds.
func (s *Store) parentOfUnlisted(w *Workload, failedReleases []*FluxObject) Ref {
	for _, owner := range w.Owner.InEitherScope() {
		if _, applied := s.parents[owner]; applied {
			return owner
		}
	}
	if w.Hook {
		// A hook need not carry its release's labels, but the release names the one that failed.
		for _, release := range failedReleases {
			words := strings.FieldsFunc(release.Ready.Message+" "+release.Unreleased, func(r rune) bool { return strings.ContainsRune(" /,:[]'\"\n", r) })
			if slices.Contains(words, w.Name) && slices.Contains(words, w.Namespace) {
				return release.Ref
			}
		}
		return Ref{}
	}
	// Labels outlive their owner, and operators copy them, so they count only where no inventory can tell.
	named := s.Flux(w.AppliedBy)
	untold := named != nil && named.Is(KindHelmRelease) && (named.Inventory == nil || named.Ready.Status != True)
	// A list that is required, and has failed, is read again.
	unseen := !s.covers(w.AppliedBy.Namespace) || (!s.WasRead(w.AppliedBy) && !KindOf(w.AppliedBy).Required)
	if w.Owner.Name == "" && (untold || (w.AppliedBy.Name != "" && unseen)) {
		return w.AppliedBy
	}
	return Ref{}
}
