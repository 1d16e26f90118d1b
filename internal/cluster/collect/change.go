package collect

import (
	"cmp"
	"context"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/live"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/predict"
)

// ReadChange works out what the clones change. It comes before the readings, as a build may take
// longer than one of those. The upgrade is nil unless the change alters Flux's own controllers.
// The error is for bad input: what could not be read is in the change.
func (o *Collector) ReadChange(ctx context.Context, clones []change.Clone) (*model.Change, *expect.Upgrade, error) {
	d := &draft{Collector: o, Snapshot: &model.Snapshot{Brief: true}}
	o.client.LogIn(ctx)
	together(
		func() { d.readAPIs(ctx) },
		func() { d.Flux.Owners, _ = d.listDeployments(ctx) },
		unless(o.Baseline == nil, func() { d.identify(ctx) }),
	)
	// The first reading has to bring the baseline too, as only readings are recorded.
	o.identified = false
	controllers := install.WithRole(install.Find(o.Registry, &d.Flux), profile.RoleFlux)
	d.readSync(ctx, controllers)
	if err := cmp.Or(d.APIs.Err, d.Flux.Owners.Err, d.Root.Err, d.Objects.Identity.Err); err != nil {
		return &model.Change{Errors: []*model.Error{err}}, nil, nil
	} else if len(controllers) == 0 || o.mismatch != nil {
		return &model.Change{}, nil, nil // The readings will say what is wrong.
	}

	request := change.Request{
		Clones: clones, Since: o.Want.Change.Since, Baseline: d.Objects.Before,
		Namespace: o.Want.Namespace, Controllers: controllers, Registry: o.Registry,
	}
	if revision, err := profile.ParseRevision(o.Want.Revision); err == nil && !o.Want.Change.Predicts() {
		request.Head = revision.Digest()
	}
	if root := d.Root.Value; root != nil {
		request.Root = root.Ref
	}
	if o.Want.Upgrade != nil {
		request.Target = profile.ParseVersion(o.Want.Upgrade.To)
	}
	cluster := live.New(o.client, d.discovery)
	comparison, err := change.Compare(ctx, cluster, request)
	if err != nil {
		return nil, nil, err
	}
	if o.Want.Change.Predicts() {
		predict.Predict(ctx, cluster, comparison, o.Want.Change.DryRun)
	}
	if o.Want.Change.SkipsFluxHealth() {
		comparison.Skip("whether Flux works today")
	}
	var upgrade *expect.Upgrade
	if comparison.Manifests != nil {
		running, _ := install.NewVersions(o.Registry, controllers).Identify()
		if release := cmp.Or(comparison.Release(), running); release != nil {
			upgrade = &expect.Upgrade{To: profile.Tag(release), Manifests: comparison.Manifests}
		} else {
			comparison.Skip("the arguments and APIs of Flux, whose version is not known")
		}
	}
	return comparison.Finish(), upgrade, nil
}
