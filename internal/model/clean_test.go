package model

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

func TestCleanReachesEveryString(t *testing.T) {
	const dirty = "\x1b[31mtoken=hunter2"
	now := time.Now()
	s := &Snapshot{
		ServerTime:  now,
		Root:        Read[*FluxObject]{Value: &FluxObject{Ref: Ref{Name: dirty}, Labels: map[string]string{dirty: dirty}}, Err: &Error{Message: dirty}},
		Diagnostics: Diagnostics{Logs: map[string]Read[Logs]{dirty: {Value: Logs{Current: &Log{Lines: []LogLine{{Text: dirty}}}}}}},
	}
	text.CleanFields(s)
	cleaned, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(string(cleaned), `"token=***"`); got != 6 || !s.ServerTime.Equal(now) {
		t.Errorf("cleaned %d strings of 6: %s", got, cleaned)
	}
}
