package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// rbacDenial is about the caller, and says nothing of the object.
var rbacDenial = regexp.MustCompile(`is forbidden: User "[^"]*" cannot `)

// lastingServerError is a 500 that the object or its webhook causes, so that another try would get it too.
var lastingServerError = regexp.MustCompile(`failed to (?:create typed|convert)|webhook`)

// DryRun asks what would become of a write.
func (c *Client) DryRun(ctx context.Context, r Request, write model.Write) (refusal model.Refusal, failure *model.Error) {
	if r.body = write.Patch; r.body == nil {
		var err error
		if r.body, err = write.Object.MarshalJSON(); err != nil {
			return nil, r.fail(model.Failed, err.Error())
		}
	}
	r.dryRun, r.patchType, r.Query = true, write.PatchType, url.Values{"fieldManager": {write.Manager}}
	if write.PatchType != "" {
		r.Name = write.Object.GetName()
	}
	if write.PatchType == types.ApplyPatchType {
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
