package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// renderer serves one request. A release with nothing unknown or random in it takes one attempt.
type renderer struct {
	request
	chart  *loadedChart
	values *values
	// questions are the lookups that have no answer yet.
	questions []question
	// renderedKeys are those of the Secrets that the chart makes, which are the ones that it is likely to look up.
	renderedKeys []string
}

func (r *renderer) serve() (answer reply, err error) {
	if r.chart.err != nil {
		return reply{}, renderFailed("the chart is not valid: " + r.chart.err.Error())
	}
	if r.values, err = r.Values.merge(); err != nil {
		return reply{}, err
	}
	switch r.Task {
	case listCRDs:
		answer.CRDFiles = r.chart.listCRDs()
	case findIgnored:
		answer.Ignored, answer.Kept = r.findIgnored()
	case findRead:
		answer.Read = r.findRead()
	case renderRelease:
		answer, err = r.render()
	}
	if len(r.questions) > 0 {
		return reply{Questions: r.questions}, nil
	}
	return answer, err
}

func (r *renderer) render() (reply, error) {
	if err := chartutil.ValidateReleaseName(r.Release.Name); err != nil && !r.values.hasStandIn(r.Release.Name) {
		return reply{}, renderFailed(fmt.Sprintf("%q is no valid name for a release", r.Release.Name))
	}
	a, err := r.settle()
	if err != nil || len(r.questions) > 0 {
		return reply{}, err
	}
	answer := reply{Complete: a.stage == done}
	if answer.Complete {
		if err := a.mark(); err != nil {
			return reply{}, err
		}
		for _, o := range a.objects {
			encoded, err := json.Marshal(o.Object)
			if err != nil {
				return reply{}, err
			}
			answer.Objects = append(answer.Objects, encodedObject{encoded, o.isHook, o.unknown, o.random})
		}
		if err := r.checkSize(answer.Objects); err != nil {
			fault := renderFailed(err.Error())
			fault.File = r.File
			answer.Faults = append(answer.Faults, fault)
		}
		answer.CRDs = a.crds
	}
	if len(r.values.hidden) > 0 {
		a.gaps = append(a.gaps, fmt.Sprintf("the values in %s are unknown, so the chart's objects may be other than rendered", strings.Join(r.values.hidden, " and ")))
	}
	if a.schemaUnsure {
		a.gaps = append(a.gaps, "whether the chart's schema takes its values depends on "+a.unknownNames())
	}
	slices.Sort(a.gaps)
	answer.Gaps = slices.Compact(a.gaps)
	return answer, nil
}

// noteKeys remembers the keys of the Secrets that an attempt rendered.
func (r *renderer) noteKeys(a *attempt) {
	for _, o := range a.objects {
		for _, name := range []string{"data", "stringData"} {
			if data, _ := o.Object[name].(map[string]any); o.GetKind() == "Secret" {
				r.renderedKeys = slices.AppendSeq(r.renderedKeys, maps.Keys(data))
			}
		}
	}
}

// unknownNames says what an attempt had to guess.
func (a *attempt) unknownNames() string {
	names := slices.Clone(a.values.hidden)
	for _, path := range a.values.unknown {
		value, _ := path.Get(a.values.set)
		found := a.values.namesIn(fmt.Sprint(value))
		if len(found) == 0 {
			found = []string{"the value " + path.String()}
		}
		names = append(names, found...)
	}
	for _, q := range a.unknownLookups {
		names = append(names, "the lookup of "+q.String())
	}
	if a.PostRender.Unknown {
		names = append(names, "the variables in postRenderers")
	}
	slices.Sort(names)
	return listFew(slices.Compact(names), ", ")
}

func listFew(items []string, separator string) string {
	const few = 4
	if len(items) <= few {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:few], separator), separator, len(items)-few)
}

func renderFailed(message string) build.Fault {
	return build.Fault{Reason: build.RenderFailed, Message: oneLine(message)}
}

func oneLine(message string) string {
	const longest = 500
	return text.Shorten(strings.Join(strings.Fields(message), " "), longest)
}
