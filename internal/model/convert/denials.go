package convert

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// maxDenials bounds the requests that are kept of one log.
const maxDenials = 20

// forbidden matches the API server's own words, however often a logger has escaped their quotes.
var forbidden = sync.OnceValue(func() *regexp.Regexp {
	const quoted = `\\*"([a-z0-9.:/-]{0,317})\\*"`
	return regexp.MustCompile(`User ` + quoted + ` cannot ([a-z]{1,20}) resource ` + quoted + ` in API group ` + quoted + `(?: in the namespace ` + quoted + `)?`)
})

// Denials counts the requests of one user that a timestamped tail says were forbidden. It keeps no text of the log.
func Denials(tail, user string) (denials []model.Denial) {
	for raw := range strings.Lines(tail) {
		if !strings.Contains(raw, user) {
			continue
		}
		at, _ := cutTimestamp(raw)
		match := forbidden().FindStringSubmatch(raw)
		if match == nil || match[1] != user || at.IsZero() {
			continue
		}
		request := model.Request{Verb: match[2], Resource: schema.GroupResource{Group: match[4], Resource: match[3]}, Namespace: match[5]}
		switch i := slices.IndexFunc(denials, func(d model.Denial) bool { return d.Request == request }); {
		// An app works without its events.
		case request.Resource.Resource == "events" && (request.Verb == "create" || request.Verb == "patch"):
		case i >= 0:
			denials[i].Count, denials[i].Last = denials[i].Count+1, at
		case len(denials) < maxDenials:
			denials = append(denials, model.Denial{Request: request, Count: 1, First: at, Last: at})
		}
	}
	return denials
}

// LogStart is the time of the first line of a timestamped tail.
func LogStart(tail string) time.Time {
	at, _ := cutTimestamp(tail)
	return at
}
