package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxTypos  = 2
	minPrefix = 3
)

// Suggest returns the end of an error message, "; did you mean CHOICE?", or
// nothing if no choice is close to word.
func Suggest(word string, choices []string) string {
	word = strings.ToLower(word)
	suggestion, fewest := "", maxTypos+1
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		typos := levenshtein.ComputeDistance(word, lower)
		if len(word) >= minPrefix && strings.HasPrefix(lower, word) {
			typos = min(typos, maxTypos)
		}
		if typos < fewest {
			suggestion, fewest = "; did you mean "+choice+"?", typos
		}
	}
	return suggestion
}
