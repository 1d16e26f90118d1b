package text

import (
	"regexp"
	"slices"
	"strings"
)

// An error that echoes a value may echo a Secret's, whatever its field is called.
// So these go by where in a message the value stands.
var echoMaskers = []masker{
	// The API server's field errors, and those of a schema.
	{[]string{" value: ", "must be of type"}, maskAfter(`(?:Invalid|Unsupported|Duplicate) value: |must be of type [\w-]+: `, isHarmless)},
	// A value of the wrong type, in server-side apply or as a key in YAML.
	{[]string{", got ", "map key"}, maskAfter(`\bexpected (?:string|boolean|list|map|any scalar), got |invalid map key: `, isType)},
	// The difference that follows the refusal to change a Pod or a claim.
	{[]string{"forbidden: "}, replace(`(?s)(Forbidden: .*?)(?:\bcore\.\w+\{|@@ -\d+,\d+ \+\d+,\d+ @@).*`, "${1}"+mask)},
	// An environment variable, in a message that has lost its start.
	{[]string{"value"}, replace(`(?i)(\bname\\*"?: ?\\*"[^"]*", ?\\*"?value\\*"?: ?)(?:`+enclosed+`)`, "${1}"+mask)},

	// Decoders of YAML and JSON.
	{[]string{"cannot unmarshal", "cannot decode"}, replace("(?s)(cannot (?:unmarshal|decode) !!\\w+ )`.*?(?:`( into | as a )|$)", "${1}"+mask+"${2}")},
	{[]string{"cannot unmarshal"}, replace(`(cannot unmarshal number )-?\d\S*`, "${1}"+mask)},
	{[]string{"unknown anchor"}, replace(`(unknown anchor )'[^']*'`, "${1}"+mask)},
	maskRest("error found in #", `error found in #\d+ byte of `),
	maskRest("is missing in '", `Object '\w+' is missing in `),
	maskRest("unsupported map key", `unsupported map key of type: \S+ `),
	maskRest("document separator", `invalid Yaml document separator: `),

	// Kustomize.
	{[]string{"literal sources"}, replace(`(?s)(literal sources )\[(?:.*\](: invalid literal source )|.*)`, "${1}"+mask+"${2}")},
	{[]string{"literal source"}, replace(`(?s)(invalid literal source )(?:.*(, expected key=value)|.*)`, "${1}"+mask+"${2}")},
	{[]string{"with config: `"}, replace("(?s)(with config: )`(?:.*`(: )|.*)", "${1}"+mask+"${2}")},
	maskRest("patch", `(?:unable to parse SM or JSON patch from|must specify a target for (?:JSON )?patch|illegally qualifies as both an SM and JSON patch:) `),
	maskRest("invalid utf8 bytes", `has invalid utf8 bytes : `),

	// Helm: a valuesFrom entry with a comma in it, and a value that a chart's schema refuses.
	{[]string{"has no value"}, replace(`(\bkey (?:map )?)\\?".*"( has no value)`, "${1}"+mask+"${2}")},
	{[]string{"at '/"}, replace(`(at '/[^']*': )'(?:[^'\\]|\\.)*'( does not match | is not valid )`, "${1}"+mask+"${2}")},
}

var (
	// dataPath ends with a field whose values are data, and never a name.
	dataPath = regexp.MustCompile(`(?:\.value|\b(?:data|stringData|binaryData)[.\[]\S*): $`)
	keyword  = regexp.MustCompile(`^(?:null|true|false|-?\d{1,5}(?:\.\d{1,3})?[A-Za-z]{0,2}|)$`)
	// plainName does not mix digits with capitals, as generated passwords do.
	plainName = regexp.MustCompile(`^(?:[a-z][a-z\d]{0,15}(?:[_./-][a-z\d]{1,16}){0,8}|[A-Za-z]{1,24}(?:[_./-][A-Za-z]{1,24}){0,8})$`)
	// version may follow a chart's name, as in a label.
	version  = regexp.MustCompile(`^(?:[a-z][a-z\d-]{0,52}-)?v?\d+\.\d+\.\d+(?:[+_-][a-z\d]{1,40}(?:[+_.-][a-z\d]{1,40}){0,4})?$`)
	selector = regexp.MustCompile(`^\{"matchLabels":\{([^{}]*)\}\}$`)
	typeName = regexp.MustCompile(`^(?:string|bool(?:ean)?|int(?:eger|32|64)?|float64|number|object|array|list|map|null|nil)$`)
)

// isHarmless reports whether a value is no more than a name, a version or a small number, or a selector of those.
func isHarmless(before, value string) bool {
	const longestPath = 320
	value = strings.Trim(value, `\"`)
	if dataPath.MatchString(before[max(len(before)-longestPath, 0):]) {
		return value == ""
	}
	if labels := selector.FindStringSubmatch(value); labels != nil {
		words := strings.FieldsFunc(labels[1], func(r rune) bool { return strings.ContainsRune(`":,`, r) })
		return !slices.ContainsFunc(words, func(word string) bool { return !isHarmless("", word) })
	}
	return keyword.MatchString(value) || version.MatchString(value) || (plainName.MatchString(value) && !looksRandom(value))
}

func isType(_, value string) bool { return typeName.MatchString(value) }

// maskAfter masks the value after each match of introduction, unless keep accepts it.
func maskAfter(introduction string, keep func(before, value string) bool) func(string) string {
	pattern := compileLater(introduction)
	return func(s string) string {
		var masked strings.Builder
		for {
			at := pattern().FindStringIndex(s)
			if at == nil {
				return masked.String() + s
			}
			start, end := at[1], at[1]+valueLength(s[at[1]:])
			if start == end || keep(s[:at[0]], s[start:end]) {
				masked.WriteString(s[:end])
			} else {
				masked.WriteString(s[:start] + mask)
			}
			s = s[end:]
		}
	}
}

// maskRest is for an error that ends with raw content, in which nothing marks the end.
func maskRest(hint, introduction string) masker {
	return masker{[]string{hint}, replace(`(?s)(`+introduction+`).+`, "${1}"+mask)}
}
