package verify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/collect"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
)

// watchedCluster gives a watcher its surveys and its runs.
type watchedCluster struct {
	*collect.Surveyor
	options WatchOptions
	config  *rest.Config
	client  *kube.Client
	sent    atomic.Int64
}

func newWatchedCluster(config *rest.Config, options WatchOptions) (_ *watchedCluster, err error) {
	c := &watchedCluster{options: options, config: rest.CopyConfig(config)}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, &c.sent} })
	plan := access.Plan{}.Insert(access.ListFlux...).Insert(access.ListDeployments, access.GetNamespace)
	if options.Notify && options.EventsAddr == "" {
		plan.Insert(access.CreateServiceProxy)
	}
	if !options.InFluxNamespace {
		plan.Insert(access.GetServiceProxy, access.ListEndpointSlices, access.CreatePortForward)
	}
	if c.client, err = kube.NewClient(c.config, plan); err != nil {
		return nil, err
	}
	c.Surveyor = collect.NewSurveyor(collect.New(c.client, collect.Config{Want: options.expectations(), Registry: options.Profiles.orEmbedded(), Plan: plan}))
	return c, nil
}

func (c *watchedCluster) Sent() int64 { return c.sent.Load() }

func (c *watchedCluster) Judge(ctx context.Context, asked watch.Run) (*watch.Judgement, error) {
	options := c.options.Options
	options.Baseline, options.ExpectRevision, options.Timeout = nil, asked.Revision, asked.Timeout
	// A watcher has neither the logins nor the certificates for other hosts.
	options.NoFetch, options.artifacts = true, map[model.Ref]change.Artifacts{}
	for source, files := range asked.Changes {
		options.artifacts[source] = change.Artifacts(files)
	}
	if asked.Before != nil {
		options.Baseline = baselineOf(*asked.Before)
	}
	if asked.Timeout == 0 {
		options.StableFor, options.Progress = 0, nil
	}
	if asked.Progress != nil {
		options.afterReading = func(s *session) {
			asked.Progress(func() *watch.Judgement { return c.judgement(asked, s, &Report{}) })
		}
	}
	want := options.expectations()
	want.BaselineIsEarlier = true
	s, report, err := verify(ctx, c.config, options, want)
	if report == nil || report.EndedBy == EndedByInterrupt {
		return nil, err
	}
	return c.judgement(asked, s, report), nil
}

func (c *watchedCluster) judgement(asked watch.Run, s *session, report *Report) *watch.Judgement {
	j := watch.NewJudgement(asked, &s.judged, report.EndedBy != "", func(found verdict.Cause) (string, string) {
		described := s.describeCause(found)
		return text.Clean(described.Summary), text.Clean(adviceForWatch(described).Advice)
	})
	j.After.Context, j.After.SavedAt = report.Cluster.Context, report.StartedAt
	if root := s.last.Root.Value; root != nil {
		j.Root = root.Source
	}
	if !j.Whole {
		j.Gap = unreadable(report)
	}
	j.Publish = func(conclusion watch.Conclusion) error {
		report.Causes = slices.Concat(each(report.Causes, adviceForWatch), each(j.Losses, describeLoss))
		report.Verdict, report.Watch = Verdict(conclusion.Verdict), describeWatch(conclusion)
		report.StartedAt, report.DurationSeconds = conclusion.Began.UTC().Truncate(time.Second), float64(conclusion.Took.Milliseconds())/1000
		return c.options.Report(report)
	}
	return j
}

func unreadable(report *Report) error {
	i := slices.IndexFunc(report.Causes, func(c Cause) bool { return c.Inconclusive })
	if i < 0 {
		return errors.New("a reading of the cluster has gaps")
	}
	c := report.Causes[i]
	// No report is printed, so this alone says which read failed, and why.
	what := append([]string{c.Code, c.Summary}, c.Evidence[:min(1, len(c.Evidence))]...)
	return fmt.Errorf("%s. %s", strings.Join(what, ": "), c.Fix)
}

func baselineOf(cluster model.Baseline) *Baseline {
	var b Baseline
	b.file.Clusters = []model.Baseline{cluster}
	return &b
}

// countingTransport spans the clients of all runs.
type countingTransport struct {
	next http.RoundTripper
	sent *atomic.Int64
}

func (t countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.sent.Add(1)
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t countingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
