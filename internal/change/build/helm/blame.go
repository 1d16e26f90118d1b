package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// settle returns the attempt that stands for the release, or the fault that it has whatever the unknown may be.
func (r *renderer) settle() (*attempt, error) {
	const maxFills = 20
	a, err := r.try(guess{})
	for i := 0; err == nil && i < maxFills && r.fillHidden(a); i++ {
		a, err = r.try(guess{})
	}
	r.noteKeys(a)
	if err != nil || len(a.problems) == 0 || len(r.questions) > 0 {
		return a, err
	}

	all := []*attempt{a}
	for _, g := range a.alternatives() {
		other, err := r.try(g)
		if err != nil {
			return nil, err
		}
		if all = append(all, other); other.stage > a.stage || other.stage == a.stage && len(other.problems) < len(a.problems) {
			a = other
		}
		if len(a.problems) == 0 {
			break
		}
	}
	// A problem rests on a guess if an attempt that got as far is free of it. It takes two to agree, where there are two.
	witnesses := slices.DeleteFunc(slices.Clone(all), func(other *attempt) bool { return other.stage < a.stage })
	if len(witnesses) == 1 {
		witnesses = all
	}
	var plain []problem
	for i, p := range a.problems {
		agreed := !slices.ContainsFunc(witnesses, func(witness *attempt) bool { return !slices.Contains(witness.problems, p) })
		// An error after a refusal may be the very thing that the refusal guards against.
		follows := i > 0 && a.problems[i-1].cause == refusal && (p.cause == templateError || p.cause == badManifest)
		if p.cause == badChart || agreed && !follows && !a.mayRestOnUnknown(p) {
			plain = append(plain, p)
		}
	}
	if len(plain) > 0 {
		return nil, renderFailed(explain(plain))
	}
	dropped := a.problems
	if len(dropped) == 0 {
		dropped = all[0].problems
	}
	a.gaps = append(a.gaps, oneLine(fmt.Sprintf("whether the chart renders depends on %s: with a stand-in, %s", a.unknownNames(), explain(dropped))))
	return a, nil
}

// explain words the first problem, which is where Helm stops.
func explain(problems []problem) string {
	switch first := problems[0]; first.cause {
	case schemaViolation:
		var all []string
		for _, p := range problems {
			if p.cause == schemaViolation {
				all = append(all, p.message)
			}
		}
		return "the chart's schema refuses its values: " + listFew(all, "; ")
	case refusal, valueRequired:
		return "the chart refuses its values: " + first.message
	case templateError:
		return "a template fails: " + innermost(first.message)
	case patchMisfit, badPatch:
		return "a post-renderer fails: " + first.message
	default:
		return first.message
	}
}

// innermost returns the last frame of one of Helm's traces, which has three lines for each.
func innermost(trace string) string {
	lines := strings.Split(trace, "\n")
	return strings.Join(lines[max(0, len(lines)-3):], "\n")
}

// mayRestOnUnknown judges a problem that every guess has. No guess can hit upon a valid licence key, or
// upon the values in a hidden file, so this goes by what the problem is about.
func (a *attempt) mayRestOnUnknown(p problem) bool {
	hidden := len(a.values.hidden) > 0
	switch p.cause {
	case valueRequired:
		return hidden || a.isBesideLookup(p)
	case refusal:
		if mentions(p.message, "remov", "deprecat", "renam", "no longer", "replaced", "moved") && a.namesSetValue(p) {
			return false
		}
		if hidden && (!a.namesSetValue(p) || speaksOfLack(p.message)) {
			return true
		}
		return a.isBesideLookup(p) || slices.ContainsFunc(a.values.unknown, func(path field.Path) bool { return hasWord(p.message, lastKey(path)) })
	case templateError:
		return hidden && (isAboutNothing(p) || a.comesFromDefaults(p))
	case badManifest:
		return hidden && a.comesFromDefaults(p)
	case patchMisfit:
		return hidden || a.PostRender.Unknown
	case badPatch:
		return a.PostRender.Unknown
	}
	return false
}

func speaksOfLack(message string) bool {
	return mentions(message, "requir", "missing", "need", "provid", "suppl", "specif", "defin", "empty", "blank", "without", "either", "least", "unless", "enabl", "configur", "mandatory") ||
		hasWord(message, "set") || hasWord(message, "no") || hasWord(message, "give")
}

// isAboutNothing reports whether a template failed on a value that is not there.
func isAboutNothing(p problem) bool {
	return p.cause == templateError && mentions(innermost(p.message), "nil", "invalid value", "zero value", "got interface {}", "for comparison")
}

func (a *attempt) namesSetValue(p problem) bool {
	for path, value := range scalars(a.values.set) {
		text, _ := value.(string)
		if hasWord(p.message, text) || slices.ContainsFunc(path, func(step field.Step) bool { return hasWord(p.message, step.Key) }) {
			return true
		}
	}
	return false
}

// isBesideLookup reports whether a refusal is written in a template that looks up an object of which we cannot imagine the fields.
func (a *attempt) isBesideLookup(p problem) bool {
	start := p.message[:min(len(p.message), 12)] // The rest may be filled in by printf.
	return slices.ContainsFunc(a.unknownLookups, func(q question) bool { return !q.isSecret() }) &&
		slices.ContainsFunc(a.chart.vocabulary().besideLookup, func(template string) bool { return strings.Contains(template, start) })
}

// comesFromDefaults reports whether the chart has a problem without the release's values, too. It then waits for some that are not in sight.
func (a *attempt) comesFromDefaults(p problem) bool {
	bare := *a.renderer
	bare.SkipSchema, bare.values = true, &values{set: map[string]any{}, standIns: map[string]string{}, hidden: a.values.hidden}
	other, _ := bare.try(guess{}) // Only a schema makes an error.
	return slices.ContainsFunc(other.problems, func(q problem) bool { return q.cause == p.cause })
}

// fillHidden gives stand-ins for the values that a template failed for the lack of, if a hidden source may set them.
func (r *renderer) fillHidden(a *attempt) (filled bool) {
	if len(r.values.hidden) == 0 || !slices.ContainsFunc(a.problems, isAboutNothing) {
		return false
	}
	for _, match := range regexp.MustCompile(`\.Values\.([\w.]+)`).FindAllStringSubmatch(r.failedLine(a.problems[len(a.problems)-1]), -1) {
		keys := strings.Split(match[1], ".")
		path := field.NewPath(keys...)
		given, _ := path.Get(r.values.set)
		fallback, _ := path.Get(r.chart.defaults())
		if given == nil && fallback == nil && unstructured.SetNestedField(r.values.set, r.values.newStandIn("the value "+match[1]), keys...) == nil {
			r.values.unknown, filled = append(r.values.unknown, path), true
		}
	}
	return filled
}

// failedLine returns the line at which one of the chart's own templates failed.
func (r *renderer) failedLine(p problem) string {
	name, rest, _ := strings.Cut(innermost(p.message), ":")
	number, _, _ := strings.Cut(rest, ":")
	line, _ := strconv.Atoi(number)
	for _, file := range r.chart.root.Templates {
		if lines := strings.Split(string(file.Data), "\n"); r.chart.root.Name()+"/"+file.Name == name && 0 < line && line <= len(lines) {
			return lines[line-1]
		}
	}
	return ""
}

func mentions(message string, parts ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
}

func hasWord(message, word string) bool {
	spaced := func(text string) string { return " " + strings.ToLower(strings.Join(wordsOf(text), " ")) + " " }
	return len(wordsOf(word)) > 0 && strings.Contains(spaced(message), spaced(word))
}
