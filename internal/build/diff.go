package build

import "slices"

// Action is what a change does to an object in Git. Whether Flux prunes or
// replaces it depends on the cluster, and is for the caller to judge.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Change is one object that differs between two builds.
type Change struct {
	Action Action
	ID     ID
	// By applies the object. For a Delete it is the one that did, as it is now if it still exists.
	By *Kustomization
	// MovedFrom applied the object before, and no longer does. Such an Update may have no Fields.
	MovedFrom *Kustomization
	File      string
	// Fields are the paths that an Update changes.
	Fields []string
	// Before is nil for a Create, and After for a Delete.
	Before, After *Object
	// BeforeUnknown marks a Create of what may exist already: there is no earlier build of its Kustomization.
	BeforeUnknown bool
}

// Conflict is an object that several Kustomizations apply.
type Conflict struct {
	ID     ID
	Owners []Owner
	// New is false if they all applied it before, too.
	New bool
}

// Owner is a Kustomization and its version of an object.
type Owner struct {
	Kustomization *Kustomization
	Object        *Object
}

// Difference is what a change does.
type Difference struct {
	// Changes and Conflicts are sorted by ID.
	Changes   []Change
	Conflicts []Conflict
	// NewFaults came with the change. OldFaults are in both builds.
	NewFaults, OldFaults []Fault
}

// Diff compares two builds. If before is nil, every object is created and every
// fault is new. Nothing counts as deleted because its build is unknown.
func Diff(before, after *Result) *Difference {
	earlier, later := newIndex(before), newIndex(after)
	d := &Difference{}
	for _, k := range after.Kustomizations {
		for _, fault := range k.Faults {
			if earlier.faults[fault] {
				d.OldFaults = append(d.OldFaults, fault)
			} else {
				d.NewFaults = append(d.NewFaults, fault)
			}
		}
	}
	for _, key := range later.keys {
		owners := later.owners[key]
		for _, owner := range owners {
			if change, changed := compare(owner, key, earlier, later); changed {
				d.Changes = append(d.Changes, change)
			}
		}
		if len(owners) > 1 {
			isNew := func(owner Owner) bool { return earlier.object(key, owner.Kustomization.ID) == nil }
			d.Conflicts = append(d.Conflicts, Conflict{ID: key.id, Owners: owners, New: slices.ContainsFunc(owners, isNew)})
		}
	}
	for _, key := range earlier.keys {
		if len(later.owners[key]) > 0 {
			continue
		}
		if owner, left := formerOwner(key, earlier, later); left {
			d.Changes = append(d.Changes, Change{Action: Delete, ID: key.id, By: owner.Kustomization, File: owner.Object.File, Before: owner.Object})
		}
	}
	slices.SortStableFunc(d.Changes, func(a, b Change) int { return a.ID.compare(b.ID) })
	slices.SortStableFunc(d.Conflicts, func(a, b Conflict) int { return a.ID.compare(b.ID) })
	return d
}

func compare(owner Owner, key objectKey, earlier, later index) (Change, bool) {
	change := Change{Action: Update, ID: key.id, By: owner.Kustomization, File: owner.Object.File, After: owner.Object}
	change.Before = earlier.object(key, change.By.ID)
	if former, left := formerOwner(key, earlier, later); left {
		change.MovedFrom = former.Kustomization
		if change.Before == nil {
			change.Before = former.Object
		}
	}
	if change.Before == nil {
		change.Action, change.BeforeUnknown = Create, !earlier.knows(change.By)
		return change, true
	}
	if change.Before != change.After {
		change.Fields = changedFields("", change.Before.Manifest.Object, change.After.Manifest.Object)
	}
	return change, len(change.Fields) > 0 || change.MovedFrom != nil
}

// formerOwner finds a Kustomization that surely no longer applies an object.
func formerOwner(key objectKey, earlier, later index) (Owner, bool) {
	for _, owner := range earlier.owners[key] {
		if k := owner.Kustomization; later.object(key, k.ID) == nil && later.knows(k) {
			if current := later.kustomizations[k.ID]; current != nil && current.KubeConfig == k.KubeConfig {
				owner.Kustomization = current
			}
			return owner, true
		}
	}
	return Owner{}, false
}

// objectKey keeps the objects of different clusters apart.
type objectKey struct{ kubeConfig, id ID }

type index struct {
	absent         bool
	kustomizations map[ID]*Kustomization
	keys           []objectKey
	owners         map[objectKey][]Owner
	faults         map[Fault]bool
}

func newIndex(result *Result) index {
	if result == nil {
		return index{absent: true}
	}
	x := index{kustomizations: map[ID]*Kustomization{}, owners: map[objectKey][]Owner{}, faults: map[Fault]bool{}}
	for _, k := range result.Kustomizations {
		x.kustomizations[k.ID] = k
		for _, fault := range k.Faults {
			x.faults[fault] = true
		}
		for _, object := range k.Objects {
			key := objectKey{k.KubeConfig, object.ID}
			owners := x.owners[key]
			if len(owners) == 0 {
				x.keys = append(x.keys, key)
			} else if owners[len(owners)-1].Kustomization == k {
				// One Kustomization has it twice, in two API versions. The later is applied last.
				owners = owners[:len(owners)-1]
			}
			x.owners[key] = append(owners, Owner{k, object})
		}
	}
	return x
}

func (x index) object(key objectKey, by ID) *Object {
	for _, owner := range x.owners[key] {
		if owner.Kustomization.ID == by {
			return owner.Object
		}
	}
	return nil
}

// knows reports whether this build can tell what a Kustomization of the other
// build applies: it built that one, or built an ancestor that does not lead to it.
func (x index) knows(k *Kustomization) bool {
	for ; k != nil; k = k.Parent {
		if own := x.kustomizations[k.ID]; own != nil {
			return own.Built
		}
	}
	return !x.absent
}
