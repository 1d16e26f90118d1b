// Package diff tells a reviewer how an object differs between two builds.
//
// What it returns is made to be published. It holds no value of a Secret, masks
// what looks like a credential elsewhere, and is bounded in size.
package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// maxDifferences is how many of one object's differences are given with their values.
const maxDifferences = 50

// Describe fills Fields, Diff, Noise and Cautions. before is nil for a create, or where the earlier manifest
// is unknown, and after is nil for a delete. changed is false if the two differ in nothing but Random fields.
//
// An object that also differs in its version labels has changed, and has Noise set. A report counts those, and does not list them.
func Describe(before, after *build.Object) (change model.ObjectChange, changed bool) {
	if after == nil {
		return change, true
	}
	kind, from, to := kindOf(after), known(before), known(after)
	if before == nil {
		change.Cautions = cautions(kind, nil, to)
		return change, true
	}
	found := slices.DeleteFunc(field.Compare(from, to), func(d field.Difference) bool { return sameButForChance(d.From, d.To) })
	if len(found) == 0 {
		return change, false
	}

	var differences []difference
	switch kind {
	case secretKind:
		change.Fields, differences = compareSecrets(from, to, found)
	case crdKind:
		change.Fields, differences = paths(found), compareCRDs(from, to)
	default:
		change.Fields, differences = paths(found), compare(from, to)
	}
	markNoise(kind, differences)
	change.Diff, change.Cautions = show(differences), cautions(kind, from, to)
	change.Noise = len(differences) > 0 && !slices.ContainsFunc(differences, func(d difference) bool { return !d.noise })
	return change, true
}

func paths(found []field.Difference) (all []string) {
	for _, d := range found {
		all = append(all, d.Path.String())
	}
	return all
}

// show puts the noise last, so that it is the first to be left out.
func show(differences []difference) (shown []model.FieldChange) {
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(differences, func(a, b difference) int { return cmp.Compare(rank[a.noise], rank[b.noise]) })
	for i, d := range differences {
		if len(shown) >= maxDifferences {
			return append(shown, model.FieldChange{Path: fmt.Sprintf("(%d more fields)", len(differences)-i), Noise: d.noise})
		}
		shown = append(shown, d.show()...)
	}
	return shown
}

// kindOf returns Kind.group, or the kind alone for the core group.
func kindOf(o *build.Object) string { return o.Manifest.GroupVersionKind().GroupKind().String() }
