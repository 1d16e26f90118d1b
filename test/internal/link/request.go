package link

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Request is one line of the link's log.
type Request struct {
	Arrived time.Time
	Method  string
	// Path lacks the link's prefix.
	Path  string
	Query url.Values
	// Token is the bearer token that the client sent.
	Token   string
	Upgrade bool
	// Faulted is true if a rule matched.
	Faulted bool

	// These are empty for discovery and /version.
	Group, Namespace, Name string
	// Resource is written as in RBAC, such as "pods" or "pods/proxy".
	Resource string
}

func (r Request) String() string {
	return r.Method + " " + (&url.URL{Path: r.Path, RawQuery: r.Query.Encode()}).String()
}

func parseRequest(r *http.Request) Request {
	request := Request{
		Arrived: time.Now(),
		Method:  r.Method,
		Path:    r.URL.Path,
		Query:   r.URL.Query(),
		Token:   bearerToken(r),
		Upgrade: isUpgrade(r),
	}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		request.Group, parts = parts[1], parts[3:]
	default:
		return request
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		request.Namespace, parts = parts[1], parts[2:]
	}
	request.Resource = parts[0]
	if len(parts) > 1 {
		request.Name = parts[1]
	}
	if len(parts) > 2 {
		request.Resource += "/" + parts[2]
	}
	return request
}

func bearerToken(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func isUpgrade(r *http.Request) bool {
	return r.Header.Get("Upgrade") != ""
}

// A Matcher picks requests.
type Matcher func(Request) bool

// All matches every request.
func All(Request) bool { return true }

// Upgrades matches requests for a WebSocket or SPDY stream.
func Upgrades(r Request) bool { return r.Upgrade }

// Faulted matches logged requests that a rule applied to.
func Faulted(r Request) bool { return r.Faulted }

// Writes matches requests that could change the cluster. A port-forward and an
// access review are POSTs, but change nothing, and nor does a dry run.
func Writes(r Request) bool {
	return r.Method != http.MethodGet && r.Resource != "pods/portforward" && r.Resource != "subjectaccessreviews" && r.Query.Get("dryRun") != "All"
}

// Resource matches requests for a resource, such as "pods" or "pods/proxy".
func Resource(resource string) Matcher {
	return func(r Request) bool { return r.Resource == resource }
}

// Path matches requests for one path, whatever their query.
func Path(path string) Matcher {
	return func(r Request) bool { return r.Path == path }
}

// First matches only the first request that match does.
func First(match Matcher) Matcher {
	var seen atomic.Bool
	return func(r Request) bool { return match(r) && !seen.Swap(true) }
}

// Share matches the given share of requests, by dice that the seed fixes.
func Share(share float64, seed uint64) Matcher {
	dice := newDice(seed, 0)
	return func(Request) bool { return dice() < share }
}

// newDice returns a source of numbers in [0, 1) that is safe for concurrent use.
func newDice(seed, stream uint64) func() float64 {
	var mu sync.Mutex
	source := rand.New(rand.NewPCG(seed, stream))
	return func() float64 {
		mu.Lock()
		defer mu.Unlock()
		return source.Float64()
	}
}
