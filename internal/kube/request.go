package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// Request is one use of an access rule.
type Request struct {
	Rule access.Rule
	// Version defaults to v1.
	Version   string
	Namespace string
	Name      string
	Query     url.Values
	Accept    string
	// Path is the whole path if there is no Rule, and otherwise follows the subresource.
	Path string

	mergePatch []byte
	// keepBytes, if set, cuts the reply short instead of refusing a long one.
	keepBytes int
}

// validate keeps a name that came from the cluster from steering a request elsewhere.
func (r Request) validate() error {
	for _, segment := range []string{r.Version, r.Namespace, r.Name} {
		if problems := rest.IsValidPathSegmentName(segment); len(problems) > 0 {
			return fmt.Errorf("%q %s", segment, problems[0])
		}
	}
	if r.Rule.Verb != "" && r.Rule.Verb != "list" && r.Name == "" {
		return errors.New("the name is empty")
	}
	return nil
}

func (r Request) method() string {
	if r.mergePatch != nil {
		return http.MethodPatch
	}
	return http.MethodGet
}

func (r Request) url(base *url.URL) string {
	segments := []string{"/", base.Path}
	if r.Rule.Resource != "" {
		root := "apis"
		if r.Rule.Group == "" {
			root = "api"
		}
		segments = append(segments, root, r.Rule.Group, cmp.Or(r.Version, "v1"))
		if r.Namespace != "" {
			segments = append(segments, "namespaces", r.Namespace)
		}
		resource, subresource, _ := strings.Cut(r.Rule.Resource, "/")
		segments = append(segments, resource, r.Name, subresource)
	}
	target := *base
	target.Path = path.Join(append(segments, path.Clean("/"+r.Path))...)
	if strings.HasSuffix(r.Path, "/") {
		target.Path += "/"
	}
	target.RawPath, target.RawQuery = "", r.Query.Encode()
	return target.String()
}

func (r Request) fail(reason evidence.Reason, message string) *evidence.Error {
	request := evidence.Request{Verb: "get", Path: r.Path}
	if r.Rule.Resource != "" {
		request = r.Rule.In(r.Namespace)
	}
	return &evidence.Error{Reason: reason, Request: request, Message: text.Clean(message)}
}

// classify returns nil for a successful reply.
func (r Request) classify(answer reply, err error) *evidence.Error {
	if err != nil {
		return r.classifyTransport(err)
	}
	if answer.code == http.StatusOK {
		return nil
	}
	message := fmt.Sprintf("HTTP %d %s", answer.code, strings.TrimSpace(string(answer.body)))
	if status, ok := answer.status(); ok {
		message = status.Message
	} else if answer.code == http.StatusNotFound && r.Name != "" {
		// Only the API server can say that an object does not exist.
		return r.fail(evidence.Failed, message)
	}
	switch answer.code {
	case http.StatusUnauthorized:
		return r.fail(evidence.Unauthorized, message)
	case http.StatusForbidden:
		return r.fail(evidence.Forbidden, message)
	case http.StatusNotFound:
		return r.fail(evidence.NotFound, message)
	default:
		return r.fail(evidence.Failed, message)
	}
}

func (r Request) classifyTransport(err error) *evidence.Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch message := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return r.fail(evidence.Unreachable, "no answer in time")
	// client-go and crypto/tls give these no type.
	case strings.HasPrefix(message, "getting credentials"), strings.Contains(message, "remote error: tls:") && strings.Contains(message, "certificate"):
		return r.fail(evidence.Unauthorized, message)
	default:
		return r.fail(evidence.Unreachable, message)
	}
}

// status decodes a reply that the API server wrote itself.
func (a reply) status() (status metav1.Status, ok bool) {
	err := json.Unmarshal(a.body, &status)
	return status, err == nil && status.Kind == "Status"
}

// retryAfter is capped, because the next look tries again anyway.
func (a reply) retryAfter() time.Duration {
	if seconds, _ := strconv.Atoi(a.header.Get("Retry-After")); seconds > 0 {
		return time.Second
	}
	return 0
}
