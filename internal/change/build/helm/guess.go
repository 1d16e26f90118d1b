package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// form is what is put where a value is unknown.
type form int

const (
	// asGiven keeps a stand-in, unless the chart's default shows that it is a number or a boolean.
	asGiven form = iota
	// altered differs from asGiven everywhere.
	altered
	// asWord is for a place where ${NAME} is not valid.
	asWord
	// asNumber and asNextNumber are for a number of which the chart has no default.
	asNumber
	asNextNumber
)

// guess is one way that all that is unknown or random might be.
type guess struct {
	form form
	// found is 0 if unknown lookups find nothing. Otherwise it numbers what they find.
	found int
	throw int
}

// alternatives returns the other guesses that could make a difference to an attempt.
func (a *attempt) alternatives() (all []guess) {
	forms, founds := []form{asGiven}, []int{0}
	if len(a.values.unknown) > 0 {
		forms = []form{asGiven, altered, asWord, asNumber, asNextNumber}
	}
	if len(a.unknownLookups) > 0 {
		founds = []int{0, 1, 2}
	}
	for _, found := range founds {
		for _, form := range forms {
			all = append(all, guess{form: form, found: found})
		}
	}
	return slices.DeleteFunc(all, func(g guess) bool { return g == a.guess })
}

// text returns what takes the place of a stand-in within a string.
func (g guess) text(standIn string) string {
	switch g.form {
	case asGiven:
		return standIn
	case asWord:
		return newStandIn(standIn)
	}
	// Digits make a difference even after a template has called int on them.
	sum := build.KeyOf(standIn)
	return fmt.Sprint(1024 + int(sum[0])<<4 + int(sum[1]) + int(g.form))
}

// guessValues returns the release's values, with a guess in the place of each that is unknown.
func (r *renderer) guessValues(g guess) map[string]any {
	if len(r.values.unknown) == 0 {
		return r.values.set
	}
	set := cloneValues(r.values.set)
	for _, path := range r.values.unknown {
		value, _ := path.Get(set)
		fallback, _ := path.Get(r.chart.defaults())
		path.Set(set, r.guessValue(g, value, fallback))
	}
	return set
}

func (r *renderer) guessValue(g guess, value, fallback any) any {
	text, _ := value.(string)
	if _, whole := r.values.standIns[text]; whole {
		switch fallback.(type) {
		case bool, float64:
			value = fallback
		case []any, map[string]any:
			if g.form != altered {
				return fallback
			}
		case string:
			if g.form == altered && fallback != "" {
				return fallback
			}
		}
		if g.form >= asNumber && value == text {
			return float64(1 + g.form - asNumber)
		}
	}
	if text, _ := value.(string); r.values.hasStandIn(text) {
		for standIn := range r.values.standIns {
			text = strings.ReplaceAll(text, standIn, g.text(standIn))
		}
		return text
	}
	if g.form == altered {
		return alter(value, "x")
	}
	return value
}

// alter returns another value of the same type as a scalar.
func alter(value any, suffix string) any {
	switch value := value.(type) {
	case bool:
		return !value
	case float64:
		return value + 1
	case int64:
		return value + 1
	case string:
		return value + suffix
	}
	return cmp.Or[any](value, suffix)
}
