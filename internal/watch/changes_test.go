package watch

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

func TestALaggingSourceIsReadFromTheOneAhead(t *testing.T) {
	for name, test := range map[string]struct {
		own  files
		want []string
	}{
		"the first has its files":   {files{"db": "1"}, []string{"web"}},
		"the first leaves them out": {files{"private": "1"}, nil},
	} {
		s := newSimulation(t)
		s.commits[1].files, s.repository = test.own, []string{"git.example#main"}
		s.runFor(time.Minute)
		s.push(0, "fleet", "b", files{"db": ""})
		s.runFor(time.Minute)
		s.push(0, "fleet", "c", files{"web": "2"})
		s.restart()
		survey, _, err := s.watcher.look(t.Context(), true)
		if err != nil {
			t.Fatal(err)
		}
		s.watcher.fetchArtifacts(t.Context())

		changes, _ := s.watcher.changes(s.watcher.ledger.Pending(), survey)

		change, known := changes[sourceNamed("team")]
		if known != (test.want != nil) || (known && !cmp.Equal(source.Changed(change.Before, change.After), test.want)) {
			t.Errorf("%s: got %v, %t", name, change, known)
		}
	}
}
