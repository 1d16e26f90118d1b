package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// experiment finds the values that make no difference, by rendering with others in their place. It compares the
// text of every template, so that notes and hooks count, and parses none.
type experiment struct {
	*renderer
	options common.ReleaseOptions
	set     map[string]any
	keys    sets.Set[string]
	// control is the render of the values as they are.
	control func() *attempt
}

func (r *renderer) newExperiment(options common.ReleaseOptions) *experiment {
	e := &experiment{renderer: r, options: options, set: r.guessValues(guess{}), keys: sets.New[string]()}
	for path := range leaves(e.set) {
		for _, step := range path {
			e.keys.Insert(step.Key)
		}
	}
	e.control = sync.OnceValue(func() *attempt {
		a := r.newAttempt(guess{})
		_ = a.template(e.set, options, false) // Only a schema makes an error.
		return a
	})
	return e
}

func (e *experiment) renders() bool { return e.control().stage >= parsing }

// run renders with each of some values replaced, or removed where the replacement is nil.
func (e *experiment) run(paths []field.Path, replace func(i int, value any) any) *attempt {
	set := cloneValues(e.set)
	for i, path := range paths {
		value, _ := path.Get(set)
		path.Set(set, replace(i, value))
	}
	// A lookup that only the changed values make is not worth asking, and counts as a difference.
	trial := *e.renderer
	trial.questions = nil
	a := trial.newAttempt(guess{})
	_ = a.template(set, e.options, false)
	return a
}

func (e *experiment) differs(a *attempt) bool {
	control := e.control()
	return !e.renders() || !maps.Equal(a.files, control.files) || !slices.Equal(a.problems, control.problems) || len(a.questions) > 0 || a.checks != control.checks ||
		!slices.Equal(a.subcharts, control.subcharts) || !slices.Equal(a.unknownLookups, control.unknownLookups)
}

// idle returns the paths that have no effect, or none if the chart does not render.
// Releases of a chart often differ only in names and sizes, and then the first answers for the others.
func (e *experiment) idle(paths []field.Path) []field.Path {
	var switches []any
	for path, value := range scalars(e.set) {
		if _, isBool := value.(bool); !isBool && !isBlank(value) && value != 0.0 && !e.chart.vocabulary().compared.Has(lastKey(path)) {
			value = "any"
		}
		switches = append(switches, path, value)
	}
	shape := build.KeyOf(paths, switches, e.options.IsUpgrade, e.KubeVersion, e.APIVersions, e.Lookups)
	if e.chart.allRead.Has(shape) {
		return nil
	}
	idle := e.search(paths)
	if len(idle) == 0 && len(e.questions) == 0 {
		e.chart.allRead.Insert(shape)
	}
	return idle
}

// search counts on most values having an effect. One render clears all those that reach the text.
func (e *experiment) search(paths []field.Path) (idle []field.Path) {
	var traceable, rest, foreign []field.Path
	for _, path := range paths {
		if value, _ := path.Get(e.set); e.isTraceable(value) {
			traceable = append(traceable, path)
		} else {
			rest = append(rest, path)
		}
	}
	for _, path := range append(e.untraced(traceable), rest...) {
		if e.isForeign(path) {
			foreign = append(foreign, path)
		} else {
			idle = append(idle, e.bisect([]field.Path{path})...)
		}
	}
	return append(idle, e.bisect(foreign)...)
}

func (e *experiment) isTraceable(value any) bool {
	for _, scalar := range scalars(value) {
		if e.marked(scalar, 0) != scalar {
			return true
		}
	}
	return false
}

// mark returns a number that no chart is likely to have. Helm would print a larger one with an exponent.
func mark(i int) int { return 730_000 + i }

func (e *experiment) marked(scalar any, i int) any {
	switch scalar := scalar.(type) {
	case string:
		// The name of a key is likely a reference to it, which a mark would break.
		if !e.keys.Has(scalar) {
			return fmt.Sprint(scalar, "-", mark(i))
		}
	case float64, int64:
		return float64(mark(i))
	}
	return scalar
}

// untraced puts a mark of its own in each value, and returns those whose marks do not come out.
func (e *experiment) untraced(paths []field.Path) (left []field.Path) {
	if len(paths) == 0 {
		return nil
	}
	a := e.run(paths, func(i int, value any) any {
		return replaceScalars(value, func(scalar any) any { return e.marked(scalar, i) })
	})
	if a.stage < parsing && !e.renders() {
		return nil
	}
	if a.stage < parsing && len(paths) > 1 {
		return append(e.untraced(paths[:len(paths)/2]), e.untraced(paths[len(paths)/2:])...)
	}
	text := strings.Join(slices.Collect(maps.Values(a.files)), "\n")
	for i, path := range paths {
		if a.stage >= parsing && !strings.Contains(text, fmt.Sprint(mark(i))) {
			left = append(left, path)
		}
	}
	return left
}

// bisect returns the paths that can be removed and altered with no effect. It takes two renders if all can.
func (e *experiment) bisect(paths []field.Path) []field.Path {
	removed := func(int, any) any { return nil }
	changed := func(_ int, value any) any {
		return replaceScalars(value, func(scalar any) any { return alter(scalar, "x") })
	}
	if len(paths) == 0 || !e.differs(e.run(paths, removed)) && !e.differs(e.run(paths, changed)) {
		return paths
	}
	if len(paths) == 1 {
		return nil
	}
	return slices.Concat(e.bisect(paths[:len(paths)/2]), e.bisect(paths[len(paths)/2:]))
}

// replaceScalars replaces a scalar, or those within a list, in place.
func replaceScalars(value any, replace func(any) any) any {
	for path, scalar := range scalars(value) {
		if len(path) == 0 {
			return replace(scalar)
		}
		path.Set(value, replace(scalar))
	}
	return value
}
