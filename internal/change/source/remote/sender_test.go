package remote

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

func answering(handle http.HandlerFunc) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		handle(w, r)
		return true
	}
}

func TestBadHosts(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hidden", code) }
	}
	for want, handle := range map[string]http.HandlerFunc{
		"limits the rate of requests (429 Too Many Requests); try again later, log in…": status(http.StatusTooManyRequests),
		"asks for a login that may read … (401 Unauthorized); log in with `helm re…":    status(http.StatusUnauthorized),
		"answered 404 Not Found for …--fetch=false…":                                    status(http.StatusNotFound),
		"answered 503 Service Unavailable for …":                                        status(http.StatusServiceUnavailable),
		"cannot be reached: …":                  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"sends more than the limit of … MiB…":   func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000000000") },
		"broke off its answer: unexpected EOF…": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") },
		"gave an answer that cannot be used: …failed to parse Location…": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/%zz?signature=hidden")
			w.WriteHeader(http.StatusFound)
		},
	} {
		server := chartserver.Start(t)
		server.Intercept(answering(handle))
		for kind, repo := range repositoriesOf(server) {
			got := chartVersion(t, newUser(t).run(server), repo, "app", "1.0.0")
			if expect(t, "error: "+server.Host+" "+want, got); strings.Contains(got, "hidden") {
				t.Errorf("the %s gave away a secret: %s", kind, got)
			}
		}
	}
}

func TestAHostThatIsDownIsNotAskedAgain(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	server.Close()
	expect(t, "error: "+server.Host+" cannot be reached: …refused; …", downloaded(t, c, server.URL))
	if _, down := c.sender.down.Load(server.Host); !down {
		t.Error("it is not remembered")
	}
}

func TestAHostThatStallsIsWaitedForOnce(t *testing.T) {
	for _, sent := range []string{"", "a start"} {
		server := chartserver.Start(t)
		c := newUser(t).run(server)
		c.sender.patience = 50 * time.Millisecond
		server.Intercept(answering(func(w http.ResponseWriter, r *http.Request) {
			if sent != "" {
				_, _ = io.WriteString(w, sent)
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		}))
		want := "error: " + server.Host + " has stalled, or is too slow; …"
		expect(t, want, chartVersion(t, c, server.HelmRepository(), "app", "1.0.0"))
		expect(t, want, chartVersion(t, c, server.OCIHelmRepository(), "app", "1.0.0"))
		expect(t, want, lookedUp(t, c, server.Host+"/app"))
		if requests := server.Requests(); len(requests) > 1 {
			t.Errorf("asked for %q", requests)
		}
	}
}

func TestAnAnswerThatIsLeftOpenIsNoStall(t *testing.T) {
	s := newSender(newGuard(nil))
	s.patience = 0
	<-s.watch(context.Background(), endpoint{}).ctx.Done()
	for host := range s.down.Range {
		t.Errorf("%v is down", host)
	}
}

func TestAPassingFailureIsTriedAgain(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	var failures atomic.Int32
	server.Intercept(answering(func(w http.ResponseWriter, _ *http.Request) {
		if failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	failures.Store(maxAttempts - 1)
	expect(t, "", downloaded(t, c, server.URL+"/a"))
	failures.Store(100)
	expect(t, "error: … answered 502 …", downloaded(t, c, server.URL+"/b"))
	expect(t, "error: … answered 502 …", downloaded(t, c, server.URL+"/c"))
	expectRequests(t, server, slices.Concat(slices.Repeat([]string{"GET /a"}, maxAttempts), slices.Repeat([]string{"GET /b"}, maxAttempts), []string{"GET /c"})...)

	server.Intercept(answering(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	expect(t, "error: … limits the rate …", downloaded(t, newUser(t).run(server), server.URL+"/d"))
	expectRequests(t, server, "GET /d")
}

func TestAnswersWithoutEnd(t *testing.T) {
	server := chartserver.Start(t)
	c := newUser(t).run(server)
	server.Intercept(answering(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/tags/list") {
			w.Header().Set("Link", "<?last=a>")
			_, _ = io.WriteString(w, `{"tags":["a"]}`)
		} else if r.URL.Path != "/v2/" {
			w.Header().Set("Content-Encoding", "gzip")
			zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			for block, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = zipped.Write(block)
			}
		}
	}))
	expect(t, "error: … sends more than the limit of 16 MiB…", lookedUp(t, c, server.Host+"/app"))
	expect(t, "error: … the index has a line over the limit of 8 MiB…", chartVersion(t, c, server.HelmRepository(), "app", "1.x"))
	expect(t, "error: … the list of tags does not end …", chartVersion(t, c, server.OCIHelmRepository(), "app", "1.x"))
}

func TestALayerIsHeldToItsDigest(t *testing.T) {
	server := chartserver.Start(t)
	publish(server, "app", "1.0.0")
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			return false
		}
		_, _ = fmt.Fprint(w, "another")
		return true
	})
	expect(t, "error: … cannot be used: error verifying sha256 checksum…", chartVersion(t, newUser(t).run(server), server.OCIHelmRepository(), "app", "1.0.0"))
}
