package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Request is one use of an access rule.
type Request struct {
	Rule access.Rule
	// Version is empty for v1 of a kind that client-go knows.
	Version   string
	Namespace string
	Name      string
	Query     url.Values
	Accept    string
	// Path is the whole path if there is no Rule, and otherwise what follows a proxy.
	Path string

	body      []byte
	keepBytes int64
	dryRun    bool
	patchType types.PatchType
}

// build leaves it to client-go to refuse a name that could steer the request elsewhere.
func (r Request) build(client *rest.RESTClient) *rest.Request {
	var request *rest.Request
	switch {
	case r.body == nil:
		request = client.Get()
	case r.Rule.Verb == "patch":
		request = client.Patch(cmp.Or(r.patchType, types.MergePatchType)).Body(r.body)
	default:
		request = client.Post().SetHeader("Content-Type", "application/json").Body(r.body)
	}
	request.MaxRetries(0).SetHeader("Accept", cmp.Or(r.Accept, "application/json, */*"))
	if r.dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	for name, values := range r.Query {
		for _, value := range values {
			request.Param(name, value)
		}
	}
	if r.Rule.Resource == "" {
		return request.AbsPath(r.Path)
	}

	resource, subresource, _ := strings.Cut(r.Rule.Resource, "/")
	request.AbsPath(apiPath(r.Rule.Group, cmp.Or(r.Version, "v1"))).NamespaceIfScoped(r.Namespace, r.Namespace != "").Resource(resource)
	if r.Name != "" || r.Rule.Verb == "get" || r.Rule.Verb == "patch" {
		request.Name(r.Name)
	}
	return request.SubResource(subresource).Suffix(r.Path)
}

func apiPath(group, version string) string {
	if group == "" {
		return "/api/" + version
	}
	return "/apis/" + group + "/" + version
}

// String returns the request in RBAC's words.
func (r Request) String() string { return r.describe().String() }

func (r Request) describe() model.Request {
	if r.Rule.Resource == "" {
		return model.Request{Verb: "get", Path: r.Path}
	}
	return r.Rule.In(r.Namespace)
}

func (r Request) fail(reason model.Reason, message string) *model.Error {
	return &model.Error{Reason: reason, Request: r.describe(), Message: message}
}

// classify says why a request failed. answer is nil if it was abandoned.
func (r Request) classify(answer *reply, err error) *model.Error {
	if answer == nil || answer.code == 0 || answer.code == http.StatusOK {
		return r.classifyTransport(err)
	}
	ownWords := !apierrors.IsUnexpectedServerError(err)
	switch code := answer.code; {
	case code == http.StatusUnauthorized:
		return r.fail(model.Unauthorized, err.Error())
	case r.body != nil && ownWords && model.DeniedByAdmission(err.Error()):
		return r.fail(model.Refused, err.Error())
	case code == http.StatusForbidden:
		return r.fail(model.Forbidden, err.Error())
	// Only the API server can say that an object does not exist.
	case code == http.StatusNotFound && (ownWords || r.Name == ""):
		return r.fail(model.NotFound, err.Error())
	default:
		return r.fail(model.Failed, err.Error())
	}
}

func (r Request) classifyTransport(err error) *model.Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch message := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return r.fail(model.Unreachable, "no answer in time")
	// client-go and crypto/tls give these no type.
	case strings.HasPrefix(message, "getting credentials"), strings.Contains(message, "remote error: tls:") && strings.Contains(message, "certificate"):
		return r.fail(model.Unauthorized, message)
	default:
		return r.fail(model.Unreachable, message)
	}
}

// IsAddressable reports whether an object's name can stand in a request. No object has any other.
func IsAddressable(ref model.Ref) bool {
	return ref.Name != "" && len(rest.IsValidPathSegmentName(ref.Name))+len(rest.IsValidPathSegmentName(ref.Namespace)) == 0
}
