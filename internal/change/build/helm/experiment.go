package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// experiment finds the values that make no difference, by rendering with others in their place. It compares the
// text of every template, so that notes and hooks count, and parses none.
type experiment struct {
	*renderer
	options common.ReleaseOptions
	set     map[string]any
	control *attempt
}

// newExperiment returns nil if the chart does not render as it is.
func (r *renderer) newExperiment(options common.ReleaseOptions) *experiment {
	e := &experiment{renderer: r, options: options, set: r.guessValues(guess{})}
	e.control = r.newAttempt(guess{})
	_ = e.control.template(e.set, options, false) // Only a schema makes an error.
	if e.control.stage < parsing {
		return nil
	}
	return e
}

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
	return !maps.Equal(a.files, e.control.files) || !slices.Equal(a.problems, e.control.problems) || len(a.questions) > 0 || a.checks != e.control.checks ||
		!slices.Equal(a.subcharts, e.control.subcharts) || !slices.Equal(a.unknownLookups, e.control.unknownLookups)
}

// idle returns the paths that have no effect. Most do have one, and one render clears all those that reach the text.
func (e *experiment) idle(paths []field.Path) (idle []field.Path) {
	var traceable, rest, foreign []field.Path
	for _, path := range paths {
		if value, _ := path.Get(e.set); isTraceable(value) {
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

func isTraceable(value any) bool {
	for _, scalar := range scalars(value) {
		if _, isBool := scalar.(bool); !isBool {
			return true
		}
	}
	return false
}

// untraced puts a mark of its own in each value, and returns those whose marks do not come out.
func (e *experiment) untraced(paths []field.Path) (left []field.Path) {
	if len(paths) == 0 {
		return nil
	}
	// Helm prints a number of more digits with an exponent.
	mark := func(i int) int { return 730_000 + i }
	a := e.run(paths, func(i int, value any) any {
		return replaceScalars(value, func(scalar any) any {
			switch scalar := scalar.(type) {
			case string:
				return fmt.Sprint(scalar, "-", mark(i))
			case float64, int64:
				return float64(mark(i))
			}
			return scalar
		})
	})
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
