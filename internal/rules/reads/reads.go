// Package reads holds the rule on the caller's own access to the cluster.
package reads

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Input is what the rule needs beside the other rules' findings.
type Input struct {
	// Required has the error of each required read. A rule stops at its first gap,
	// but a user wants every missing permission at once.
	Required []*model.Error
	// Answered is set if any required read succeeded.
	Answered bool
	// Remedy completes a finding on requests that were denied.
	Remedy func(verdict.Finding, []*model.Error) verdict.Finding
}

// Access says why evidence is missing.
var Access = verdict.Rule[Input]{ID: "access", Check: cause.Access, Stage: verdict.Explain, Judge: judge}

// Gap returns a read's error, and counts a read that was never made as one that failed.
func Gap[T any](read model.Read[T]) *model.Error {
	if !read.Tried() {
		return &model.Error{Reason: model.Failed, Request: model.Request{Verb: "find", Path: "required evidence"}, Message: "it was not read"}
	}
	return read.Err
}

func judge(in Input, r *verdict.Run) {
	errs := slices.Clone(in.Required)
	for _, f := range r.Earlier {
		errs = append(errs, f.Missing...)
	}
	errs = slices.DeleteFunc(slices.Compact(errs), func(e *model.Error) bool { return e == nil })
	slices.SortFunc(errs, func(a, b *model.Error) int {
		return cmp.Or(cmp.Compare(a.Request.String(), b.Request.String()), cmp.Compare(a.Message, b.Message))
	})
	rejected := slices.IndexFunc(errs, func(e *model.Error) bool { return e.Has(model.Unauthorized) })
	refused := slices.IndexFunc(errs, func(e *model.Error) bool { return e.Has(model.Refused) })
	var denied []*model.Error
	var names []string
	for _, err := range errs {
		if err.Has(model.Forbidden) && !slices.Contains(names, err.Request.String()) {
			denied, names = append(denied, err), append(names, err.Request.String())
		}
	}

	f := r.About(r.RunSubject)
	f.Group = verdict.Topic("access")
	switch {
	case len(errs) == 0:
		f = f.Pass("all required evidence was read")
	case rejected >= 0:
		f = f.WithCode(cause.AccessDenied, "%s", errs[rejected].Message).WithAdvice("Log in again.").WithCommand("kubectl", "auth", "whoami")
		f.Title = "the API server does not accept the credentials, which may have expired"
	case len(denied) > 0:
		f = in.Remedy(f.WithCode(cause.AccessDenied, "missing permissions: %s", strings.Join(names, ", ")), denied)
	case refused >= 0:
		f = f.WithCode(cause.AccessDenied, "%s", errs[refused].Error()).WithAdvice("Have the policy allow this annotation, or leave out --reconcile.")
		f.Title = "an admission policy refuses the request to reconcile"
	case !in.Answered:
		f = f.WithCode(cause.ClusterUnreachable, "%s", errs[0].Message).WithCommand("kubectl", "cluster-info")
	default:
		f = f.WithCode(cause.ReadFailed, "%s", errs[0].Error())
		for _, err := range errs[1:] {
			f = f.WithEvidence(err.Error())
		}
	}
	r.Add(f)
}
