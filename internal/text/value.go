package text

import (
	"regexp"
	"strings"
)

var (
	// unquotedValue starts what %v prints, whose strings may hold any bracket.
	unquotedValue = regexp.MustCompile(`^(?:&\{|map\[[^\]]*:)`)
	// goType is what %#v prints before a value's opening bracket.
	goType = regexp.MustCompile(`^(?:\(\*[\w.]+\)|&?(?:map\[[\w. {}]+\]|\[\d*\]|\*|interface \{\})*[\w.]*)[{(]`)
	// cutType is what Shorten has left of such a type.
	cutType     = regexp.MustCompile(`^(?:[\w&(\[]\S*)?` + gap)
	openingMark = regexp.MustCompile(`^(?:\\*"|[{\[])`)
	number      = regexp.MustCompile(`^-?\d[\w.+-]*\b`)
	// finalReason follows the last bracket or quote of a message.
	finalReason = regexp.MustCompile(`[}\]"](: [^{}"]*)$`)
)

// valueLength returns the length of the value that starts s, printed as Go or as
// JSON, or 0 if none does. A value whose end cannot be told takes all of s.
func valueLength(s string) int {
	const longestType = 200
	head := s[:min(len(s), longestType)]
	switch typed := goType.FindString(head); {
	case unquotedValue.MatchString(head):
		return len(s)
	case typed != "":
		return enclosedLength(s, len(typed)-1)
	case openingMark.MatchString(head):
		return enclosedLength(s, 0)
	case cutType.MatchString(head):
		return cutLength(s)
	default:
		return len(number.FindString(head))
	}
}

// enclosedLength finds the end of the brackets or quotes that open at start.
func enclosedLength(s string, start int) int {
	// escapes is how many backslashes a string's own quotes have: more than none
	// when the whole message is itself quoted.
	depth, backslashes, escapes, quoted := 0, 0, -1, false
	for i := start; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			backslashes++
			continue
		case strings.HasPrefix(s[i:], gap):
			return i + cutLength(s[i:])
		case c == '"':
			if escapes < 0 {
				escapes = backslashes
			}
			if backslashes%(2*escapes+2) == escapes {
				quoted = !quoted
			}
		case quoted:
		case c == '{' || c == '[' || c == '(':
			depth++
		case c == '}' || c == ']' || c == ')':
			depth--
		}
		if backslashes = 0; depth == 0 && !quoted {
			return i + 1
		}
	}
	return len(s)
}

// cutLength is for a value that has lost its middle. Its quotes and brackets no
// longer pair up, but the message still has its real end.
func cutLength(s string) int {
	if reason := finalReason.FindStringSubmatch(s); reason != nil {
		return len(s) - len(reason[1])
	}
	return len(s)
}
