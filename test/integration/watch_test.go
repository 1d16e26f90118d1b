package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// The engine's verdicts have their own tests. This one is on the reads, the state file and the way to the controller.
func TestWatchResumesAndNotifies(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, flux.Options{Namespace: "watched"})
	tenant := c.addTenant()
	c.runAsAccountWith("--notify", "--artifacts")
	events := make(chan eventv1.Event, 10)
	c.link.SetRules(link.RefuseUpgrades(), link.Rule{
		Match: link.Path("/api/v1/namespaces/watched/services/source-controller:http/proxy/gitrepository/watched/watched/" + flux.FirstCommit + ".tar.gz"),
		Fault: link.Reply("another artifact"),
	}, link.Rule{
		Match: link.Path("/api/v1/namespaces/watched/services/notification-controller:http/proxy"),
		Fault: func(http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var event eventv1.Event
				if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
					t.Error(err)
				}
				w.WriteHeader(http.StatusAccepted)
				events <- event
			})
		},
	})
	start := func() *process {
		return c.start(slices.Concat([]string{"watch", "--output=json", "--state=state.json", "--notify", "--interval=100ms", "--stable-for=0", "--timeout=2s"}, c.flags)...)
	}
	// An event comes twice if a restart falls between its delivery and the next save.
	expect := func(p *process, commit, want string) {
		t.Helper()
		var event eventv1.Event
		p.await("an event on "+commit, func() bool {
			select {
			case event = <-events:
			default:
			}
			return strings.HasSuffix(event.Metadata["event.toolkit.fluxcd.io/commit"], commit)
		})
		expectEqual(t, "the event", event.InvolvedObject.Name+" "+event.Reason, "fluxverify.watched "+want)
	}
	bad, unrelated := fmt.Sprintf("%040d", 1), fmt.Sprintf("%040d", 2)

	first := start()
	expect(first, flux.FirstCommit, "VerificationSucceeded")
	first.awaitProgress("does not have the digest")
	must(t, tenant.BreakApp(t.Context()))
	c.flux.Sync.Deliver(bad)
	expect(first, bad, "OutOfMemory")
	first.awaitProgress("Judging GitRepository/watched/watched at main@sha1:" + bad)
	first.awaitProgress("waiting on ")
	for line := range strings.Lines(first.interrupt().wait().expectExit(exitPass).stdout) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line is not a whole report: %s", line)
		}
	}

	c.flux.Sync.Deliver(unrelated)
	second := start()
	expect(second, unrelated, "OutOfMemory")
	second.interrupt().wait().expectExit(exitPass)
}
