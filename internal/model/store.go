package model

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"k8s.io/utils/ptr"
)

// Object is an entry of a Store. One of its pointers is set.
type Object struct {
	Ref
	Flux     *FluxObject
	Workload *Owner
	Generic  *GenericObject
}

// Store holds the objects of the readings so far, and the edges between them.
type Store struct {
	// All has every object, and FluxObjects those of Flux's kinds, in order.
	All         []*Object
	FluxObjects []*FluxObject
	// Gaps are the lists that could not be read.
	Gaps []Listing

	objects map[Ref]*Object
	parents map[Ref]Ref
	listed  map[Ref]*Error
	covers  func(namespace string) bool
}

// NewStore takes in a reading. last, which may be nil, supplies what a partial reading left out
// and what a failed one could not read. covers says of which namespaces everything was asked for.
func NewStore(last *Store, read *Objects, covers func(namespace string) bool) *Store {
	s := &Store{objects: map[Ref]*Object{}, listed: map[Ref]*Error{}, covers: covers}
	for _, listing := range read.Listings {
		if s.listed[listing.Of] = listing.Err; listing.Err != nil {
			s.Gaps = append(s.Gaps, listing)
		}
	}
	for _, o := range cmp.Or(last, s).All {
		if asked, failed := s.listing(o.Ref); failed || (read.Partial && !asked) {
			s.objects[o.Ref] = o
		}
	}
	for i, o := range read.Flux {
		s.objects[o.Ref] = &Object{Ref: o.Ref, Flux: &read.Flux[i]}
	}
	for i, o := range read.Others {
		s.objects[o.Ref] = &Object{Ref: o.Ref, Generic: &read.Others[i]}
	}
	for i, lists := range read.Workloads {
		index := NewPodIndex(&read.Workloads[i])
		for j := range lists.Owners.Value {
			owner := index.Owner(&lists.Owners.Value[j], nil)
			owner.Name = ""
			s.objects[owner.Ref()] = &Object{Ref: owner.Ref(), Workload: &owner}
		}
	}
	s.All = slices.SortedFunc(maps.Values(s.objects), func(a, b *Object) int { return a.Compare(b.Ref) })
	for _, o := range s.All {
		if o.Flux != nil {
			s.FluxObjects = append(s.FluxObjects, o.Flux)
		}
	}
	s.findParents()
	return s
}

// NoNamespace is for a store of chosen objects, in which an absence means nothing.
func NoNamespace(string) bool { return false }

// Get returns an object, or nil.
func (s *Store) Get(ref Ref) *Object { return s.objects[ref] }

// Flux returns an object of one of Flux's kinds, or nil.
func (s *Store) Flux(ref Ref) *FluxObject { return ptr.Deref(s.objects[ref], Object{}).Flux }

// WasRead reports whether an object would be in the store if it existed.
func (s *Store) WasRead(ref Ref) bool {
	_, failed := s.listing(ref)
	return s.covers(ref.Namespace) && !failed
}

// IsAbsent reports whether an object is known not to exist.
func (s *Store) IsAbsent(ref Ref) bool {
	return ref.Name != "" && s.objects[ref] == nil && s.WasRead(ref)
}

// listing says whether a list that would hold an object was asked for, and whether that failed.
func (s *Store) listing(object Ref) (asked, failed bool) {
	for _, of := range []Ref{object, {Group: object.Group, Kind: object.Kind, Namespace: object.Namespace}, {Group: object.Group, Kind: object.Kind}} {
		if err, found := s.listed[of]; found {
			return true, err != nil
		}
	}
	return false, false
}

// Parent returns the object that applied or generated another, or nothing.
func (s *Store) Parent(ref Ref) Ref { return s.parents[ref] }

// Parents yields each object that has a parent, with it.
func (s *Store) Parents() iter.Seq2[Ref, Ref] { return maps.All(s.parents) }

// GeneratedFor returns the HelmRelease that a HelmChart was made for, or nil.
func (s *Store) GeneratedFor(ref Ref) *FluxObject {
	if parent := s.Flux(s.parents[ref]); parent != nil && parent.OwnsSource && parent.Source == ref {
		return parent
	}
	return nil
}

func (s *Store) findParents() {
	s.parents = make(map[Ref]Ref, len(s.objects))
	for _, o := range s.FluxObjects {
		if o.OwnsSource {
			s.parents[o.Source] = o.Ref
		}
		for _, entry := range o.Entries() {
			if !o.Remote && entry.Ref != o.Ref {
				s.parents[entry.Ref] = o.Ref
			}
		}
	}
	// Labels outlive their owner, and operators copy them, so they count only where no inventory can tell.
	for _, o := range s.All {
		if _, listed := s.parents[o.Ref]; listed || o.Workload == nil {
			continue
		}
		named := o.Workload.Workload.AppliedBy
		parent := s.Flux(named)
		untold := parent != nil && parent.Is(KindHelmRelease) && (parent.Inventory == nil || parent.Ready.Status != True)
		if untold || (named.Name != "" && !s.WasRead(named)) {
			s.parents[o.Ref] = named
		}
	}
}
