package verify

import (
	"cmp"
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
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

const (
	// overtime is how long past the deadline the last look and its diagnosis may take.
	overtime = 4500 * time.Millisecond
	// handover is how long past the deadline an earlier look may delay the last.
	handover = time.Second
	// A last look that lacks evidence is repeated, every retryPause, until retryUntil past the deadline.
	retryUntil = 2500 * time.Millisecond
	retryPause = 200 * time.Millisecond

	// Looks and glances together stay under ten requests a second.
	lookRequestsPerSecond = 6
	glancePause           = 500 * time.Millisecond
	minLookPause          = 2 * time.Second
	maxLookPause          = 4 * time.Second
	// earlyLookRate and earlyLookBurst ration the looks that glances bring forward.
	earlyLookRate  = 9
	earlyLookBurst = 40

	// Evidence can call for more: a sync's error for a webhook, its add-on, and that one's log.
	maxExplanations = 4
)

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
		options: options, client: client,
	}
	var manifests *manifest.File
	if r.want.Manifests != nil {
		manifests = options.Manifests.file
	}
	r.observer = observe.New(client, r.want, profile.Embedded(), r.judge.Plan(), manifests)
	if options.Record != nil {
		r.recorder = recording.NewWriter(options.Record, recording.Header{StartedAt: r.startedAt.UTC(), Context: r.caller.Context, Expectations: *r.want})
	}

	interrupted := waiters.Loop(ctx, r.round) != nil
	end := recording.End{By: string(r.ending(interrupted)), Duration: r.elapsed()}
	r.recorder.Write(recording.Entry{End: &end})
	return r.report(Ending(end.By), end.Duration), r.recorder.Err()
}

// run decides when to look. What a look means is up to the session.
type run struct {
	session
	options  Options
	client   *kube.Client
	observer *observe.Observer
	recorder *recording.Writer
	nextLook time.Duration
}

func (r *run) elapsed() time.Duration { return time.Since(r.startedAt) }

func (r *run) round(ctx context.Context) (pause time.Duration, done bool) {
	deadline := r.options.Timeout
	if r.elapsed() < r.nextLook && !r.glance(ctx) {
		return min(glancePause, r.nextLook-r.elapsed()), false
	}

	sent, last := r.client.Sent(), r.elapsed() >= deadline
	if !r.look(ctx, last) {
		return 0, false
	}
	now := r.elapsed()
	if r.judged.Done || (last && (now >= deadline+retryUntil || !r.worthRetrying())) {
		return 0, true
	}
	if r.options.Progress != nil {
		r.options.Progress(r.report("", now))
	}

	cost := time.Duration(r.client.Sent()-sent) * time.Second / lookRequestsPerSecond
	r.nextLook = min(now+min(max(cost, minLookPause), maxLookPause), cmp.Or(r.judged.Due, deadline), deadline)
	if target := r.judged.Nudge; target != nil {
		bounded, cancel := context.WithDeadline(ctx, r.startedAt.Add(deadline+retryUntil))
		defer cancel()
		r.observer.RequestReconcile(bounded, r.last, *target)
		r.nextLook = min(r.nextLook, now+glancePause)
	}
	if last {
		return retryPause, false
	}
	return min(glancePause, r.nextLook-r.elapsed()), false
}

// look takes and judges one look, unless the caller's context ends meanwhile.
func (r *run) look(caller context.Context, last bool) (taken bool) {
	limit := r.options.Timeout + handover
	if last {
		limit = r.options.Timeout + overtime
	}
	ctx, cancel := context.WithDeadline(caller, r.startedAt.Add(limit))
	defer cancel()

	began := r.elapsed()
	couldEnd := last || r.last == nil || (r.judged.Due > 0 && began >= r.judged.Due) || r.judged.Holding
	s := r.observer.Look(ctx, began, !couldEnd)
	judged := r.judge.Step(r.judged, s)
	for i := 0; i < maxExplanations && len(judged.Needs) > 0; i++ {
		r.observer.Explain(ctx, s, judged.Needs)
		judged = r.judge.Step(r.judged, s)
	}
	if caller.Err() != nil {
		return false
	}
	r.last, r.judged = s, judged
	r.recorder.Write(recording.Entry{Look: s})
	return true
}

// glance reports whether the evidence behind the first cause has changed. A pass
// needs that cause gone, so there is no need to watch the others.
func (r *run) glance(ctx context.Context) bool {
	if len(r.judged.Causes) == 0 || r.judged.Holding || !r.want.WantsFlux() {
		return false
	}
	watched := r.judged.Causes[0].Roots[0]
	affordable := float64(r.client.Sent()) <= earlyLookBurst+earlyLookRate*r.elapsed().Seconds()
	return watched.Check != cause.Access && affordable && r.observer.Changed(ctx, r.last, watched.Check, watched.Subject)
}

// worthRetrying reports whether the verdict lacks only evidence that may come in a moment.
func (r *run) worthRetrying() bool {
	lasting := []*verdict.Code{cause.AccessDenied, cause.ExpectationUnverifiable, cause.StabilityUnproven}
	return r.judged.Verdict == verdict.Unknown &&
		!slices.ContainsFunc(r.judged.Causes, func(c verdict.Cause) bool { return slices.Contains(lasting, c.Code) })
}

// session is the fold of the judge over looks, which a run and a replay share.
type session struct {
	want      *snapshot.Expectations
	caller    Caller
	startedAt time.Time

	// last is nil until a look has been judged.
	last   *snapshot.Snapshot
	judge  *rules.Judge
	judged rules.Judgement
}

func newSession(want *snapshot.Expectations, caller Caller, startedAt time.Time) session {
	return session{want: want, caller: caller, startedAt: startedAt, judge: rules.New(want, profile.Embedded())}
}

func (s *session) ending(interrupted bool) Ending {
	switch {
	case interrupted || s.last == nil:
		return EndedByInterrupt
	case s.judged.Verdict == verdict.Pass:
		return EndedByPass
	case s.judged.Done:
		return EndedBySettled
	default:
		return EndedByDeadline
	}
}
