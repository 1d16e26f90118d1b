// Package text makes untrusted strings safe to print, store and paste.
package text

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxLength is the most bytes that Clean keeps of one string.
	MaxLength = 2048
	// maxScanned bounds the work spent on a huge string.
	maxScanned = 8 * MaxLength
	// maxPasses bounds Clean's search for a text that it leaves alone.
	maxPasses = 8
	// gap stands for what Shorten cut out.
	gap = " … "
)

var (
	escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))`)
	shellSafe      = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// Clean returns s as one line of printable text, no longer than MaxLength, with
// credentials and the values that errors echo masked. Cleaning the result changes nothing.
func Clean(s string) string {
	if len(s) > maxScanned {
		// The reason for a refusal comes after the value, however long that is.
		s = applyMaskers(echoMaskers, s)
	}
	if len(s) > maxScanned {
		// Half a credential would escape the patterns, so the cut word goes whole.
		s = s[:strings.LastIndexByte(s[:maxScanned], ' ')+1] + "…"
	}
	if strings.IndexByte(s, '\x1b') >= 0 {
		s = escapeSequence.ReplaceAllString(s, "")
	}
	s = strings.Map(printable, s)
	// A mask or a cut can bring together the parts of another match.
	for range maxPasses {
		cleaned := Shorten(maskSecrets(s), MaxLength)
		if cleaned == s {
			return s
		}
		s = cleaned
	}
	return mask
}

func printable(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsPrint(r):
		return r
	default:
		return -1
	}
}

// Shorten cuts the middle out of s if it is longer than limit bytes. Go errors
// start with what was tried and end with why it failed, so both ends matter.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	half := max(limit-len(gap), 0) / 2
	return strings.ToValidUTF8(s[:half], "") + gap + strings.ToValidUTF8(s[len(s)-half:], "")
}

// ShellQuote returns word as one argument of a POSIX shell command.
func ShellQuote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Enumerate names a few items, and counts the rest.
func Enumerate(all []string) string {
	const named = 4
	if len(all) > named {
		return strings.Join(all[:named-1], ", ") + " and " + strconv.Itoa(len(all)-named+1) + " more"
	}
	return strings.Join(all, ", ")
}
