package cli

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// exchange is a request and how it ended. It has a response or an error.
type exchange struct {
	request  *http.Request
	response *http.Response
	err      error
	took     time.Duration
}

// observeRequests calls observe as each request's reply begins, or as it fails.
func observeRequests(config *rest.Config, observe func(exchange)) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &observedTransport{next, observe} })
}

type observedTransport struct {
	next    http.RoundTripper
	observe func(exchange)
}

func (t *observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := t.next.RoundTrip(request)
	t.observe(exchange{request, response, err, time.Since(began)})
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t *observedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// logTo writes no header, body or user, so no credential.
func (e exchange) logTo(w io.Writer, prefix string) {
	result := fmt.Sprint(e.err)
	if e.err == nil {
		result = fmt.Sprint(e.response.StatusCode)
	}
	line := fmt.Sprintf("%s%s %s %s in %dms", prefix, e.request.Method, e.request.URL.RequestURI(), result, e.took.Milliseconds())
	fmt.Fprintln(w, text.Defuse(text.Clean(line)))
}
