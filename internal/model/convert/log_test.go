package convert

import (
	"testing"
)

func TestLogMasksAKeyWithNoTellingName(t *testing.T) {
	for _, tail := range []string{
		"2026-01-02T03:04:05Z cannot log in with q7Rv2LxZ9pKd4WmT8bYc\n",
		`2026-01-02T03:04:05Z {"level":"error","msg":"cannot log in with q7Rv2LxZ9pKd4WmT8bYc"}`,
	} {
		if lines := Log(tail).Lines; len(lines) != 1 || lines[0].Text != "cannot log in with ***" {
			t.Errorf("%s gave %v", tail, lines)
		}
	}
}
