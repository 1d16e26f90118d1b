package watch

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func started(t *testing.T) *simulation {
	s := newSimulation(t)
	s.expect(time.Minute, "pass a, no before")
	return s
}

// expect lets time pass, and compares the reports of that time.
func (s *simulation) expect(span time.Duration, reports ...string) {
	s.Helper()
	s.reports = nil
	s.runFor(span)
	if diff := cmp.Diff(reports, s.reports); diff != "" {
		s.Fatalf("reports (-want +got):\n%s", diff)
	}
}

func (s *simulation) expectStatuses(want ...string) {
	s.Helper()
	var got []string
	for _, n := range s.statuses() {
		got = append(got, n.Verdict+" "+n.Commit)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("statuses (-want +got):\n%s", diff)
	}
}

func TestAFaultFailsEachCommitThatCarriesIt(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "bad"})
	s.expect(time.Hour, "fail b")
	s.restart()
	s.push(0, "fleet", "c", files{"db": "2"})
	s.expect(time.Hour, "fail c")
	s.push(0, "fleet", "d", files{"web": "1"})
	s.expect(time.Hour, "pass d, mended")
	s.expectStatuses("pass a", "fail b", "fail c", "pass d")
}

func TestAnotherRepositoryDoesNotShareAFailure(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "bad"})
	s.push(0, "team", "y", files{"shop": "2"})
	s.expect(time.Hour, "fail b y(inconclusive)", "pass y")
	s.push(0, "team", "z", files{"shop": "bad"})
	s.runFor(time.Hour)
	s.push(0, "fleet", "c", files{"web": "2"})
	s.runFor(time.Hour)
	s.expectStatuses("pass a", "fail b", "pass y", "fail z", "pass c")
}

func TestACommitThatIsRevertedInTimeGetsNoSuccess(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "bad"})
	s.push(15*time.Second, "fleet", "c", files{"web": "1"})
	s.expect(time.Hour, "pass b(inconclusive) c")
	s.expectStatuses("pass a", "pass c")
}

func TestGoodCommitsDoNotShareALaterFailure(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"db": "2"})
	s.push(10*time.Second, "fleet", "c", files{"db": "3"})
	s.push(20*time.Second, "fleet", "d", files{"web": "bad"})
	s.expect(time.Hour, "fail b(inconclusive) c(inconclusive) d")
}

func TestASupersededCommitFailsForTheFaultThatItWasSeenToBring(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "bad"})
	s.push(18*time.Second, "fleet", "c", files{"db": "2"})
	s.expect(time.Hour, "fail b c")
}

func TestARemovalPasses(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"db": ""})
	s.expect(time.Hour, "pass b")

	// source-controller has collected the earlier artifact by the time that the watcher is back.
	s.push(0, "fleet", "c", files{"web": ""})
	s.restart()
	s.expect(time.Hour, "pass c")
}

func TestARemovalIsInconclusiveWithoutArtifacts(t *testing.T) {
	s := newSimulation(t)
	s.noArtifacts = true
	s.expect(time.Minute, "pass a, no before")
	s.push(0, "fleet", "b", files{"db": ""})
	s.expect(time.Hour, "inconclusive b")
	s.push(0, "fleet", "c", files{"web": "2"})
	s.expect(time.Hour, "pass c")
}

func TestAMendWithoutACommitIsReportedOnce(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "2"})
	s.sabotaged.Insert("web")
	s.expect(time.Hour, "fail b")
	s.sabotaged.Clear()
	s.expect(time.Hour, "pass b, mended")
}

func TestAFaultBetweenChangesShowsAndIsNotBlamedOnTheNext(t *testing.T) {
	s := started(t)
	s.sabotaged.Insert("web")
	s.expect(10 * time.Minute)
	if diff := cmp.Diff([]model.Fault{{Code: "CrashLooping", Subject: web}}, s.status.Broken); diff != "" || s.status.Verdict != Pass {
		t.Errorf("the verdict is %s, and broken are (-want +got):\n%s", s.status.Verdict, diff)
	}
	s.push(0, "fleet", "b", files{"db": "2"})
	s.expect(time.Minute, "pass b")
}

func TestAFaultThatAChangeDoesNotReachGivesItNoStatus(t *testing.T) {
	s := started(t)
	s.sabotaged.Insert("web")
	s.push(0, "fleet", "b", files{"db": "2"})
	s.expect(time.Hour, "inconclusive b")
	s.push(0, "fleet", "c", files{"db": "3"})
	s.expect(time.Hour, "pass c")
}

func TestAFaultWithNoBeforeNeitherFailsNorPasses(t *testing.T) {
	s := newSimulation(t)
	s.sabotaged.Insert("web")
	s.expect(time.Hour, "inconclusive a, no before")
	s.push(0, "fleet", "b", files{"db": "2"})
	s.expect(time.Minute, "pass b")
}

func TestABusySourceDoesNotStarveTheOthers(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "2"})
	for i := range 100 {
		s.push(time.Duration(i)*10*time.Second, "team", string(rune('A'+i)), nil)
	}
	s.runFor(5 * time.Minute)
	if statuses := s.statuses(); len(statuses) < 2 || statuses[1].Commit != "b" {
		t.Errorf("got %v", statuses)
	}
}

func TestAnOutageAndARestartLoseNoVerdict(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", files{"web": "bad"})
	s.expect(10 * time.Second)
	s.down = true
	s.expect(time.Hour)
	s.down = false
	s.restart()
	s.expect(time.Minute, "fail b")
}

func TestAStateThatCannotBeSavedIsSavedLater(t *testing.T) {
	s := started(t)
	s.push(0, "fleet", "b", nil)
	s.saveErr = errors.New("no space left on device")
	s.expect(time.Minute, "pass b")
	s.saveErr = nil
	s.expect(time.Minute)
	s.restart()
	s.expect(time.Minute)
}

func TestTheStateOfAnotherClusterEndsTheWatch(t *testing.T) {
	s := started(t)
	saved := s.state
	s.uid = "west"
	s.restart()
	if _, err := s.watcher.round(t.Context()); err == nil || !bytes.Equal(s.state, saved) {
		t.Errorf("got the error %v, and the state %s", err, s.state)
	}
}

func TestABaselineOfVersion1ServesAsState(t *testing.T) {
	s := newSimulation(t)
	s.state = []byte(`{"kind": "Baseline", "formatVersion": 1, "clusters": [{"uid": "east", "server": "server", "objects": [
		{"kind": "GitRepository", "namespace": "flux-system", "name": "fleet", "state": "working", "revision": "a"},
		{"kind": "GitRepository", "namespace": "flux-system", "name": "team", "state": "working", "revision": "w"}]}]}`)
	s.restart()
	s.expect(time.Minute, "pass x")
}

// The file was written when revisions shared their verdict: b has failed, and its notification is unsent.
func TestAStateWithSharedVerdictsResumes(t *testing.T) {
	s := newSimulation(t)
	var err error
	if s.state, err = os.ReadFile("testdata/shared-verdicts.json"); err != nil {
		t.Fatal(err)
	}
	s.push(-time.Minute, "fleet", "b", files{"web": "bad"})
	s.restart()
	s.expect(time.Hour)
	s.push(0, "fleet", "c", files{"db": "2"})
	s.expect(time.Hour, "fail c")
	s.push(0, "fleet", "d", files{"web": "1"})
	s.expect(time.Hour, "pass d, mended")
	s.expectStatuses("pass a", "fail b", "fail c", "pass d")
}

func TestAnIdleWatchKeepsToOneRequestASecond(t *testing.T) {
	s := started(t)
	sent := s.sent
	s.expect(time.Hour)
	if s.sent-sent > 3600 {
		t.Errorf("made %d requests in an hour", s.sent-sent)
	}
}
