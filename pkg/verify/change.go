package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/live"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// SourceRepo is a local clone that stands for one source, of any kind.
type SourceRepo struct {
	// Source is NAMESPACE/NAME.
	Source string
	Dir    string
}

// DryRun says whether Options.Preflight may send objects to the API server. A dry run changes nothing.
type DryRun string

// The modes of a dry run.
const (
	// DryRunAuto sends what the caller may, and names the rest as not checked. It is the default.
	DryRunAuto = DryRun(expect.DryRunAuto)
	// DryRunServer makes a run inconclusive if the caller may not.
	DryRunServer = DryRun(expect.DryRunServer)
	// DryRunClient sends only reads and access reviews.
	DryRunClient = DryRun(expect.DryRunClient)
)

// repos returns all clones, the main one first.
func (o *Options) repos() []SourceRepo {
	if o.Repo == "" {
		return o.SourceRepos
	}
	return slices.Concat([]SourceRepo{{Dir: o.Repo}}, o.SourceRepos)
}

// change is nil unless there is a clone, and a way to know what came before.
func (o *Options) change() *expect.Change {
	switch {
	case o.Preflight:
		alone := o.UpgradeTo == "" && o.UpgradeKubernetesTo == "" && o.Manifests == nil && len(o.Addons)+len(o.Components)+len(o.ExtraComponents) == 0
		return &expect.Change{DryRun: expect.DryRun(cmp.Or(o.DryRun, DryRunAuto)), SkipFluxHealth: alone || o.noCluster, NoCluster: o.noCluster, BesideManifests: o.Manifests != nil}
	case o.Since != "", o.Baseline != nil && len(o.repos())+len(o.artifacts) > 0:
		return &expect.Change{Since: o.Since}
	default:
		return nil
	}
}

func (o *Options) validateChange() error {
	seen := map[string]bool{}
	for _, repo := range o.SourceRepos {
		if !isNamespacedName(repo.Source) || repo.Dir == "" {
			return fmt.Errorf("%q is not of the form NAMESPACE/NAME=DIR", repo.Source+"="+repo.Dir)
		} else if seen[repo.Source] {
			return fmt.Errorf("the source %s is given two clones", repo.Source)
		}
		seen[repo.Source] = true
	}
	switch {
	case len(o.repos()) == 0 && (o.Preflight || o.Since != ""):
		return errors.New("a change cannot be read without a clone; pass --repo")
	case len(o.repos()) > 0 && o.ExpectRevision == "" && o.change() == nil:
		return errors.New("a clone is of use only with an expected revision, --since or a baseline")
	case o.DryRun != "" && !o.Preflight:
		return errors.New("a dry run is of use only in the preflight of a clone")
	case o.Preflight && (o.scope() != nil || o.ExpectRevision != "" || o.Reconcile):
		return errors.New("a preflight judges a change that is yet to be merged, and cannot wait for one")
	case o.change() != nil && (o.Sync == expect.None || slices.Contains(o.Components, expect.None)):
		return errors.New("a change cannot be read when the sync is left out")
	}
	return allAmong("dry run", []string{string(cmp.Or(o.DryRun, DryRunAuto))}, []string{string(DryRunAuto), string(DryRunServer), string(DryRunClient)})
}

// request says what to compare, as far as that is known without the cluster.
func (o *Options) request(want *expect.Expectations) change.Request {
	request := change.Request{
		Mode: change.Preflight, Since: want.Change.Since, Artifacts: o.artifacts,
		Namespace: want.Namespace, Registry: o.Profiles.orEmbedded(), DryRun: want.Change.DryRun,
	}
	if revision, _ := profile.ParseRevision(want.Revision); !want.Change.Predicts() {
		request.Mode, request.Head = change.Merged, revision.Digest()
	}
	if want.Upgrade != nil {
		request.Flux = profile.ParseVersion(want.Upgrade.To)
	}
	if version := profile.ParseKubernetes(want.Upgrade.KubernetesTarget()); version != nil {
		request.Kubernetes = profile.Tag(version)
	}
	return request
}

// compare has the change worked out against the cluster. The error is for bad input: what could not be read is in the result.
func (r *run) compare(ctx context.Context) (change.Result, error) {
	var cluster *live.Cluster
	flux, failure := r.collector.ReadInstall(ctx, func(discovery *kube.Discovery) {
		cluster = live.New(r.client, discovery)
		state.Prefetch(ctx, cluster)
	})
	if failure != nil {
		return change.Result{Change: &model.Change{Errors: []*model.Error{failure}}}, nil
	} else if len(flux.Controllers) == 0 {
		return change.Result{Change: &model.Change{}}, nil
	}
	if r.want.Change.SkipsFluxHealth() {
		// All that such a reading has to show is that Flux is there, so it need not be the latest.
		var reading sync.WaitGroup
		defer reading.Wait()
		reading.Go(func() { r.early = r.collector.Read(ctx, waiters.Reading{}, nil) })
	}
	request := r.options.request(r.want)
	request.Root, request.Controllers, request.Baseline = flux.Root, flux.Controllers, flux.Baseline
	return r.workspace.Compare(ctx, cluster, request)
}

// readChange works the change out for the first reading to carry. The time that it takes comes off the wait.
func (r *run) readChange(ctx context.Context) (upgrade *expect.Upgrade, err error) {
	incomplete := func() bool { return err == nil && slices.ContainsFunc(r.change.Errors, (*model.Error).Transient) }
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var result change.Result
		result, err = r.compare(ctx)
		r.change, upgrade = result.Change, result.Upgrade
		return !incomplete() || time.Since(r.startedAt) >= min(r.options.Timeout, verdict.Slowly), nil
	})
	// A baseline can do without the clone, and did before it could use one.
	optional := !r.want.Change.Predicts() && !r.want.Change.HasSince()
	switch {
	case ctx.Err() != nil:
		return nil, nil
	case err != nil && r.changeIsOptional():
		r.change, err = &model.Change{NotChecked: []string{"what the commits change: " + err.Error()}}, nil
	case optional && err == nil && len(r.change.Errors) > 0 && !incomplete():
		r.change = &model.Change{NotChecked: []string{"what the commits change: " + r.change.Errors[0].Error()}}
	}
	if err == nil && r.want.Change.SkipsFluxHealth() {
		r.change.NotChecked = append(r.change.NotChecked, "whether Flux works today")
	}
	if r.options.Timeout = max(r.options.Timeout-time.Since(r.startedAt), 0); incomplete() {
		r.options.Timeout = 0 // No reading can make up for it.
	}
	r.want.Timeout = r.options.Timeout
	return upgrade, err
}

// changeIsOptional is true for a watcher, and if the clone may be there only to tell which commit contains which.
func (r *run) changeIsOptional() bool {
	return len(r.options.artifacts) > 0 ||
		!r.want.Change.Predicts() && !r.want.Change.HasSince() && r.options.ExpectRevision != "" && len(r.options.SourceRepos) == 0
}

// expectUpgrade has the rules of a preflight judge what a change does to Flux itself. What the user asked for comes first.
func expectUpgrade(want *expect.Expectations, implied *expect.Upgrade) {
	want.Upgrade = cmp.Or(want.Upgrade, &expect.Upgrade{})
	want.Upgrade.To = cmp.Or(want.Upgrade.To, implied.To)
	if profile.SameTag(want.Upgrade.To, implied.To) {
		want.Upgrade.Manifests = cmp.Or(want.Upgrade.Manifests, implied.Manifests)
	}
}
