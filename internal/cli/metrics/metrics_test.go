package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func get(t *testing.T, r *Recorder, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return response
}

func TestAFailureLeavesTheWatchReady(t *testing.T) {
	r := NewRecorder()
	if live, ready := get(t, r, "/healthz").Code, get(t, r, "/readyz").Code; live != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("at the start, the probes answer %d and %d", live, ready)
	}
	r.RecordStatus(verify.WatchStatus{Verdict: verify.Fail})
	if ready := get(t, r, "/readyz").Code; ready != http.StatusOK {
		t.Errorf("after a failure, /readyz answers %d", ready)
	}
}

func TestMetricsShowTheLastVerdict(t *testing.T) {
	r, fetched := NewRecorder(), time.Unix(100, 0)
	r.RecordStatus(verify.WatchStatus{Verdict: verify.Fail, Faults: map[string]int{"OutOfMemory": 1}})
	r.RecordStatus(verify.WatchStatus{Verdict: verify.Fail, Faults: map[string]int{"CrashLooping": 2}})
	revisions := []verify.Revision{{FetchedAt: fetched}, {FetchedAt: fetched, Repeated: true}, {}}
	r.RecordReport(&verify.Report{Verdict: verify.Fail, Watch: &verify.WatchInfo{HasBefore: true, Revisions: revisions}}, fetched.Add(42*time.Second))

	got := get(t, r, "/metrics").Body.String()
	for _, want := range []string{
		`last_verdict{verdict="fail"} 1`, `last_verdict{verdict="pass"} 0`, `failing_objects{code="CrashLooping"} 2`, "time_to_verdict_seconds_sum 42",
	} {
		if !strings.Contains(got, "fluxverify_"+want+"\n") {
			t.Errorf("lacks %s:\n%s", want, got)
		}
	}
	if strings.Contains(got, "OutOfMemory") {
		t.Errorf("still has a mended fault:\n%s", got)
	}
}

func TestMetricsShowWhatBrokeAfterAPass(t *testing.T) {
	r := NewRecorder()
	r.RecordStatus(verify.WatchStatus{Verdict: verify.Pass, Broken: map[string]int{"CrashLooping": 1}, ReadAt: time.Unix(100, 0)})
	got := get(t, r, "/metrics").Body.String()
	for _, want := range []string{`last_verdict{verdict="pass"} 1`, `broken_objects{code="CrashLooping"} 1`, "last_reading_timestamp_seconds 100"} {
		if !strings.Contains(got, "fluxverify_"+want+"\n") {
			t.Errorf("lacks %s:\n%s", want, got)
		}
	}
}
