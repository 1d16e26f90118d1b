package text

import (
	"regexp"
	"strings"
	"sync"
)

// Masked stands for a value that is not shown.
const Masked = mask

var (
	// encodedWord includes the colon before it, which marks a tag or a digest.
	encodedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:?[\w+/-]{16,}=*`) })
	lowerToken  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[a-z]*\d){3}[a-z\d]*$`) })
)

// IsTellingName reports whether a setting with this name, in capitals and with underscores, is taken to hold a credential.
func IsTellingName(name string) bool {
	assignment := "A_" + name + "=a"
	return Clean(assignment) != assignment
}

// MaskEncoded masks the words of a setting that look generated, as a credential with no known form does.
func MaskEncoded(s string) string {
	// Random letters change case about every third time, and the words of an identifier far less often.
	const lettersPerChange = 5
	return encodedWord().ReplaceAllStringFunc(s, func(match string) string {
		word := strings.TrimPrefix(match, ":")
		unlikeWords := strings.ContainsAny(word, "0123456789") || lettersPerChange*len(caseChange.FindAllString(word, -1)) >= len(word)
		if (looksRandom(word) && unlikeWords) || lowerToken().MatchString(match) {
			return strings.TrimSuffix(match, word) + mask
		}
		return match
	})
}
