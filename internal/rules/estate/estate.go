// Package estate holds the rules on what Flux manages: its objects, their graph,
// the workloads that they applied, and how they stand against a baseline.
package estate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/baseline"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/flux"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Estate is what follows from the readings so far, before any rule has run. Rules only read it.
type Estate struct {
	*flux.Install
	Scope *snapshot.Scope
	// Objects are Flux's, in order. Ignored ones are among them, as others may wait for them.
	Objects []*snapshot.FluxObject
	// Gaps are the lists that could not be read.
	Gaps []snapshot.Listing
	// Identity is that of the cluster, and Before its baseline or nil.
	Identity evidence.Read[baseline.Identity]
	Before   *baseline.Cluster

	listed  listings
	objects map[evidence.Ref]*snapshot.FluxObject
	// found has every workload that was read, and apps those that are judged.
	found map[evidence.Ref]*workload.Target
	apps  *workload.Scene
	// parents maps an object to the one that applied or generated it.
	parents map[evidence.Ref]evidence.Ref
	before  map[evidence.Ref]baseline.Object
	// release is the Flux that runs.
	release string
}

// Survey works out the estate. last is that of the reading before, or nil: it
// supplies what a partial reading left out, and what a failed one could not read.
func Survey(last *Estate, in *flux.Install) *Estate {
	read := &in.Estate
	last = cmp.Or(last, &Estate{})
	e := &Estate{
		Install: in, release: in.Release(), Scope: cmp.Or(in.Want.Managed, &snapshot.Scope{}),
		Identity: last.Identity, Before: last.Before, before: last.before,
		listed: listingsOf(read),
	}
	e.objects, e.found = carried(last.objects, e.listed, read.Partial), carried(last.found, e.listed, read.Partial)
	if read.Identity.Tried() {
		e.Identity = read.Identity
	}
	if read.Before != nil {
		e.Before, e.before = read.Before, map[evidence.Ref]baseline.Object{}
		for _, object := range read.Before.Objects {
			e.before[object.Ref] = object
		}
	}
	for _, listing := range read.Listings {
		if listing.Err != nil {
			e.Gaps = append(e.Gaps, listing)
		}
	}
	for i := range read.Objects {
		e.objects[read.Objects[i].Ref] = &read.Objects[i]
	}
	for i := range read.Workloads {
		for _, t := range workload.AppTargets(&read.Workloads[i]) {
			e.found[t.Ref()] = t
		}
	}
	e.Objects = slices.SortedFunc(maps.Values(e.objects), func(a, b *snapshot.FluxObject) int { return a.Compare(b.Ref) })
	e.findParents()
	e.chooseApps()
	return e
}

func (e *Estate) findParents() {
	e.parents = make(map[evidence.Ref]evidence.Ref, len(e.objects)+len(e.found))
	for _, o := range e.Objects {
		if o.OwnsSource {
			e.parents[o.Source] = o.Ref
		}
		for _, entry := range o.Entries() {
			if !o.Remote && entry.Ref != o.Ref && (entry.IsWorkload() || profile.IsFluxGroup(entry.Group)) {
				e.parents[entry.Ref] = o.Ref
			}
		}
	}
	// Labels outlive their owner, and operators copy them, so they count only where no inventory can tell.
	for ref, t := range e.found {
		named := t.Workload.AppliedBy
		parent := e.objects[named]
		untold := parent != nil && parent.Kind == fluxapi.HelmRelease && (parent.Inventory == nil || parent.Ready.Status != snapshot.True)
		if _, listed := e.parents[ref]; !listed && (untold || (named.Name != "" && !e.wasRead(named))) {
			e.parents[ref] = named
		}
	}
}

func (e *Estate) chooseApps() {
	e.apps = workload.NewScene(&e.Diagnostics, e.ServerTime)
	e.apps.Controllers = e.Scene.Controllers
	for ref, t := range e.found {
		if _, applied := e.parents[ref]; applied && !e.LeftOut(ref) && !e.isController(ref) {
			e.apps.Targets = append(e.apps.Targets, t)
		}
	}
	// Only the first few crashes have their logs read, so those that can fail the run come first.
	slices.SortFunc(e.apps.Targets, func(a, b *workload.Target) int {
		if order := cmp.Compare(e.weight(a.Ref()), e.weight(b.Ref())); e.before != nil && order != 0 {
			return order
		}
		return a.Ref().Compare(b.Ref())
	})
}

// isController reports whether a workload is already required to meet the stricter rules on controllers.
func (e *Estate) isController(ref evidence.Ref) bool {
	return slices.ContainsFunc(e.Scene.Targets, func(t *workload.Target) bool { return t.Weight == verdict.Required && t.Ref() == ref })
}

// isRoot reports whether an object is the root or its source, which have rules of their own.
func (e *Estate) isRoot(ref evidence.Ref) bool {
	root := e.Root.Value
	return root != nil && (ref == root.Ref || ref == root.Source)
}

// LeftOut reports whether the user left an object out. A workload or a generated chart goes with its parent.
func (e *Estate) LeftOut(ref evidence.Ref) bool {
	if !e.Scope.Reads(ref.Namespace) || e.Scope.Ignores(ref) {
		return true
	}
	parent, hasParent := e.parents[ref]
	_, isFluxKind := fluxapi.Named(ref.Kind)
	return hasParent && (!isFluxKind || e.generatedFor(ref) != nil) && e.Scope.Ignores(parent)
}

// generatedFor returns the HelmRelease that a HelmChart was made for, or nil.
func (e *Estate) generatedFor(ref evidence.Ref) *snapshot.FluxObject {
	if parent := e.objects[e.parents[ref]]; parent != nil && parent.OwnsSource && parent.Source == ref {
		return parent
	}
	return nil
}

func (e *Estate) groupOf(ref evidence.Ref) verdict.Group {
	if e.isRoot(ref) {
		return flux.SyncGroup
	}
	return verdict.Group(ref)
}
