package link_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// A link that failed to inject its faults would make other tests pass for nothing.

const podsPath = "/api/v1/namespaces/flux-system/pods"

// start opens a link to a server that says what it was asked, and by whom.
func start(t *testing.T, options link.Options) *link.Link {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s ?%s 2026-01-02T03:04:05.5Z", r.Header.Get("Authorization"), r.URL.RawQuery)
	}))
	t.Cleanup(upstream.Close)
	l, err := link.Start(&rest.Config{Host: upstream.URL, BearerToken: "admin"}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

// get describes the answer to a list of pods.
func get(ctx context.Context, t *testing.T, config *rest.Config) string {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+podsPath, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return "no answer"
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return "a broken body"
	case response.StatusCode != http.StatusOK:
		return response.Status
	default:
		return string(body)
	}
}

func TestFaults(t *testing.T) {
	for name, test := range map[string]struct {
		fault link.Fault
		want  string
	}{
		"Fail":         {link.Fail(http.StatusTooManyRequests), "429 Too Many Requests"},
		"Forbid":       {link.Forbid, "403 Forbidden"},
		"Drop":         {link.Drop, "no answer"},
		"CutShort":     {link.CutShort, "a broken body"},
		"Truncate":     {link.Truncate, "Bearer admin ? 202"},
		"Expire":       {link.Expire, "Bearer expired ? 2026-01-02T03:04:05.5Z"},
		"Paged":        {link.Paged, "Bearer admin ?limit=1 2026-01-02T03:04:05.5Z"},
		"ShiftCluster": {link.ShiftCluster(-10 * time.Minute), "Bearer admin ? 2026-01-02T02:54:05.5Z"},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t, link.Options{PathPrefix: "/gateway", Rules: []link.Rule{{Match: link.Resource("pods"), Fault: test.fault}}})

			if got := get(t.Context(), t, l.Config()); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestOnlyTheLinksTokenGetsItsIdentity(t *testing.T) {
	config := start(t, link.Options{}).Config()
	config.BearerToken = ""

	if got, want := get(t.Context(), t, config), " ? 2026-01-02T03:04:05.5Z"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFlakyFollowsItsSeed(t *testing.T) {
	answers := func() []string {
		l := start(t, link.Options{Rules: []link.Rule{link.Flaky(0.5, 7)}})
		var answers []string
		for range 60 {
			answers = append(answers, get(t.Context(), t, l.Config()))
		}
		return answers
	}
	first, second := answers(), answers()

	if !slices.Equal(first, second) {
		t.Errorf("one seed gave\n%q and then\n%q", first, second)
	}
	if kinds := slices.Compact(slices.Sorted(slices.Values(first))); len(kinds) != 5 {
		t.Errorf("the answers are %q, want a success and four kinds of failure", kinds)
	}
}

func TestRoundTripHoldsTheAnswerBack(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()

	if got := get(ctx, t, start(t, link.Options{RoundTrip: time.Minute}).Config()); got != "no answer" {
		t.Errorf("got %q long before a round trip was over", got)
	}
}
