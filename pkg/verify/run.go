package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/observe"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/recording"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Evidence can call for more: a sync's error for a webhook, its add-on, and that one's log.
const maxExplanations = 4

// Run waits for a verdict on the cluster. If ctx ends first, the report so far is
// inconclusive and ended by interrupt.
//
// The report is nil if the options or the config are invalid. If only writing to
// Options.Record fails, both the report and the error are returned.
func Run(ctx context.Context, config *rest.Config, options Options) (*Report, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("the cluster's configuration is not usable: %w", err)
	}
	r := &run{
		session: newSession(options.expectations(), options.Caller, time.Now()),
		options: options, interrupted: ctx.Err,
	}
	var manifests *manifest.File
	if r.want.Manifests != nil {
		manifests = options.Manifests.file
	}
	r.observer = observe.New(client, r.want, profile.Embedded(), r.judge.Plan(), manifests)
	if options.Record != nil {
		r.recorder = recording.NewWriter(options.Record, recording.Header{StartedAt: r.startedAt.UTC(), Context: r.caller.Context, Expectations: *r.want})
	}

	interrupted := waiters.Poller{Timeout: options.Timeout, Requests: client.Sent}.Poll(ctx, r) != nil
	end := recording.End{By: string(r.ending(interrupted)), Duration: time.Since(r.startedAt)}
	r.recorder.Write(recording.Entry{End: &end})
	return r.report(Ending(end.By), end.Duration), r.recorder.Err()
}

// run is the Poller's Reader: it has the observer read, and the judge say what that means.
type run struct {
	session
	options  Options
	observer *observe.Observer
	recorder *recording.Writer
	// interrupted reports whether the caller has given up.
	interrupted func() error
}

func (r *run) Read(ctx context.Context, reading waiters.Reading) waiters.Next {
	s := r.observer.Look(ctx, reading.Elapsed, reading.Brief)
	judged := r.judge.Step(r.judged, s)
	for i := 0; i < maxExplanations && len(judged.Needs) > 0; i++ {
		r.observer.Explain(ctx, s, judged.Needs)
		judged = r.judge.Step(r.judged, s)
	}
	if r.interrupted() != nil {
		return waiters.Next{}
	}
	r.last, r.judged = s, judged
	r.recorder.Write(recording.Entry{Look: s})
	if judged.Done {
		return waiters.Next{Done: true}
	}

	next := waiters.Next{Due: judged.Due, Holding: judged.Holding, Incomplete: r.lacksOnlyEvidence()}
	if reading.Elapsed >= r.options.Timeout && !next.Incomplete {
		return next
	}
	if r.options.Progress != nil {
		r.options.Progress(r.report("", time.Since(r.startedAt)))
	}
	next.Soon = judged.Nudge != nil && r.observer.RequestReconcile(ctx, s, *judged.Nudge)
	return next
}

// Changed watches the evidence behind the first cause. A pass needs that cause
// gone, so there is no need to watch the others.
func (r *run) Changed(ctx context.Context) bool {
	if len(r.judged.Causes) == 0 {
		return false
	}
	return r.observer.Changed(ctx, r.last, r.judged.Causes[0].Roots[0].Row)
}

func (r *run) lacksOnlyEvidence() bool {
	lasting := []*verdict.Code{cause.AccessDenied, cause.ExpectationUnverifiable, cause.StabilityUnproven}
	return r.judged.Verdict == verdict.Unknown &&
		!slices.ContainsFunc(r.judged.Causes, func(c verdict.Cause) bool { return slices.Contains(lasting, c.Code) })
}
