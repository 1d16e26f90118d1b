package helm

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// probe is what the search for ignored values needs of the other side.
type probe struct {
	// Earlier and NewChart are for findIgnored. Earlier is nil for a new release.
	Earlier  *valueSources
	NewChart bool
	// Later and Paths are for findRead.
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
	var suspects []field.Path
	for path, value := range leaves(r.values.set) {
		if (r.Probe.NewChart || !isKept(path)) && r.isSuspect(path, value) {
			suspects = append(suspects, path)
		}
	}
	suspects = r.withoutEffect(suspects, r.Release)
	if r.chart.vocabulary().words.HasAny("IsInstall", "IsUpgrade") {
		other := r.Release
		other.IsInstall, other.IsUpgrade = other.IsUpgrade, other.IsInstall
		suspects = r.withoutEffect(suspects, other)
	}
	for _, path := range suspects {
		// Many repositories give every release the same global values.
		if !isKept(path) && path[0].Key != common.GlobalKey && !r.holdsAnchors(path[0].Key) {
			set = append(set, path)
		} else if _, wasSet := path.Get(earlier); wasSet && r.Probe.NewChart {
			kept = append(kept, path)
		}
	}
	return set, kept
}

// findRead returns the paths that this chart reads, and would still read with the later values.
func (r *renderer) findRead() []field.Path {
	read := r.withEffect(r.Probe.Paths)
	if later, err := r.Probe.Later.merge(); err == nil && !reflect.DeepEqual(later.set, r.values.set) {
		r.values = later
		idle := r.withoutEffect(read, r.Release)
		read = without(read, idle)
	}
	return read
}

func (r *renderer) withEffect(paths []field.Path) []field.Path {
	if e := r.newExperiment(r.Release); e != nil {
		return without(paths, e.idle(paths))
	}
	return nil
}

// withoutEffect returns none of the paths if the chart does not render.
func (r *renderer) withoutEffect(paths []field.Path, options common.ReleaseOptions) []field.Path {
	if len(paths) == 0 {
		return nil
	}
	if e := r.newExperiment(options); e != nil {
		return e.idle(paths)
	}
	return nil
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
