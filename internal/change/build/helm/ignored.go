package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// IgnoredValues returns the paths of the values that after sets to no effect, and that the change is to blame for:
// it sets or alters them, or the chart of before read them. For a new release, before is nil. One that does not render has none.
func (b *Builder) IgnoredValues(ctx context.Context, before *Input, after Input) ([]field.Path, error) {
	result, err := b.Build(ctx, after)
	if err != nil || !result.Complete {
		return nil, err
	}
	var old request
	r, _ := newRequest(after, b.now)
	r.Task = findIgnored
	if before != nil {
		// Of a release that was broken, the values that can be had still tell what is new.
		old, _ = newRequest(*before, b.now)
		r.Probe.Earlier = &old.Values
		if before.Chart != nil && before.Chart.Digest != after.Chart.Digest {
			oldResult, err := b.Build(ctx, *before)
			if err != nil {
				return nil, err
			}
			r.Probe.NewChart, r.Probe.SameObjects = oldResult.Complete, differOnlyInVersion(oldResult, result)
		}
	}
	answer, err := b.ask(ctx, after, r)
	if err != nil {
		return nil, err
	}
	ignored := slices.Clone(answer.Ignored)
	if len(answer.Kept) > 0 {
		old.Task, old.Probe = findRead, probe{Later: &r.Values, Paths: answer.Kept}
		if answer, err = b.ask(ctx, *before, old); err != nil {
			return nil, err
		}
		ignored = append(ignored, answer.Read...)
	}
	slices.SortFunc(ignored, func(a, b field.Path) int { return cmp.Compare(a.String(), b.String()) })
	return ignored, nil
}

// differOnlyInVersion reports whether two results differ in no more than the text of images, labels and annotations.
func differOnlyInVersion(before, after *build.Result) bool {
	templated := func(result *build.Result) []*build.Object {
		return slices.DeleteFunc(slices.Clone(result.Objects), func(o *build.Object) bool { return o.FromCRDs })
	}
	return slices.EqualFunc(templated(before), templated(after), func(a, b *build.Object) bool {
		return !slices.ContainsFunc(field.Compare(a.Manifest.Object, b.Manifest.Object), func(d field.Difference) bool {
			inVersion := slices.ContainsFunc(d.Path, func(s field.Step) bool { return s.Key == "image" || s.Key == "labels" || s.Key == "annotations" })
			return d.From == nil || d.To == nil || !inVersion
		})
	})
}

// probe is what the search for ignored values needs of the other side.
type probe struct {
	// These are for findIgnored. Earlier is nil for a new release.
	Earlier               *valueSources
	NewChart, SameObjects bool
	// These are for findRead.
	Later *valueSources
	Paths []field.Path
}

// findIgnored returns the values without effect that the change sets, and those that it keeps under a new chart.
func (r *renderer) findIgnored() (set, kept []field.Path) {
	earlier := map[string]any{}
	if r.Probe.Earlier != nil {
		v, err := r.Probe.Earlier.merge()
		if err != nil {
			return nil, nil
		}
		earlier = v.set
	}
	isKept := func(path field.Path) bool {
		was, _ := path.Get(earlier)
		is, _ := path.Get(r.values.set)
		return reflect.DeepEqual(was, is)
	}
	isNew := func(path field.Path) bool {
		// Many repositories give every release the same global values.
		return !isKept(path) && path[0].Key != common.GlobalKey && !r.mayRestateDefault(path)
	}
	e := r.newExperiment(r.Release)
	var suspects []field.Path
	for path, value := range leaves(r.values.set) {
		_, wasSet := path.Get(earlier)
		// What cannot be traced takes a render of its own, and has lost no effect if the objects are the same.
		mayBeDropped := wasSet && r.Probe.NewChart && (!r.Probe.SameObjects || e.isTraceable(value) || r.isForeign(path))
		if (isNew(path) || mayBeDropped) && r.isSuspect(path, value) {
			suspects = append(suspects, path)
		}
	}
	suspects = e.idle(suspects)
	if r.chart.vocabulary().words.HasAny("IsInstall", "IsUpgrade") {
		other := r.Release
		other.IsInstall, other.IsUpgrade = other.IsUpgrade, other.IsInstall
		suspects = r.newExperiment(other).idle(suspects)
	}
	for _, path := range suspects {
		if isNew(path) && !r.holdsAnchors(path[0].Key) {
			set = append(set, path)
		} else if _, wasSet := path.Get(earlier); wasSet && r.Probe.NewChart {
			kept = append(kept, path)
		}
	}
	return set, kept
}

// mayRestateDefault reports whether a switch that the templates know may only say what they would assume, as values.yaml does not tell.
func (r *renderer) mayRestateDefault(path field.Path) bool {
	value, _ := path.Get(r.values.set)
	_, isBool := value.(bool)
	_, hasDefault := path.Get(r.chart.defaults())
	return isBool && !hasDefault && r.chart.vocabulary().words.Has(lastKey(path)) && !r.isForeign(path)
}

// findRead returns the paths that this chart reads, and would still read with the later values.
func (r *renderer) findRead() []field.Path {
	e := r.newExperiment(r.Release)
	if !e.renders() {
		return nil
	}
	read := without(r.Probe.Paths, e.idle(r.Probe.Paths))
	if later, err := r.Probe.Later.merge(); err == nil && !reflect.DeepEqual(later.set, r.values.set) {
		r.values = later
		read = without(read, r.newExperiment(r.Release).idle(read))
	}
	return read
}

func without(paths, others []field.Path) []field.Path {
	return slices.DeleteFunc(slices.Clone(paths), func(path field.Path) bool { return slices.ContainsFunc(others, path.Within) })
}

// isSuspect reports whether it would be a mistake for a value to have no effect, and whether an experiment can tell.
func (r *renderer) isSuspect(path field.Path, value any) bool {
	fallback, _ := path.Get(r.chart.defaults())
	if isBlank(value) || reflect.DeepEqual(value, fallback) || r.values.hasStandIn(path.String()) {
		return false
	}
	// The settings of a feature that the release itself turns off are kept for later.
	for i := range path {
		if gate := path[:i].Child("enabled"); !path.Within(gate) {
			if enabled, _ := gate.Get(r.values.set); enabled == false {
				return false
			}
		}
	}
	// No experiment is likely to hit upon the other side of a comparison.
	words := r.chart.vocabulary()
	if _, isBool := value.(bool); !isBool && words.compared.Has(lastKey(path)) && !r.isForeign(path) {
		return false
	}
	return !r.hasUnknownSwitches() || r.isForeign(path)
}

// hasUnknownSwitches reports whether something unknown may turn on a part of the chart.
func (r *renderer) hasUnknownSwitches() bool {
	return len(r.values.hidden) > 0 || slices.ContainsFunc(r.values.unknown, func(path field.Path) bool {
		fallback, _ := path.Get(r.chart.defaults())
		_, isBool := fallback.(bool)
		return isBool || strings.HasPrefix(lastKey(path), "enable") || r.chart.vocabulary().compared.Has(lastKey(path))
	})
}

// isForeign reports whether a path has a key that the chart knows nothing of, below a map that it does not take whole.
func (r *renderer) isForeign(path field.Path) bool {
	words := r.chart.vocabulary()
	for i, step := range path {
		if _, isDefault := path[:i+1].Get(r.chart.defaults()); !isDefault && !words.words.HasAll(wordsOf(step.Key)...) {
			return i == 0 || !words.whole.HasAny(wordsOf(path[i-1].Key)...)
		}
	}
	return false
}

// holdsAnchors reports whether a top-level key is there only for YAML's aliases to copy from. Those are resolved by now.
func (r *renderer) holdsAnchors(key string) bool {
	if _, isDefault := r.chart.defaults()[key]; isDefault {
		return false
	}
	if strings.HasPrefix(key, "x-") || strings.IndexAny(key, "_.") == 0 || mentions(key, "anchor") {
		return true
	}
	others := maps.Clone(r.values.set)
	delete(others, key)
	// A short value is the same by chance, unless its key is too.
	identify := func(path field.Path, value any) string {
		if _, isBool := value.(bool); isBool || len(fmt.Sprint(value)) < 3 {
			return fmt.Sprint(lastKey(path), "=", value)
		}
		return fmt.Sprint(value)
	}
	elsewhere := map[string]bool{}
	for path, value := range scalars(others) {
		elsewhere[identify(path, value)] = true
	}
	// A merge key may override a part of what it copies.
	copied, all := 0, 0
	for path, value := range scalars(r.values.set[key]) {
		if _, isBool := value.(bool); !isBool {
			if all++; elsewhere[identify(path, value)] {
				copied++
			}
		}
	}
	return copied > 0 && 2*copied >= all
}
