package helm

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/Masterminds/semver/v3"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// sdk is how the Helm in a helm-controller differs from the one that is linked here.
type sdk struct {
	// Version is as templates see it.
	Version string
	// TrimsDocuments is set if it takes the blanks off each document, and ends it with one line break.
	TrimsDocuments bool
	// TrimsSeparators is set if it takes the blanks before a separator, and so the last line break of a block of text.
	TrimsSeparators bool
	// KeepsNulls is set if a default of null stays among the values.
	KeepsNulls bool
	// LaxSchemas is set if it takes schemas that are not valid by their draft.
	LaxSchemas bool
}

func (in Input) sdk() sdk {
	return sdk{
		Version:         in.helmVersion(),
		TrimsDocuments:  !in.since(5, 0),
		TrimsSeparators: in.since(5, 5) && !in.since(6, 3),
		KeepsNulls:      !in.since(5, 5),
		LaxSchemas:      !in.since(4, 0),
	}
}

// since reports whether helm-controller is at least of a version 1.minor.patch.
func (in Input) since(minor, patch uint64) bool {
	return in.Version == nil || !in.Version.LessThan(semver.New(1, minor, patch, "0", ""))
}

func (in Input) helmVersion() string {
	switch {
	case in.since(5, 5):
		return "v4.2"
	case in.since(5, 0):
		return "v4.1"
	case in.since(4, 0):
		return "v3.19"
	case in.since(2, 0):
		return "v3.17"
	case in.since(1, 0):
		return "v3.16"
	}
	return "v3.14"
}

func (in Input) postRenderStrategy() helmv2.PostRenderStrategy {
	switch chosen := in.Release.Spec.PostRenderStrategy; {
	case in.since(6, 0) && chosen != "":
		return chosen
	case in.since(6, 0) && !in.FeatureGates["UseHelm3Defaults"], in.since(5, 0) && !in.since(5, 4):
		return helmv2.PostRenderStrategyCombined
	}
	return helmv2.PostRenderStrategyNoHooks
}

// split cuts a file at every line that starts with three dashes, whatever follows them. Helm's
// SplitManifests does the same with a regular expression, which takes longer than the parsing.
func (s sdk) split(file string) (texts []string) {
	parts := strings.Split("\n"+strings.TrimLeftFunc(file, unicode.IsSpace), "\n---")
	for i, text := range parts {
		switch {
		case s.TrimsDocuments:
			text = strings.TrimSpace(text) + "\n"
		case i == len(parts)-1:
		case s.TrimsSeparators:
			text = strings.TrimSpace(text)
		default:
			text += "\n"
		}
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// restoreNulls puts back the null defaults of a chart, where the release has not set anything.
func restoreNulls(c *chartv2.Chart, at field.Path, set, coalesced map[string]any) {
	defaults := maps.Clone(c.Values)
	for _, child := range c.Dependencies() {
		delete(defaults, child.Name())
		restoreNulls(child, at.Child(child.Name()), set, coalesced)
	}
	for path, value := range leaves(defaults) {
		if value != nil {
			continue
		}
		path = slices.Concat(at, path)
		_, isSet := path.Get(set)
		_, isThere := path.Get(coalesced)
		parent, _ := path[:len(path)-1].Get(coalesced)
		if parent, ok := parent.(map[string]any); ok && !isSet && !isThere {
			parent[lastKey(path)] = nil
		}
	}
}
