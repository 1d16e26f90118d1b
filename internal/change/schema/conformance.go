// Package schema says what an API server would make of a manifest, with no API server: by the Go type of
// a built-in kind, and by the CRD of any other. It knows nothing of admission.
package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	validationfield "k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/field"
)

// Conformance is how a manifest stands against the schema of its kind. Paths are sorted, and written as field.Path does.
type Conformance struct {
	// Dropped are the fields that would be left out without a word, and Undeclared those that would be refused.
	Dropped, Undeclared []string
	// Nulls are the fields of a custom resource that are null and may not be. Server-side apply is refused for them, and any other write drops them.
	Nulls []string
	// Duplicates are in the lists of a built-in kind. Only server-side apply is refused for them.
	Duplicates []Violation
	// Invalid is what else would be refused.
	Invalid []Violation
	// Err is why the manifest could not be judged, which is no fault of its own.
	Err error
}

// Violation is a reason for which the API server would refuse an object. The path is empty for all of it.
type Violation struct{ Path, Message string }

func (v Violation) String() string { return strings.TrimPrefix(v.Path+": ", ": ") + v.Message }

func (c Conformance) sorted() Conformance {
	slices.Sort(c.Dropped)
	slices.Sort(c.Undeclared)
	slices.Sort(c.Nulls)
	slices.SortFunc(c.Invalid, func(a, b Violation) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Message, b.Message))
	})
	c.Dropped, c.Undeclared, c.Invalid = slices.Compact(c.Dropped), slices.Compact(c.Undeclared), slices.Compact(c.Invalid)
	return c
}

// refuse adds the errors of Kubernetes' validators about a field. They may quote a single value, but no object or list.
func (c *Conformance) refuse(at field.Path, errs ...*validationfield.Error) {
	for _, err := range errs {
		short := *err
		switch err.BadValue.(type) {
		case string, bool, int, int32, int64, float64:
		default:
			short.BadValue = validationfield.OmitValueType{}
		}
		short.Detail = strings.TrimPrefix(short.Detail, err.Field+" in body ")
		c.Invalid = append(c.Invalid, Violation{at.String(), short.ErrorBody()})
	}
}

// refuseIn is refuse for errors that name their field in a manifest.
func (c *Conformance) refuseIn(manifest map[string]any, errs validationfield.ErrorList) {
	for _, err := range errs {
		c.refuse(locate(manifest, err.Field), err)
	}
}

// locate reads a path of Kubernetes' validators. They write a key as .key or [key] whatever it holds, so only the manifest tells where one ends.
func locate(value any, written string) (at field.Path) {
	if written == "<nil>" {
		return nil
	}
	for rest := "." + written; rest != "" && rest != "."; {
		var key string
		key, rest = nextKey(value, rest)
		next := at.Child(key)
		if _, isList := value.([]any); isList {
			if index, err := strconv.Atoi(key); err == nil && index >= 0 {
				next = at.Index(index)
			}
		}
		value, _ = next[len(at):].Get(value)
		at = next
	}
	return at
}

// nextKey takes the longest key that a map has, or else the shortest.
func nextKey(value any, written string) (key, rest string) {
	fields, _ := value.(map[string]any)
	inBrackets, written := written[0] == '[', written[1:]
	key, found := written, false
	for end := range len(written) + 1 {
		isEnd := !inBrackets && (end == len(written) || written[end] == '.' || written[end] == '[') || inBrackets && strings.HasPrefix(written[end:], "]")
		if !isEnd {
			continue
		}
		if _, has := fields[written[:end]]; has || !found {
			key, rest, found = written[:end], strings.TrimPrefix(written[end:], "]"), true
		}
	}
	return key, rest
}
