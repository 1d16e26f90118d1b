package verdict

import "strings"

// logMark comes before what an app wrote, which then runs to the end of the line. It is part
// of the text, so it stays with a line that is copied into another finding or a stored state.
const logMark = "its log: "

// QuoteLog returns the end of a message or a line of evidence that quotes an app's log.
// A log may hold anything, so such a quote is left out of what is made to be published.
func QuoteLog(line string) string { return logMark + line }

// WithoutLog returns a line without what QuoteLog put into it.
func WithoutLog(line string) string {
	if before, _, quotes := strings.Cut(line, logMark); quotes {
		return before + logMark + "(left out here)"
	}
	return line
}
