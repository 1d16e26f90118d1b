package text

import (
	"regexp"
	"slices"
	"strings"
)

var (
	timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\S+ `)
	keyBegin  = regexp.MustCompile(pemBegin)
	keyEnd    = regexp.MustCompile(pemEnd)
	// fullKeyLine ends a line of a key's body, which is 64 characters or more wide.
	fullKeyLine = regexp.MustCompile(`[A-Za-z\d+/]{60,}=*["',\s]*$`)
	// shortKeyLine is a header, or the first or last line that is left of a body.
	shortKeyLine = regexp.MustCompile(`^\s*(?:[A-Za-z\d+/=]*|(?:Proc-Type|DEK-Info): \S+)\s*$`)
)

// MaskLog masks the private keys in the tail of a log, which Clean cannot know
// once the lines are apart. The tail may start or end within a key. Every line
// stays, with its timestamp, and still has to pass through Clean.
func MaskLog(tail string) string {
	lines := strings.Split(tail, "\n")
	messages := make([]string, len(lines))
	for i, line := range lines {
		messages[i] = line[len(timestamp.FindString(line)):]
	}
	for i, inKey := range keyLines(messages) {
		if inKey && messages[i] != "" {
			lines[i] = strings.TrimSuffix(lines[i], messages[i]) + mask
		}
	}
	return strings.Join(lines, "\n")
}

// keyLines reports which messages are part of a private key.
func keyLines(messages []string) []bool {
	inKey := make([]bool, len(messages))
	begin := -1
	for i, message := range messages {
		begins, ends := lastIndex(keyBegin, message), lastIndex(keyEnd, message)
		switch {
		case begins > ends:
			begin, inKey[i] = i, true
		case ends >= 0 && begins < 0:
			// With no beginning, the line before is the body's last, of any length.
			if begin < 0 {
				begin = max(i-1, 0)
			}
			copy(inKey[begin:], slices.Repeat([]bool{true}, i+1-begin))
			begin = -1
		default:
			// A key that never ends must not hide the error that follows it.
			inKey[i] = looksEncoded(fullKeyLine.FindString(message)) || (i > 0 && inKey[i-1] && !keyEnd.MatchString(messages[i-1]) && shortKeyLine.MatchString(message))
		}
	}
	// A limit on bytes can leave only the end of the first line.
	if len(messages) > 1 && inKey[1] && !keyBegin.MatchString(messages[1]) && shortKeyLine.MatchString(messages[0]) {
		inKey[0] = true
	}
	return inKey
}

// looksEncoded tells base64 from a digest or a long path.
func looksEncoded(s string) bool { return s != strings.ToLower(s) && s != strings.ToUpper(s) }

func lastIndex(pattern *regexp.Regexp, s string) int {
	matches := pattern.FindAllStringIndex(s, -1)
	if matches == nil {
		return -1
	}
	return matches[len(matches)-1][0]
}
