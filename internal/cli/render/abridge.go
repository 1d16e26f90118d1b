package render

import (
	"fmt"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// What people read has to fit a screen. The other formats hold everything.
const (
	maxEvidenceLines  = 8
	maxEvidenceLength = 500
	maxCommands       = 4
	maxNotes          = 10
	maxObjects        = 50
	maxFields         = 12
)

// refusals come between a field and the value that the API server, a decoder or a chart's schema refused.
var refusals = []string{"Invalid value: ", "Unsupported value: ", "Duplicate value: ", "cannot unmarshal ", "at '/", ", got "}

// abridge cuts a message to limit bytes. It keeps both ends and, wherever it stands, a value that was refused.
func abridge(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	at := -1
	for _, refusal := range refusals {
		if at = strings.Index(message, refusal); at >= 0 {
			break
		}
	}
	if at < 0 {
		return text.Shorten(message, limit)
	}
	// Each half keeps its own two ends: the start and the field, and then the value and the reason.
	head, tail := message[:at], message[at:]
	head = text.Shorten(head, max(limit/3, limit-len(tail)))
	return head + text.Shorten(tail, limit-len(head))
}

// some abridges the first lines, and counts the rest.
func some(all []string, count, length int) []string {
	var lines []string
	for _, line := range all[:min(len(all), count)] {
		lines = append(lines, abridge(line, length))
	}
	if len(all) > count {
		lines = append(lines, andMore(len(all)-count, ""))
	}
	return lines
}

// andMore says what was left out. noun may be empty.
func andMore(n int, noun string) string {
	if noun != "" && n != 1 {
		noun += "s"
	}
	return strings.TrimSpace(fmt.Sprintf("and %d more %s", n, noun)) + ", which -o json lists"
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
