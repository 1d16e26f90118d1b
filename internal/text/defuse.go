package text

import (
	"fmt"
	"regexp"
	"strings"
)

// ciCommand is the start of what Azure Pipelines, TeamCity or GitHub Actions
// would obey if they found it in a job's log. With an anchor in each branch, every try would scan to the end of the text.
var ciCommand = regexp.MustCompile(`(?i)^(?:##\w*\[|::(?:error|warning|notice|debug|echo|(?:end)?group|stop-commands|(?:add|remove|save|set)-\w))`)

// HasCommand reports whether a CI system would obey a part of s.
func HasCommand(s string) bool { return Defuse(s) != s }

// Defuse breaks each CI command in plain text with a space.
func Defuse(s string) string { return defuse(s, " %c") }

// DefuseQuoted is for JSON, and for YAML whose commands are all in double quotes.
// The document still decodes to the same text.
func DefuseQuoted(document string) string { return defuse(document, `\u%04x`) }

// DefuseXML uses character references, so the document still decodes to the same text.
func DefuseXML(document string) string { return defuse(document, "&#%d;") }

// defuse respells each command's second character. It tries the expression only
// where one could start, since a line of a recording runs to megabytes.
func defuse(s, format string) string {
	var defused strings.Builder
	copied := 0
	for i := 1; i < len(s); i++ {
		if c := s[i]; (c == '#' || c == ':') && s[i-1] == c && ciCommand.MatchString(s[i-1:]) {
			defused.WriteString(s[copied:i] + fmt.Sprintf(format, c))
			copied = i + 1
		}
	}
	return defused.String() + s[copied:]
}
