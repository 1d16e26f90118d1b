package helm

import (
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// mark finds the fields that are random or unknown, by rendering again with other guesses. That sees through any function.
func (a *attempt) mark() error {
	for _, o := range a.objects {
		o.unknown = field.Find(o.Object, a.values.hasStandIn)
		if len(a.values.hidden) > 0 {
			// What a chart leaves blank is where a hidden value is most likely to go.
			for path, value := range scalars(o.Object) {
				if isBlank(value) {
					o.unknown = append(o.unknown, path)
				}
			}
		}
	}
	if a.dice.used() {
		g := a.guess
		g.throw++
		if _, err := a.compare([]guess{g}, func(o *object) *[]field.Path { return &o.random }); err != nil {
			return err
		}
	}

	for _, guesses := range a.contrasts() {
		sameObjects, err := a.compare(guesses, func(o *object) *[]field.Path { return &o.unknown })
		if err != nil {
			return err
		}
		if !sameObjects {
			a.gaps = append(a.gaps, "which objects the chart renders depends on "+a.unknownNames())
		}
	}
	for _, o := range a.objects {
		o.unknown, o.random = outermost(o.unknown), outermost(o.random)
	}
	return nil
}

// contrasts returns the guesses that show what is unknown. Of each list, one is enough.
func (a *attempt) contrasts() (lists [][]guess) {
	if len(a.values.unknown) > 0 || slices.ContainsFunc(a.problems, func(p problem) bool { return p.cause == valueRequired }) {
		var others []guess
		for _, form := range []form{altered, asWord, asNumber, asNextNumber} {
			if form != a.guess.form {
				others = append(others, guess{form: form, found: a.guess.found})
			}
		}
		lists = append(lists, others)
	}
	if len(a.unknownLookups) > 0 {
		next := guess{form: a.guess.form, found: a.guess.found + 1}
		if lists = append(lists, []guess{next}); a.guess.found > 0 {
			lists = append(lists, []guess{{form: a.guess.form}, next})
		}
	}
	return lists
}

// compare marks where the objects differ from those of the first guess that renders.
func (a *attempt) compare(guesses []guess, marks func(*object) *[]field.Path) (sameObjects bool, err error) {
	quick := *a.renderer
	quick.SkipSchema = true
	for _, g := range guesses {
		other, err := quick.try(g)
		if err != nil {
			return false, err
		}
		if other.stage < done {
			continue
		}
		pairs := pair(a.objects, other.objects)
		for o, twin := range pairs {
			for _, difference := range field.Compare(o.Object, twin.Object) {
				path := difference.Path
				_, inOne := path.Get(o.Object)
				_, inOther := path.Get(twin.Object)
				// Where a chart copies the data that it finds, the keys are made up, too.
				if g.found != a.guess.found && len(path) == 2 && path[0].Key == "data" && inOne != inOther {
					path = path[:1]
				}
				*marks(o) = append(*marks(o), path)
			}
		}
		return len(pairs) == len(a.objects) && len(pairs) == len(other.objects), nil
	}
	return false, nil
}

// pair matches objects by name, and then those whose names differ by their kind and order.
func pair(objects, others []*object) map[*object]*object {
	pairs, others := map[*object]*object{}, slices.Clone(others)
	for _, matches := range []func(a, b *object) bool{
		func(a, b *object) bool { return build.RefOf(&a.Unstructured) == build.RefOf(&b.Unstructured) },
		func(a, b *object) bool { return a.GetKind() == b.GetKind() },
	} {
		for _, o := range objects {
			if pairs[o] != nil {
				continue
			}
			if i := slices.IndexFunc(others, func(other *object) bool { return o.isHook == other.isHook && matches(o, other) }); i >= 0 {
				pairs[o] = others[i]
				others = slices.Delete(others, i, i+1)
			}
		}
	}
	return pairs
}

// outermost drops the paths that lie within another.
func outermost(paths []field.Path) (kept []field.Path) {
	slices.SortStableFunc(paths, func(a, b field.Path) int { return len(a) - len(b) })
	for _, path := range paths {
		if !slices.ContainsFunc(kept, path.Within) {
			kept = append(kept, path)
		}
	}
	return kept
}
