package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// rbacDenial is about the caller, and says nothing of the object.
var rbacDenial = regexp.MustCompile(`is forbidden: User "[^"]*" cannot `)

// lastingServerError is a 500 that the object or its webhook causes, so that another try would get it too.
var lastingServerError = regexp.MustCompile(`failed to (?:create typed|convert)|webhook`)

// DryRun asks what would become of a server-side apply or, if the rule's verb is create, of a create.
func (c *Client) DryRun(ctx context.Context, r Request, object *unstructured.Unstructured, fieldManager string) (refusal model.Refusal, failure *model.Error) {
	var err error
	if r.body, err = object.MarshalJSON(); err != nil {
		return nil, r.fail(model.Failed, err.Error())
	}
	r.dryRun, r.Query = true, url.Values{"fieldManager": {fieldManager}}
	if r.Rule.Verb == "patch" {
		r.Name = object.GetName()
		r.Query.Set("force", "true")
	}
	if err := r.build(c.rest).Error(); err != nil {
		return apierrors.NewBadRequest(err.Error()), nil
	}
	_, failure = c.call(ctx, r, func(result rest.Result) error {
		refusal = result.Error()
		return nil
	})
	return refusal, failure
}

func isRefusal(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	switch code := status.Status().Code; {
	case model.DeniedByAdmission(err.Error()):
		return true
	case code == http.StatusUnauthorized, code == http.StatusTooManyRequests:
		return false
	case code == http.StatusInternalServerError:
		return lastingServerError.MatchString(err.Error())
	default:
		return code < http.StatusInternalServerError && !rbacDenial.MatchString(err.Error())
	}
}
