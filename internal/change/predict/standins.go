package predict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
)

// withStandIns returns an object as it is sent, with a likely value in each field that is not known.
// That is the live one where there is one. invented are the others.
func withStandIns(s *subject) (desired *unstructured.Unstructured, invented []field.Path, borrowed secrets) {
	manifest := s.Manifest
	if len(s.Unknown) > 0 {
		manifest = manifest.DeepCopy()
	}
	for _, path := range s.Unknown {
		var value any
		if s.live != nil {
			value, _ = path.Get(s.live.Object)
		}
		if value == nil {
			invented = append(invented, path)
			built, _ := path.Get(manifest.Object)
			if text, isText := built.(string); isText {
				built = state.Placeholder.ReplaceAllString(text, "unknown")
			}
			value = built
		} else {
			built, _ := path.Get(manifest.Object)
			borrowed.add(value, fmt.Sprint(built))
		}
		path.Set(manifest.Object, value)
	}
	return s.applier.AsApplied(s.Object, manifest), invented, borrowed
}

// secrets are the words of live values that came from a Secret, and that a refusal may echo. Going by words finds one however it is quoted or cut.
type secrets []string

var word = regexp.MustCompile(`[\pL\pN]+`)

// add leaves out the words that Git has in that place.
func (s *secrets) add(live any, inGit string) {
	for _, w := range word.FindAllString(fmt.Sprint(live), -1) {
		if !slices.Contains(word.FindAllString(inGit, -1), w) {
			*s = append(*s, w)
		}
	}
}

func (s secrets) hide(message string) string {
	return word.ReplaceAllStringFunc(message, func(w string) string {
		if slices.Contains(s, w) {
			return "***"
		}
		return w
	})
}

// restsOn reports whether a refusal of a field may be a stand-in's doing: it is of an unknown field, or of one that holds an invented value.
func restsOn(path string, unknown, invented []field.Path) bool {
	within := func(inner, outer string) bool {
		return outer == "" || strings.HasPrefix(dotted(inner)+".", dotted(outer)+".")
	}
	return slices.ContainsFunc(unknown, func(p field.Path) bool { return within(path, p.String()) }) ||
		slices.ContainsFunc(invented, func(p field.Path) bool { return within(p.String(), path) })
}

// dotted writes the indexes and keys of a path alike, as the API server's messages differ in that.
var dotted = strings.NewReplacer("[", ".", "]", "").Replace
