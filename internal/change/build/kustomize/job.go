package kustomize

import (
	"context"
	"fmt"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
)

// job is one for all steps, so that they share their workers.
var job = sandbox.NewJob("the kustomize build", work)

// request has one field set, and response the one for it.
type request struct {
	Parse      *referrer
	Kustomize  *bundle
	Substitute *templates
}

type response struct {
	References    references
	Output        output
	Substitutions []substitution
}

func work(r request) (answer response, err error) {
	switch {
	case r.Parse != nil:
		answer.References, err = r.Parse.parse()
	case r.Kustomize != nil:
		answer.Output, err = r.Kustomize.build()
	default:
		answer.Substitutions, err = r.Substitute.substitute()
	}
	return answer, err
}

func (b *Builder) inSandbox(ctx context.Context, r request) (response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.total.within, cancel)()
	answer, err := job.WithLimits(workerLimits).Run(ctx, b.pool, r)
	if exceeded := context.Cause(b.total.within); exceeded != nil {
		return answer, exceeded
	}
	return answer, err
}

// recoverAs turns a panic into an error, as Flux does: kustomize panics on some invalid input.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("kustomize panicked: %v", cause)
	}
}
