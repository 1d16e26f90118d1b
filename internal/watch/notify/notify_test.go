package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/clock"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

func TestEachVerdictHasItsSeverityAndReason(t *testing.T) {
	for verdict, want := range map[string]string{"pass": "info VerificationSucceeded", "fail": "error CrashLooping", "inconclusive": "error Progressing"} {
		if event := newEvent(model.Notification{Verdict: verdict, Code: "CrashLooping"}); event.Severity+" "+event.Reason != want {
			t.Errorf("%s: got %s %s, want %s", verdict, event.Severity, event.Reason, want)
		}
	}
}

func TestAnEventIsOnTheCommitUnderANameOfItsOwn(t *testing.T) {
	event := newEvent(model.Notification{Source: model.KindOCIRepository.Ref("team", "app"), Revision: "v1@sha256:aa", Commit: "main@sha1:bb", Verdict: "pass"})
	if object := event.InvolvedObject; object.Kind != "OCIRepository" || object.Namespace != "team" || object.Name != "fluxverify.app" {
		t.Errorf("got the object %v", object)
	}
	if commit := event.Metadata["event.toolkit.fluxcd.io/commit"]; commit != "main@sha1:bb" {
		t.Errorf("got the commit %q", commit)
	}
}

func TestAMessageStaysText(t *testing.T) {
	got := newEvent(model.Notification{Message: "main@sha1:bb\x1b[31m <!channel>\n@everyone [a](b)"}).Message
	if want := "main@sha1:bb ‹!channel› @ everyone [a] (b)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhichAnswersCountAsDelivered(t *testing.T) {
	for _, test := range []struct {
		code      int
		header    string
		delivered bool
	}{
		{http.StatusAccepted, "Server", true},
		{http.StatusTooManyRequests, "X-RateLimit-Limit", true},
		{http.StatusTooManyRequests, "Retry-After", false},
		{http.StatusTemporaryRedirect, "Location", false},
		{http.StatusServiceUnavailable, "Server", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(test.header, "1")
			w.WriteHeader(test.code)
		}))
		if err := ToAddress(server.URL)(t.Context(), nil); (err == nil) != test.delivered {
			t.Errorf("%d with %s: got the error %v", test.code, test.header, err)
		}
		server.Close()
	}
}

func TestTheQueueOutlastsASlowAndADeadController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, got := time.Now(), make(chan string, 2)
		q := NewQueue(func(ctx context.Context, content []byte) error {
			if time.Since(began) < time.Minute {
				<-ctx.Done()
			}
			if time.Since(began) < time.Hour {
				return errors.New("no answer")
			}
			var event eventv1.Event
			err := json.Unmarshal(content, &event)
			got <- event.Message
			return err
		}, clock.RealClock{}, func(error) {})
		go q.Run(t.Context())
		q.Add(model.Notification{Message: "first"})
		q.Add(model.Notification{Message: "second"})

		if diff := cmp.Diff([]string{"first", "second"}, []string{<-got, <-got}); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if synctest.Wait(); len(q.Unsent()) > 0 {
			t.Errorf("still holds %v", q.Unsent())
		}
	})
}

func TestAFullQueueKeepsTheLatest(t *testing.T) {
	var warning error
	q := NewQueue(nil, nil, func(err error) { warning = err })
	q.Add(make([]model.Notification, maxQueued)...)
	q.Add(model.Notification{Message: "latest"})
	if unsent := q.Unsent(); len(unsent) != maxQueued || unsent[maxQueued-1].Message != "latest" || warning == nil {
		t.Errorf("holds %d, with the warning %v", len(unsent), warning)
	}
}

// Gitea would set a pending status for any commit or revision that the event names.
func TestAnInconclusiveEventNamesNoCommit(t *testing.T) {
	event := newEvent(model.Notification{Source: model.KindGitRepository.Ref("team", "app"), Revision: "main@sha1:bb", Commit: "main@sha1:bb", Verdict: "inconclusive"})
	for key, value := range event.Metadata {
		if value == "main@sha1:bb" {
			t.Errorf("%s names it", key)
		}
	}
}

func TestAStatusCannotOvertakeTheOneThatItReplaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Like the controller, this accepts an event at once. The Provider is slow on a failure.
		arrived := make(chan string, 4)
		q := NewQueue(func(_ context.Context, content []byte) error {
			var event eventv1.Event
			err := json.Unmarshal(content, &event)
			time.AfterFunc(map[string]time.Duration{eventv1.EventSeverityError: 15 * time.Second}[event.Severity], func() { arrived <- event.Message })
			return err
		}, clock.RealClock{}, func(error) {})
		q.MayBeUnderWay(model.Ref{}, "old")
		q.Add(
			model.Notification{Commit: "a", Verdict: "fail", Message: "a fails"},
			model.Notification{Commit: "b", Verdict: "pass", Message: "b passes"},
			model.Notification{Commit: "old", Verdict: "fail", Message: "old fails"},
			model.Notification{Commit: "a", Verdict: "pass", Message: "a passes"},
		)
		go q.Run(t.Context())

		if diff := cmp.Diff([]string{"b passes", "a fails", "a passes", "old fails"}, []string{<-arrived, <-arrived, <-arrived, <-arrived}); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
