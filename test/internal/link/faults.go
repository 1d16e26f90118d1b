package link

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Fault answers in the API server's place, or meddles with the way to it.
type Fault func(upstream http.Handler) http.Handler

// Flaky fails a share of all requests with a 500, a 503, a 429 or a dropped stream.
func Flaky(share float64, seed uint64) Rule {
	faults := []Fault{
		Fail(http.StatusInternalServerError),
		Fail(http.StatusServiceUnavailable),
		Fail(http.StatusTooManyRequests),
		Drop,
	}
	dice := newDice(seed, 1)
	return Rule{Match: Share(share, seed), Fault: func(upstream http.Handler) http.Handler {
		return faults[int(dice()*float64(len(faults)))](upstream)
	}}
}

// RefuseUpgrades acts like a proxy that knows neither WebSockets nor SPDY.
func RefuseUpgrades() Rule {
	return Rule{Match: Upgrades, Fault: Fail(http.StatusBadRequest)}
}

// ShutOutPodProxy acts like a NetworkPolicy that drops the API server's packets
// to pods: pods/proxy says nothing until the API server's dial times out.
func ShutOutPodProxy() Rule {
	return Rule{Match: Resource("pods/proxy"), Fault: answer(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(30 * time.Second):
			writeStatus(w, apierrors.NewServiceUnavailable("error trying to reach service: dial tcp: i/o timeout"))
		}
	})}
}

// Fail answers with code and plain text, as a load balancer does.
func Fail(code int) Fault {
	return answer(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "injected failure", code)
	})
}

// Throttle answers 429, and asks to be left alone for some whole seconds.
func Throttle(pause time.Duration) Fault {
	return answer(func(w http.ResponseWriter, _ *http.Request) {
		seconds := int(pause / time.Second)
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		writeStatus(w, apierrors.NewTooManyRequests("injected throttling", seconds))
	})
}

// Reply answers 200 with value as JSON.
func Reply[T any](value T) Fault {
	return answer(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, value)
	})
}

// Forbid answers as RBAC does.
func Forbid(http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := parseRequest(r)
		resource := schema.GroupResource{Group: request.Group, Resource: request.Resource}
		writeStatus(w, apierrors.NewForbidden(resource, request.Name, errors.New("injected denial")))
	})
}

// Expire spoils the request's token, so that the API server answers 401.
func Expire(upstream http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer expired")
		upstream.ServeHTTP(w, r)
	})
}

// Drop ends the stream without an answer.
func Drop(http.Handler) http.Handler {
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	})
}

// Hang never answers.
func Hang(http.Handler) http.Handler {
	return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		// The server notices that a client has left only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
}

// CutShort sends the headers and half of the body, and then drops the stream.
func CutShort(upstream http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isUpgrade(r) {
			Truncate(upstream).ServeHTTP(w, r)
			_ = http.NewResponseController(w).Flush()
		}
		panic(http.ErrAbortHandler)
	})
}

// Truncate sends half of the body as if that were all, so that only its parser can tell.
func Truncate(upstream http.Handler) http.Handler {
	return rewrite(upstream, func(_ http.Header, body []byte) []byte { return body[:len(body)/2] })
}

// Paged makes the API server return lists one item at a time.
func Paged(upstream http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if request := parseRequest(r); request.Resource != "" && request.Name == "" {
			request.Query.Set("limit", "1")
			r.URL.RawQuery = request.Query.Encode()
		}
		upstream.ServeHTTP(w, r)
	})
}

func answer(handler http.HandlerFunc) Fault {
	return func(http.Handler) http.Handler { return handler }
}

// rewrite lets edit change the API server's whole answer. Upgrades pass untouched.
func rewrite(upstream http.Handler, edit func(header http.Header, body []byte) []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isUpgrade(r) {
			upstream.ServeHTTP(w, r)
			return
		}
		r.Header.Del("Accept-Encoding")
		response := httptest.NewRecorder()
		upstream.ServeHTTP(response, r)

		maps.Copy(w.Header(), response.Header())
		w.Header().Del("Content-Length")
		body := edit(w.Header(), response.Body.Bytes())
		w.WriteHeader(response.Code)
		_, _ = w.Write(body)
	})
}

func writeStatus(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	writeJSON(w, int(status.Code), status)
}

func writeJSON[T any](w http.ResponseWriter, code int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value)
}
