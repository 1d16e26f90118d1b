package text

import (
	"regexp"
	"strings"
)

// shortestRandom spares the hashes in the names of pods and ReplicaSets.
const shortestRandom = 16

var (
	// longToken has the characters of base64 in both its forms, after what marks a digest and before what marks an artifact.
	longToken    = regexp.MustCompile(`(sha\d+:)?[\w+/-]{16,}={0,2}(\.tar\.gz)?`)
	alphanumeric = regexp.MustCompile(`[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}|[A-Za-z\d]+`)
	innerCapital = regexp.MustCompile(`[A-Za-z\d][A-Z]`)
	namePart     = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
	// pronounceable has a vowel after at most three consonants, throughout.
	pronounceable = regexp.MustCompile(`(?i)^[^aeiouy]{0,3}(?:[aeiouy]+[^aeiouy]{0,4})+$`)
)

// MaskRandom masks the words of a log line that look generated. An app can print a key with no telling name.
func MaskRandom(line string) string {
	return longToken.ReplaceAllStringFunc(line, func(word string) string {
		if marks := longToken.FindStringSubmatch(word); marks[1] != "" || marks[2] != "" {
			return word
		}
		// A path has the separators of base64, but few capitals.
		if len(innerCapital.FindAllString(word, 3)) == 3 && strings.ToUpper(word) != word && isGenerated(word) {
			return mask
		}
		return alphanumeric.ReplaceAllStringFunc(word, func(part string) string {
			if strings.Contains(part, "-") || (len(part) >= shortestRandom && isGenerated(part)) {
				return mask
			}
			return part
		})
	})
}

// isGenerated reports whether over a third of a word is neither pronounceable nor a long number.
func isGenerated(word string) bool {
	hasDigit := strings.ContainsAny(word, "0123456789")
	if !hasDigit && strings.ToLower(word) == word {
		return false // Kubernetes runs the words of a resource's name together.
	}
	var all, readable int
	for _, part := range namePart.FindAllString(word, -1) {
		all += len(part)
		switch {
		case part[0] <= '9' && len(part) >= 6:
			readable += len(part)
		case hasDigit && strings.ToUpper(part) == part:
		case len(part) >= 3 && pronounceable.MatchString(part):
			readable += len(part)
		}
	}
	return 3*readable < 2*all
}
