// Package text makes untrusted strings safe to print, store and paste.
package text

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	// MaxLength is the most bytes that Clean keeps of one string.
	MaxLength = 2048
	// maxScanned bounds the work spent on a huge string.
	maxScanned = 8 * MaxLength

	mask = "***"
)

var (
	escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))`)
	shellSafe      = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

	// Each hint is a cheap test that spares most strings the expression.
	credentials = []struct {
		hints       []string
		pattern     *regexp.Regexp
		replacement string
	}{
		{[]string{"private key"}, regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`), mask},
		// A password may hold a raw slash or at sign. A port or a digest is not one.
		{[]string{"://"}, regexp.MustCompile(`(://)[^\s/@"']*:(?:\d*[^\s\d/"'][^\s"']*|\d*)@([^\s@]*)`), "${1}" + mask + "@${2}"},
		{[]string{"://"}, regexp.MustCompile(`(?i)((?:https?|oci|socks5h?|s3)://)[^\s/"']+@`), "${1}" + mask + "@"},
		{[]string{"://"}, regexp.MustCompile(`(://[^\s?"']*\?)[^\s"']+`), "${1}" + mask},
		{[]string{"bearer", "basic"}, regexp.MustCompile(`(?i)\b(bearer|basic) [\w.~+/=-]{8,}`), "${1} " + mask},
		{
			[]string{"pass", "pwd", "token", "secret", "key", "credential"},
			regexp.MustCompile(`(?i)((?:password|passwd|passphrase|pwd|token|credentials?|[_-]secret|clientsecret|(?:api|access|secret|account)[_-]?key)\\?["']?(?: ?= ?|: ?)|secret=|--[\w-]*(?:password|token) )(?:\\?"[^"]*"|'[^']*'|[^\s"',;&]+)`),
			"${1}" + mask,
		},
		{
			[]string{"eyj", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "akia", "asia"},
			regexp.MustCompile(`\b(?:eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|gh[pousr]_\w{8,}|github_pat_\w+|glpat-[\w-]+|xox[a-z]-[\w-]+|A[KS]IA[A-Z0-9]{16})`),
			mask,
		},
	}
)

// Clean returns s as one line of printable text, with credentials masked, and
// no longer than MaxLength.
func Clean(s string) string {
	if len(s) > maxScanned {
		// Half a credential would escape the patterns, so the cut word goes whole.
		s = s[:strings.LastIndexByte(s[:maxScanned], ' ')+1] + "…"
	}
	if strings.IndexByte(s, '\x1b') >= 0 {
		s = escapeSequence.ReplaceAllString(s, "")
	}
	s = strings.Map(printable, s)
	lower := strings.ToLower(s)
	for _, c := range credentials {
		for _, hint := range c.hints {
			if strings.Contains(lower, hint) {
				s = c.pattern.ReplaceAllString(s, c.replacement)
				break
			}
		}
	}
	return Shorten(s, MaxLength)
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
	const gap = " … "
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
