package helm

import (
	"regexp"
	"strings"
	"unicode"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/sets"
)

// vocabulary is what the text of a chart's templates tells without running them.
type vocabulary struct {
	words sets.Set[string]
	// whole are words that end a chain of fields, so that all below them may be used.
	whole sets.Set[string]
	// compared are words on a line that compares something.
	compared sets.Set[string]
	// dataKeys are what templates may ask a Secret or a ConfigMap for.
	dataKeys []string
	// besideLookup are the templates that call lookup.
	besideLookup []string
}

func readVocabulary(root *chartv2.Chart) *vocabulary {
	comparisons := sets.New("eq", "ne", "lt", "le", "gt", "ge", "has", "mustHas", "contains", "hasPrefix", "hasSuffix", "regexMatch", "mustRegexMatch", "semverCompare")
	dataKey := regexp.MustCompile(`data\)?\.(\w+)|(?i:data|key)"?\)? +"([\w.-]+)"`)
	v := &vocabulary{words: sets.New[string](), whole: sets.New[string](), compared: sets.New[string]()}
	for _, c := range family(root) {
		for _, dependency := range c.Metadata.Dependencies {
			named := append(wordsOf(dependency.Condition), dependency.Alias, dependency.Name, "tags")
			v.words.Insert(named...).Insert(dependency.Tags...)
		}
		for _, file := range c.Templates {
			text := string(file.Data)
			for line := range strings.Lines(text) {
				words := wordsOf(line)
				if v.words.Insert(words...); comparisons.HasAny(words...) {
					v.compared.Insert(words...)
				}
				for _, word := range words {
					if strings.Count(line, word) > strings.Count(line, word+".") {
						v.whole.Insert(word)
					}
				}
			}
			if strings.Contains(text, "lookup") {
				v.besideLookup = append(v.besideLookup, text)
			}
			if strings.Contains(text, "lookup") || strings.Contains(text, "kind: Secret") {
				for _, match := range dataKey.FindAllStringSubmatch(text, -1) {
					v.dataKeys = append(v.dataKeys, match[1]+match[2])
				}
			}
		}
	}
	return v
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
