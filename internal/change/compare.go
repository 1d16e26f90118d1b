package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/predict"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Mode says where the states before and after a change come from.
type Mode int

// The modes.
const (
	// Preflight leads from what the cluster has applied to the working trees, once they are merged.
	Preflight Mode = iota
	// NoCluster leads there from a commit that is taken to be applied.
	NoCluster
	// Merged leads from one commit or artifact to another, which the cluster may have taken already.
	Merged
)

// Request says what to compare.
type Request struct {
	Mode Mode
	// Since is the commit before the change. A Preflight has none, and a merged change may go by Baseline instead.
	Since    string
	Baseline *model.Baseline
	// Head is the commit that ends a merged change. Artifacts stand in for clones, by source.
	Head      string
	Artifacts map[model.Ref]Artifacts

	// Root is the root Kustomization, if there is one, and Namespace is Flux's.
	Root      model.Ref
	Namespace string
	// Controllers run today.
	Controllers []*install.Controller
	Registry    *profile.Registry
	// Flux and Kubernetes are the versions that will replace today's, if any.
	Flux       *semver.Version
	Kubernetes string
	DryRun     expect.DryRun
}

// Artifacts are those of a source before and after a change, as source-controller served them. Before is nil if it is not known.
type Artifacts struct {
	Before, After *source.Tree
	// Outlined is set if the files of Before that differ hold only the names of their objects, which then all seem changed.
	Outlined bool
}

// Result is what a change does.
type Result struct {
	*model.Change
	// Upgrade is nil unless the change alters Flux's own controllers.
	Upgrade *expect.Upgrade
}

// comparison is the work on one cluster.
type comparison struct {
	Request
	cluster   *witness
	builder   *state.Builder
	checkouts checkouts
	summary   *model.Change
	// stayed is as View.Stayed.
	stayed map[model.Ref][]string
}

func newComparison(request Request, cluster state.Cluster, tools state.Tools, live map[model.Ref]*state.FluxObject) *comparison {
	return &comparison{Request: request, cluster: &witness{Cluster: cluster}, summary: &model.Change{}, stayed: map[model.Ref][]string{}, builder: &state.Builder{
		Tools: tools, Live: live, Controllers: request.Controllers, Namespace: request.Namespace, Registry: request.Registry, Wanted: sets.New[model.Ref](),
	}}
}

// unverifiable marks an error that is no bad input, and that makes a run inconclusive.
type unverifiable struct{ error }

func (u unverifiable) Unwrap() error { return u.error }

// inconclusive returns a change that could not be worked out.
func (r Request) inconclusive(err error) *model.Change {
	subject := cmp.Or(r.Root, state.KindNamespace.Ref("", r.Namespace))
	return &model.Change{Predictions: []model.Prediction{predict.Unverified(subject, err, "the change could not be worked out")}}
}

// Compare returns an error for bad input. What goes wrong with the cluster or a build is in the result.
func (w *Workspace) Compare(ctx context.Context, cluster state.Cluster, request Request) (Result, error) {
	if w.failure != nil {
		return Result{Change: request.inconclusive(w.failure)}, nil
	}
	live, errs := state.ListFlux(ctx, cluster)
	if len(errs) > 0 {
		return Result{Change: &model.Change{Errors: errs}}, nil
	}
	return w.compare(ctx, cluster, live, request)
}

func (w *Workspace) compare(ctx context.Context, cluster state.Cluster, live map[model.Ref]*state.FluxObject, request Request) (Result, error) {
	tools, done := w.tools()
	defer done()
	c := newComparison(request, cluster, tools, live)
	result := Result{Change: c.summary}
	var step *state.Step
	err := c.checkOutAll(ctx, w.Clones)
	if err == nil {
		if c.Mode == NoCluster {
			defer c.startWithNearest(ctx)()
		} else {
			defer w.ahead.follow(ctx, c)()
		}
		step, err = c.findStep(ctx)
	}
	if _, inconclusive := errors.AsType[unverifiable](err); inconclusive && ctx.Err() == nil {
		c.summary.Predictions = c.inconclusive(err).Predictions
	} else if err != nil {
		return Result{}, err
	} else {
		c.summarize(ctx, step, predict.Predict(ctx, step, c.checks(step)))
		result.Upgrade = c.upgrade(step)
	}
	c.summary.Errors = append(c.summary.Errors, c.cluster.failures()...)
	sortSummary(c.summary)
	return result, ctx.Err()
}

// findStep builds the states again for as long as they show that the change reaches more that takes a download or a chart.
func (c *comparison) findStep(ctx context.Context) (*state.Step, error) {
	for {
		step, err := c.buildStates(ctx)
		if err != nil {
			return nil, unverifiable{err}
		}
		if c.Mode != Preflight && c.findResumed(ctx, step) {
			continue
		}
		more := step.Wanted().Difference(c.builder.Wanted)
		if c.Mode == NoCluster && len(more) == 0 {
			if c.assumeSources(step) {
				continue
			}
			more = c.wantedWithoutCluster(ctx, step)
		}
		if len(more) == 0 {
			return step, c.checkouts.checkUsed()
		}
		c.builder.Wanted = c.builder.Wanted.Union(more)
	}
}

func (c *comparison) buildStates(ctx context.Context) (*state.Step, error) {
	before := c.applied()
	from, err := c.builder.Current(ctx, c.cluster, before)
	if err != nil {
		return nil, err
	}
	c.checkouts.noteAddresses(from)
	base, beside := from, errgroup.Group{}
	if before.Inventories = false; c.Mode == Preflight {
		beside.Go(func() (err error) {
			base, err = c.builder.Next(ctx, c.cluster, from, before)
			return err
		})
	}
	after := state.View{Files: c.files(true), Trusted: c.Mode == Merged, Flux: c.Flux, Kubernetes: c.Kubernetes}
	to, err := c.builder.Next(ctx, c.clusterIn(from), from, after)
	if err = cmp.Or(beside.Wait(), err); err != nil {
		return nil, err
	}
	return state.NewStep(base, to), nil
}

// applied is the view of what the cluster has taken.
func (c *comparison) applied() state.View {
	return state.View{Files: c.files(false), Trusted: true, Inventories: c.Mode == Preflight, Stayed: c.stayed}
}

// clusterIn returns a cluster that is in the state before the change.
func (c *comparison) clusterIn(from *state.State) state.Cluster {
	if c.Mode == Preflight {
		return c.cluster
	}
	return state.Assumed{Cluster: c.cluster, State: from}
}

func (c *comparison) checks(step *state.Step) predict.Options {
	options := predict.Options{Cluster: c.clusterIn(step.From), DryRun: c.DryRun, Registry: c.builder.Remote}
	if c.Mode != Merged {
		options.Charts = c.builder.Helm
	}
	return options
}

// upgrade says what the rules of an upgrade should judge.
func (c *comparison) upgrade(step *state.Step) *expect.Upgrade {
	manifests := step.To.Manifests
	if manifests == nil || c.Mode != Preflight {
		return nil
	}
	running, _ := install.NewVersions(c.Registry, c.Controllers).Identify()
	release := cmp.Or(state.ReleaseOf(manifests, c.Registry), running)
	if release == nil {
		c.skip("the arguments and APIs of Flux, whose version is not known")
		return nil
	}
	return &expect.Upgrade{To: profile.Tag(release), Manifests: &manifests.Manifests}
}

func (c *comparison) skip(format string, args ...any) {
	c.summary.NotChecked = append(c.summary.NotChecked, fmt.Sprintf(format, args...))
}
