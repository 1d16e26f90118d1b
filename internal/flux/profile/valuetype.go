package profile

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ValueType is the type of a flag as pflag names it, such as duration or uint8.
type ValueType string

// Bool is the one type whose flag does not take the next word as its value.
const Bool ValueType = "bool"

// valueSyntax has the types whose values can be checked, parsed as pflag parses them.
var valueSyntax = map[ValueType]struct {
	expected string
	accepts  func(string) bool
}{
	Bool:       {"true or false", func(s string) bool { return parses(strconv.ParseBool(s)) }},
	"duration": {"a duration with a unit, such as 30s", func(s string) bool { return parses(time.ParseDuration(s)) }},
	"float32":  {"a number", func(s string) bool { return parses(strconv.ParseFloat(s, 32)) }},
	"int":      {"a whole number", func(s string) bool { return parses(strconv.ParseInt(s, 0, 64)) }},
	"int64":    {"a whole number", func(s string) bool { return parses(strconv.ParseInt(s, 0, 64)) }},
	"uint8":    {"a whole number from 0 to 255", func(s string) bool { return parses(strconv.ParseUint(s, 0, 8)) }},
}

func parses[T any](_ T, err error) bool { return err == nil }

// IsChecked reports whether CheckValue knows the type.
func (t ValueType) IsChecked() bool {
	_, known := valueSyntax[t]
	return known
}

var flagTypes = sync.OnceValue(func() map[string]ValueType {
	types := map[string]ValueType{}
	for _, row := range argumentRows() {
		if t := ValueType(row[1]); t.IsChecked() {
			types[row[2]] = t
		}
	}
	return types
})

// FlagType returns a flag's type if some version of a Flux controller takes it as
// a duration, a number or a boolean. The value of such a flag is no secret.
func FlagType(flag string) (ValueType, bool) {
	t, found := flagTypes()[flag]
	return t, found
}

// CheckValue returns an error if the controller would exit on a flag's value. It
// lets pass what it cannot know: an empty value, which stands for one that was
// not kept, and one with a variable that has yet to be expanded.
func (a Arguments) CheckValue(flag, value string) error {
	syntax, checked := valueSyntax[a.Types[flag]]
	if !checked || value == "" || strings.Contains(value, "$") || syntax.accepts(value) {
		return nil
	}
	return fmt.Errorf("--%s takes %s", flag, syntax.expected)
}
