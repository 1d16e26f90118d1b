package verify

import (
	"os"
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestTheWarningOnAnUnreadableClusterNamesTheRead(t *testing.T) {
	failed := Cause{Code: "ReadFailed", Inconclusive: true, Summary: "some evidence could not be read", Fix: "Run again."}
	for want, evidence := range map[string][]string{
		"ReadFailed: some evidence could not be read: list pods: no answer in time. Run again.": {"list pods: no answer in time", "list jobs: no answer in time"},
		"ReadFailed: some evidence could not be read. Run again.":                               nil,
	} {
		failed.Evidence = evidence
		if got := unreadable(&Report{Causes: []Cause{{Code: "CrashLooping"}, failed}}).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWatcherAsksForNoTrailer(t *testing.T) {
	advice := "If it was meant to go, " + model.AllowRemoval(model.KindClaim.Ref("apps", "db"))
	got := adviceForWatch(Cause{Advice: advice, Fix: advice + " Run: ls"})
	if want := "If it was meant to go, add the line PersistentVolumeClaim/apps/db to .fluxverify-ignore in the same commit."; got.Advice != want || got.Fix != want+" Run: ls" {
		t.Errorf("got %q and %q", got.Advice, got.Fix)
	}
}

// A notification is made of these two fields.
func TestNoSummaryOrAdviceQuotesALog(t *testing.T) {
	recording, err := os.Open("../../hack/demo.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	report, err := Replay(recording, Caller{})
	if err != nil {
		t.Fatal(err)
	}
	const logged = "Cannot assign requested address"
	if c := report.Causes[0]; !strings.Contains(strings.Join(c.Evidence, " "), logged) || strings.Contains(c.Summary+c.Advice, logged) {
		t.Errorf("got %+v", c)
	}
}
