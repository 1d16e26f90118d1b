package rules_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/dump"

	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/situation"
)

func TestARecordingKeepsOnlyTheLinesThatAReportShows(t *testing.T) {
	c := situation.Healthy(t)
	c.Crash(situation.Helm, 2, 0, "a customer's address", "another line", "and a third", "and a fourth", "unknown flag: --x")
	out := c.Step(rules.Judgement{})
	whole := c.Snapshot

	c.Snapshot = out.WithShownLogs(whole)

	if kept := dump.OneLine(c.Logs); strings.Contains(kept, "customer") || !strings.Contains(dump.OneLine(whole.Logs), "customer") {
		t.Errorf("kept %s of %s", kept, dump.OneLine(whole.Logs))
	}
	if diff := cmp.Diff(out.Causes[0].Roots[0].Evidence, c.Step(rules.Judgement{}).Causes[0].Roots[0].Evidence); diff != "" {
		t.Errorf("the evidence on a replay (-live +replayed):\n%s", diff)
	}
}
