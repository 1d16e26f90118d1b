package model

import (
	"cmp"
	"fmt"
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
	// Gaps are the lists that could not be read, but for those that are merely Denied.
	Gaps, Denied []Listing

	objects  map[Ref]*Object
	parents  map[Ref]Ref
	children map[Ref][]*Object
	listed   map[Ref]*Error
	covers   func(namespace string) bool
}

// NewStore takes in a reading. last, which may be nil, supplies what a partial reading left out
// and what a failed one could not read. covers says of which namespaces everything was asked for.
func NewStore(last *Store, read *Objects, covers func(namespace string) bool) *Store {
	s := &Store{objects: map[Ref]*Object{}, listed: map[Ref]*Error{}, covers: covers}
	for _, listing := range read.Listings {
		if s.listed[listing.Of] = listing.Err; listing.IsDenied() {
			s.Denied = append(s.Denied, listing)
		} else if listing.Err != nil {
			s.Gaps = append(s.Gaps, listing)
		}
	}
	if read.Partial && last != nil {
		s.Denied = last.Denied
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

// Version tells one incarnation and spec of an object from another. Scaling a workload leaves it as it is.
func (o *Object) Version() string {
	switch {
	case o.Flux != nil:
		return fmt.Sprint(o.Flux.UID, "/", o.Flux.Generation)
	case o.Generic != nil:
		return fmt.Sprint(o.Generic.UID, "/", o.Generic.Generation)
	default:
		return o.Workload.Workload.UID + "/" + o.Workload.Workload.Revision
	}
}
