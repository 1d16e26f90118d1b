package verify

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/collect"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
)

// watched is a cluster, as a watcher sees it.
type watched interface {
	Identify(context.Context) (model.ClusterID, error)
	Survey(ctx context.Context, whole bool) (*model.Survey, error)
	// Judge is one run. It returns nil if ctx ends first.
	Judge(context.Context, Options) (*outcome, error)
	// Sent counts the requests so far.
	Sent() int64
}

// outcome is the end of one run.
type outcome struct {
	*watch.Judgement
	report *Report
	// root is the source of the root sync. Its name is empty if there is none.
	root model.Ref
}

type watchedCluster struct {
	*collect.Surveyor
	config *rest.Config
	client *kube.Client
	sent   atomic.Int64
}

func newWatchedCluster(config *rest.Config, options WatchOptions) (_ *watchedCluster, err error) {
	c := &watchedCluster{config: rest.CopyConfig(config)}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, &c.sent} })
	plan := access.Plan{}.Insert(access.ListFlux...).Insert(access.ListDeployments, access.GetNamespace)
	if options.Notify && options.EventsAddr == "" {
		plan.Insert(access.CreateServiceProxy)
	}
	if c.client, err = kube.NewClient(c.config, plan); err != nil {
		return nil, err
	}
	c.Surveyor = collect.NewSurveyor(collect.New(c.client, collect.Config{Want: options.expectations(), Registry: options.Profiles.orEmbedded(), Plan: plan}))
	return c, nil
}

func (c *watchedCluster) Sent() int64 { return c.sent.Load() }

func (c *watchedCluster) Judge(ctx context.Context, options Options) (*outcome, error) {
	want := options.expectations()
	want.BaselineIsEarlier = true
	s, report, err := verify(ctx, c.config, options, want)
	if report == nil || report.EndedBy == EndedByInterrupt {
		return nil, err
	}
	o := &outcome{Judgement: watch.NewJudgement(&s.judged), report: report}
	o.Verdict, o.After.Context, o.After.SavedAt = string(report.Verdict), report.Cluster.Context, report.StartedAt
	if root := s.last.Root.Value; root != nil {
		o.root = root.Source
	}
	// What an earlier reading saw under way may have ended well since.
	if !o.Whole && !slices.ContainsFunc(report.Causes, func(c Cause) bool { return c.Settled }) {
		o.makeInconclusive()
	}
	return o, nil
}

// makeInconclusive turns a failure into a verdict that tells nobody to roll back.
func (o *outcome) makeInconclusive() {
	if o.report.Verdict == Fail {
		o.report.Verdict, o.Verdict = Inconclusive, string(Inconclusive)
	}
}

func (c *watchedCluster) sender(options WatchOptions) notify.Sender {
	if options.EventsAddr != "" {
		return notify.ToAddress(options.EventsAddr)
	}
	return notify.ThroughAPIServer(c.client, options.expectations().Namespace)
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
