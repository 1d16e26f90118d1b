package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
)

var app = model.KindDeployment.Ref("apps", "web")

// fakeCluster has some Git sources and one app, whose fault a baseline can excuse.
type fakeCluster struct {
	uid       string
	revisions map[string]string
	broken    bool
	down      bool
	// during, if set, happens in the middle of the next run.
	during   func()
	expected []string
	sent     int64
}

func (c *fakeCluster) Sent() int64 { return c.sent }

func (c *fakeCluster) Identify(context.Context) (model.ClusterID, error) {
	return model.ClusterID{UID: c.uid, Server: "server"}, nil
}

func (c *fakeCluster) Survey(context.Context, bool) (*model.Survey, error) {
	if c.sent += 3; c.down {
		return nil, errors.New("connection refused")
	}
	survey := &model.Survey{Deliverable: map[model.Ref]string{}}
	for _, name := range slices.Sorted(maps.Keys(c.revisions)) {
		source, revision := model.KindGitRepository.Ref("flux-system", name), c.revisions[name]
		survey.Revisions, survey.Deliverable[source] = append(survey.Revisions, model.Revision{Of: source, Name: revision, Commit: revision}), revision
	}
	return survey, nil
}

func (c *fakeCluster) Judge(_ context.Context, options Options) (*outcome, error) {
	c.sent, c.expected = c.sent+80, append(c.expected, options.ExpectRevision)
	if during := c.during; during != nil {
		c.during = nil
		during()
	}
	noted := model.BaselineObject{Ref: app, State: model.WasWorking}
	j := &watch.Judgement{Verdict: string(Pass), Whole: !c.down}
	if c.broken {
		noted.State, noted.Fault = model.WasBroken, model.Fault{Code: "CrashLooping", Subject: app}
		if options.Baseline == nil || !slices.ContainsFunc(options.Baseline.file.Clusters[0].Objects, func(o model.BaselineObject) bool { return o.Fault == noted.Fault }) {
			j.Verdict, j.Faults, j.Unmet = string(Fail), []model.Fault{noted.Fault}, sets.New(app)
		}
	}
	if j.After.Objects = []model.BaselineObject{noted}; c.down {
		j.Verdict = string(Inconclusive)
	}
	return &outcome{Judgement: j, report: &Report{Verdict: Verdict(j.Verdict)}, root: model.KindGitRepository.Ref("flux-system", "fleet")}, nil
}

type watchTest struct {
	*testing.T
	*fakeCluster
	clock   *clocktesting.FakeClock
	watcher *watcher
	reports []string
	state   []byte
	saveErr error
}

func newWatchTest(t *testing.T) *watchTest {
	w := &watchTest{T: t, fakeCluster: &fakeCluster{uid: "east", revisions: map[string]string{"fleet": "a", "team": "x"}}, clock: clocktesting.NewFakeClock(time.Unix(0, 0))}
	w.restart()
	return w
}

func startedWatchTest(t *testing.T) *watchTest {
	w := newWatchTest(t)
	w.expect(time.Second, "pass a, no before")
	return w
}

func (w *watchTest) restart() {
	options := WatchOptions{Options: Options{Timeout: time.Minute}, Report: w.record, Save: w.save}
	if w.state != nil {
		var err error
		if options.Baseline, err = ReadBaseline(bytes.NewReader(w.state)); err != nil {
			w.Fatal(err)
		}
	}
	w.watcher = newWatcher(w.fakeCluster, options, w.clock)
	w.watcher.queue = notify.NewQueue(nil, w.clock, nil)
	w.watcher.queue.Add(w.watcher.ledger.Unsent...)
}

func (w *watchTest) record(r *Report) error {
	line := fmt.Sprint(r.Verdict, " ", strings.Join(each(r.Watch.Revisions, func(r Revision) string { return r.Revision }), "+"))
	if !r.Watch.HasBefore {
		line += ", no before"
	}
	if len(r.Watch.Mended) > 0 {
		line += ", mended"
	}
	w.reports = append(w.reports, line)
	return nil
}

func (w *watchTest) save(state *Baseline) error {
	if w.saveErr != nil {
		return w.saveErr
	}
	var content bytes.Buffer
	_, err := state.WriteTo(&content)
	w.state = content.Bytes()
	return err
}

// expect lets time pass, and compares the reports of that time.
func (w *watchTest) expect(span time.Duration, reports ...string) {
	w.Helper()
	w.reports = nil
	for end := w.clock.Now().Add(span); w.clock.Now().Before(end); {
		pause, err := w.watcher.round(w.Context())
		if err != nil {
			w.Fatal(err)
		}
		w.clock.Step(max(pause, time.Millisecond))
	}
	if diff := cmp.Diff(reports, w.reports); diff != "" {
		w.Fatalf("reports (-want +got):\n%s", diff)
	}
}

func TestAFaultFailsEachChangeUntilItIsMended(t *testing.T) {
	w := startedWatchTest(t)
	w.revisions["fleet"], w.broken = "b", true
	w.expect(time.Hour, "fail b")
	w.restart()
	w.revisions["team"] = "y"
	w.expect(time.Hour, "fail b+y")
	w.revisions["fleet"], w.broken = "c", false
	w.expect(time.Hour, "pass y+c, mended")

	got := each(w.watcher.queue.Unsent(), func(n model.Notification) string { return n.Verdict + " " + n.Commit })
	if diff := cmp.Diff([]string{"pass a", "fail b", "fail y", "pass y", "pass c"}, got); diff != "" {
		t.Errorf("notifications (-want +got):\n%s", diff)
	}
}

func TestAMendWithoutACommitIsReportedOnce(t *testing.T) {
	w := startedWatchTest(t)
	w.revisions["fleet"], w.broken = "b", true
	w.expect(time.Hour, "fail b")
	w.broken = false
	w.expect(time.Hour, "pass b, mended")
}

func TestAFaultBetweenChangesIsNotBlamedOnTheNext(t *testing.T) {
	w := startedWatchTest(t)
	w.broken = true
	w.expect(10 * time.Minute)
	w.revisions["fleet"] = "b"
	w.expect(time.Minute, "pass b")
}

func TestAChangeDuringARefreshIsNotExcused(t *testing.T) {
	w := startedWatchTest(t)
	w.during = func() { w.revisions["fleet"], w.broken = "b", true }
	w.expect(10*time.Minute, "fail b")
}

func TestAFaultWithNoBeforeNeitherFailsNorPasses(t *testing.T) {
	w := newWatchTest(t)
	w.broken = true
	w.expect(time.Hour, "inconclusive a, no before")
	w.revisions["fleet"] = "b"
	w.expect(time.Minute, "pass b")
}

func TestOverlappingChangesAreJudgedTogether(t *testing.T) {
	w := startedWatchTest(t)
	w.revisions["fleet"], w.expected = "b", nil
	w.during = func() { w.revisions["fleet"], w.revisions["team"] = "c", "y" }
	w.expect(time.Minute, "pass b+c+y")
	if diff := cmp.Diff([]string{"b", "c", "y"}, w.expected); diff != "" {
		t.Errorf("revisions whose delivery was checked (-want +got):\n%s", diff)
	}
}

func TestAChangeAfterTheTimeoutGetsItsOwnVerdict(t *testing.T) {
	w := startedWatchTest(t)
	w.revisions["fleet"] = "b"
	w.during = func() { w.revisions["fleet"] = "c"; w.clock.Step(time.Minute) }
	w.expect(2*time.Minute, "pass b", "pass c")
}

func TestAnOutageAndARestartLoseNoVerdict(t *testing.T) {
	w := startedWatchTest(t)
	w.revisions["fleet"], w.broken = "b", true
	w.during = func() { w.down = true }
	w.expect(time.Hour)
	w.revisions["fleet"], w.down = "c", false
	w.restart()
	w.expect(time.Minute, "fail b+c")
}

func TestAStateThatCannotBeSavedIsSavedLater(t *testing.T) {
	w := startedWatchTest(t)
	w.revisions["fleet"], w.saveErr = "b", errors.New("no space left on device")
	w.expect(time.Minute, "pass b")
	w.saveErr = nil
	w.expect(time.Minute)
	w.restart()
	w.expect(time.Minute)
}

func TestTheStateOfAnotherClusterEndsTheWatch(t *testing.T) {
	w := startedWatchTest(t)
	saved := w.state
	w.uid = "west"
	w.restart()
	if _, err := w.watcher.round(t.Context()); err == nil || !bytes.Equal(w.state, saved) {
		t.Errorf("got the error %v, and the state %s", err, w.state)
	}
}

func TestABaselineOfVersion1ServesAsState(t *testing.T) {
	w := newWatchTest(t)
	w.state = []byte(`{"kind": "Baseline", "formatVersion": 1, "clusters": [{"uid": "east", "server": "server", "objects": [
		{"kind": "GitRepository", "namespace": "flux-system", "name": "fleet", "state": "working", "revision": "a"},
		{"kind": "GitRepository", "namespace": "flux-system", "name": "team", "state": "working", "revision": "w"}]}]}`)
	w.restart()
	w.expect(time.Minute, "pass x")
}

func TestAnIdleWatchKeepsToOneRequestASecond(t *testing.T) {
	w := startedWatchTest(t)
	sent := w.sent
	w.expect(time.Hour)
	if w.sent-sent > 3600 {
		t.Errorf("made %d requests in an hour", w.sent-sent)
	}
}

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
