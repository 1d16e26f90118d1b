package text

import (
	"regexp"
	"strings"
	"sync"
)

// Masked stands for a value that is not shown.
const Masked = mask

// encodedWord includes the colon before it, which marks a tag or a digest.
var encodedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:?[\w+/-]{16,}=*`) })

// IsTellingName reports whether a setting with this name, in capitals and with underscores, is taken to hold a credential.
func IsTellingName(name string) bool {
	assignment := "A_" + name + "=a"
	return Clean(assignment) != assignment
}

// MaskEncoded is MaskRandom for a setting, in which a colon marks the tag of an image.
func MaskEncoded(s string) string {
	return encodedWord().ReplaceAllStringFunc(s, func(word string) string {
		if strings.HasPrefix(word, ":") && strings.ToLower(word) == word {
			return word
		}
		return MaskRandom(word)
	})
}
