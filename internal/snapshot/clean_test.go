package snapshot

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

func TestCleanReachesEveryString(t *testing.T) {
	const dirty = "\x1b[31mtoken=hunter2"
	now := time.Now()
	s := &Snapshot{
		ServerTime:  now,
		Root:        evidence.Read[*SyncObject]{Value: &SyncObject{Ref: evidence.Ref{Name: dirty}, Labels: map[string]string{dirty: dirty}}, Err: &evidence.Error{Message: dirty}},
		Diagnostics: evidence.Diagnostics{Logs: map[string]evidence.Read[evidence.Logs]{dirty: {Value: evidence.Logs{Current: &evidence.Log{Lines: []evidence.LogLine{{Text: dirty}}}}}}},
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
