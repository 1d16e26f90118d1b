package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/collect"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/gitrepo"
	"github.com/fluxverify/kubectl-fluxverify/internal/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/recording"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Evidence can call for more: a sync's error for a webhook, its add-on, and that one's log.
const maxExplanations = 4

// Run waits for a verdict on the cluster. If ctx ends first, the report so far is
// inconclusive and ended by interrupt.
//
// The report is nil if the options or the config are invalid, or the baseline is
// of another cluster. If only writing to
// Options.Record fails, both the report and the error are returned.
func Run(ctx context.Context, config *rest.Config, options Options) (*Report, error) {
	_, report, err := verify(ctx, config, options, options.expectations())
	return report, err
}

func verify(ctx context.Context, config *rest.Config, options Options, want *expect.Expectations) (*session, *Report, error) {
	if err := options.Validate(); err != nil {
		return nil, nil, err
	}
	r := &run{session: newSession(want, options.Profiles.orEmbedded(), options.Caller, time.Now()), options: options, interrupted: ctx.Err}
	client, err := kube.NewClient(config, r.judge.Plan())
	if err != nil {
		return nil, nil, fmt.Errorf("the cluster's configuration is not usable: %w", err)
	}
	if r.collector, err = r.newCollector(ctx, client); err != nil {
		return nil, nil, err
	}
	if options.Record != nil {
		r.recorder = recording.NewWriter(options.Record, recording.Header{StartedAt: r.startedAt.UTC(), Context: r.caller.Context, Expectations: *want})
	}

	interrupted := waiters.Poller{Timeout: options.Timeout, Requests: client.Sent}.Poll(ctx, r) != nil
	if err := r.collector.ErrAnotherCluster(); err != nil {
		return nil, nil, fmt.Errorf("cannot verify the context %q: %w", r.caller.Context, err)
	}
	end := recording.End{By: string(r.ending(interrupted)), Duration: time.Since(r.startedAt)}
	r.recorder.Write(recording.Entry{End: &end})
	return &r.session, r.report(Ending(end.By), end.Duration), r.recorder.Err()
}

func (r *run) newCollector(ctx context.Context, client *kube.Client) (_ *collect.Collector, err error) {
	config := collect.Config{Want: r.want, Registry: r.options.Profiles.orEmbedded(), Plan: r.judge.Plan()}
	if r.want.Manifests != nil {
		config.Manifests = r.options.Manifests.file
	}
	if r.options.Baseline != nil {
		config.Baseline = &r.options.Baseline.file
	}
	if r.options.Repo != "" {
		if config.Repo, err = gitrepo.Open(ctx, r.options.Repo, r.want.Revision); r.options.RepoIsGuess {
			err = nil
		}
		r.want.HasRepo = config.Repo != nil
	}
	return collect.New(client, config), err
}

// run is the Poller's Reader: it has the collector read, and the judge say what that means.
type run struct {
	session
	options   Options
	collector *collect.Collector
	recorder  *recording.Writer
	// interrupted reports whether the caller has given up.
	interrupted func() error
}

func (r *run) Read(ctx context.Context, reading waiters.Reading) waiters.Next {
	s := r.collector.Read(ctx, reading, r.judged.Unmet())
	if r.collector.ErrAnotherCluster() != nil {
		return waiters.Next{Done: true}
	}
	judged := r.judge.Step(r.judged, s)
	for i := 0; i < maxExplanations && len(judged.Needs) > 0; i++ {
		asked := judged.Needs
		r.collector.Explain(ctx, s, asked)
		if judged = r.judge.Step(r.judged, s); slices.Equal(judged.Needs, asked) {
			break
		}
	}
	if r.interrupted() != nil {
		return waiters.Next{}
	}
	r.last, r.judged = s, judged
	if r.recorder != nil {
		r.recorder.Write(recording.Entry{Reading: judged.WithShownLogs(s)})
	}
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
	next.Soon = r.collector.RequestReconcile(ctx, s, judged.RequestReconcile)
	return next
}

// Changed watches the evidence behind the first cause. A pass needs that cause
// gone, so there is no need to watch the others.
func (r *run) Changed(ctx context.Context) bool {
	if len(r.judged.Causes) == 0 {
		return false
	}
	return r.collector.Changed(ctx, r.last, r.judged.Causes[0].Roots[0].Row)
}

func (r *run) lacksOnlyEvidence() bool {
	lasting := []*verdict.Code{cause.AccessDenied, cause.ExpectationUnverifiable, cause.StabilityUnproven}
	return r.judged.Verdict == verdict.Unknown &&
		!slices.ContainsFunc(r.judged.Causes, func(c verdict.Cause) bool { return slices.Contains(lasting, c.Code) })
}
