package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/collect"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/recording"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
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
	workspace, err := options.openClones(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer workspace.Close()
	r := &run{workspace: workspace, session: session{want: want, caller: options.Caller, startedAt: time.Now()}, options: options, interrupted: ctx.Err}
	if err := r.prepare(ctx, config); err != nil {
		return nil, nil, err
	}
	if options.Record != nil {
		r.recorder = recording.NewWriter(options.Record, recording.Header{StartedAt: r.startedAt.UTC(), Context: r.caller.Context, Expectations: *want})
	}

	interrupted := waiters.Poller{Timeout: r.options.Timeout, Requests: r.requests}.Poll(ctx, r) != nil
	if err := r.collector.ErrAnotherCluster(); err != nil {
		return nil, nil, fmt.Errorf("cannot verify the context %q: %w", r.caller.Context, err)
	}
	end := recording.End{By: string(r.ending(interrupted)), Duration: time.Since(r.startedAt)}
	r.recorder.Write(recording.Entry{End: &end})
	return &r.session, r.report(Ending(end.By), end.Duration), r.recorder.Err()
}

// prepare does all that comes before the first reading, and completes the expectations with what the clones show.
func (r *run) prepare(ctx context.Context, config *rest.Config) (err error) {
	if len(r.workspace.Clones) > 0 && !r.want.Change.Predicts() {
		if r.history, err = resolveRevisions(ctx, r.workspace.Clones, r.want); err != nil {
			return err
		}
		r.want.HasRepo = true
	}
	if err := r.connect(config); err != nil || r.want.Change == nil {
		return err
	}
	if r.want.Change.Predicts() {
		r.workspace.BuildAhead(ctx, r.options.request(r.want))
	}
	upgrade, err := r.readChange(ctx)
	if err == nil && upgrade != nil {
		expectUpgrade(r.want, upgrade)
		r.early, err = nil, r.connect(config)
	}
	// What the change cost is no reason to put off a reading.
	sent, before := r.requests, r.requests()
	r.requests = func() int64 { return sent() - before }
	return err
}

// connect picks the rules, and makes a collector that is held to what they declare.
func (r *run) connect(cluster *rest.Config) error {
	r.session = newSession(r.want, r.options.Profiles.orEmbedded(), r.caller, r.startedAt)
	config := collect.Config{Want: r.want, Registry: r.options.Profiles.orEmbedded(), Plan: r.judge.Plan()}
	client, err := kube.NewClient(cluster, config.Plan)
	if err != nil {
		return fmt.Errorf("the cluster's configuration is not usable: %w", err)
	}
	if r.want.Manifests != nil {
		config.Manifests = r.options.Manifests.file
	}
	if r.options.Baseline != nil {
		config.Baseline = &r.options.Baseline.file
	}
	if r.history != nil {
		config.Repo = r.history
	}
	r.client, r.collector, r.requests = client, collect.New(client, config), client.Sent
	return nil
}

// run is the Poller's Reader: it has the collector read, and the judge say what that means.
type run struct {
	session
	options   Options
	client    *kube.Client
	collector *collect.Collector
	workspace *change.Workspace
	// history is nil unless there is a clone to compare revisions in.
	history  *history
	recorder *recording.Writer
	requests func() int64
	// change is nil unless it is read from a clone.
	change *model.Change
	// early is a first reading that was taken while the change was worked out, or nil.
	early *model.Snapshot
	// interrupted reports whether the caller has given up.
	interrupted func() error
}

func (r *run) Read(ctx context.Context, reading waiters.Reading) waiters.Next {
	s := r.early
	if r.early = nil; s == nil {
		s = r.collector.Read(ctx, reading, r.judged.Unmet())
	}
	if r.collector.ErrAnotherCluster() != nil {
		return waiters.Next{Done: true}
	}
	if r.last == nil {
		s.Change = r.change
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
	if r.options.afterReading != nil {
		r.options.afterReading(&r.session)
	}
	next.Soon = r.collector.RequestReconcile(ctx, s, judged.RequestReconcile)
	return next
}

// Changed watches the evidence behind the first cause. A pass needs that cause
// gone, so there is no need to watch the others.
func (r *run) Changed(ctx context.Context) bool {
	if len(r.judged.Causes) == 0 || r.judged.Causes[0].Roots[0].Check == cause.Change {
		return false
	}
	return r.collector.Changed(ctx, r.last, r.judged.Causes[0].Roots[0].Row)
}

func (r *run) lacksOnlyEvidence() bool {
	lasting := []*verdict.Code{cause.AccessDenied, cause.ExpectationUnverifiable, cause.StabilityUnproven}
	return r.judged.Verdict == verdict.Unknown &&
		!slices.ContainsFunc(r.judged.Causes, func(c verdict.Cause) bool { return slices.Contains(lasting, c.Code) })
}
