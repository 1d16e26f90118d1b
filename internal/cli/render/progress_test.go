package render

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func waitingOn(code, evidence string) *verify.Report {
	return &verify.Report{Causes: []verify.Cause{{Code: code, Summary: "summary", Evidence: []string{evidence}}}}
}

func TestProgressInALogIsALineForEachChangeAndAHeartbeat(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, 0, false, time.Minute)
	p.Update(time.Second, waitingOn("LeaseStale", "for 9s"))
	p.Update(3*time.Second, waitingOn("LeaseStale", "for 11s"))
	p.Tick(15 * time.Second)
	p.Tick(16 * time.Second)
	p.Update(17*time.Second, waitingOn("NoLeader", "empty"))
	p.Clear()
	want := "[   1s] waiting on LeaseStale: summary\n        for 9s\n" +
		"[  16s] still waiting on LeaseStale: summary\n        for 11s\n" +
		"        The wait ends at --timeout 1m0s. Ctrl-C prints the report so far.\n" +
		"[  17s] waiting on NoLeader: summary\n        empty\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestProgressInALogDoesNotRepeatItself(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, 0, false, time.Minute)
	for _, subject := range []string{"one", "another"} {
		r := waitingOn("NoLeader", "empty")
		r.Causes[0].Subjects = []string{subject}
		p.Update(time.Second, r)
	}
	if diff := cmp.Diff("[   1s] waiting on NoLeader: summary\n        empty\n", out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestProgressOnATerminalIsRedrawnInPlace(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, 30, false, time.Minute)
	p.Update(time.Second, waitingOn("NoLeader", "empty"))
	p.Tick(2 * time.Second)
	p.Clear()
	const erase = "\x1b[3A\x1b[J"
	want := "Waiting, 1s of 1m0s, on\n  NoLeader: summary\n        empty\n" + erase + "Waiting, 2s of 1m0s, on\n  NoLeader: summary\n        empty\n" + erase
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestProgressFitsEightyColumnsAndHoldsNoCommand(t *testing.T) {
	var out strings.Builder
	r := waitingOn("SyncFailed", "##vso[task.complete] "+strings.Repeat("very ", 50)+"wrong")
	r.Cluster.Context, r.Causes[0].Summary = "arn:aws:eks:eu-west-1:123456789012:cluster/prod", "flux-system: the root cannot be applied"
	NewProgress(&out, 0, true, time.Minute).Update(time.Second, r)
	want := "[   1s] waiting on prod: SyncFailed: flux-system: the root cannot be applied\n" +
		"        # #vso[task.complete] very very very very very … very very very wrong\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestProgressIsCutBetweenWords(t *testing.T) {
	const revision = "main@sha1:d57162d2961088fc19fcefdc04e9ae1354db1f8c"
	evidence := "Kustomization/flux-system/apps has yet to act on " + revision + " of GitRepository/flux-system/flux-system"
	whole := sets.New(strings.Fields(evidence)...).Insert("…")
	for width := 20; width < len(evidence); width++ {
		for _, line := range []string{withoutMiddle(evidence, width), strings.TrimSpace(cut(evidence, width))} {
			if !whole.HasAll(strings.Fields(line)...) || utf8.RuneCountInString(line) > width {
				t.Errorf("at %d columns: %q", width, line)
			}
		}
	}
}
