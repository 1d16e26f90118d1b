package collect

import (
	"cmp"
	"context"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Install is what must be known of Flux before a change to it can be worked out.
type Install struct {
	// Controllers is empty if there is no Flux to compare with. The readings will say why.
	Controllers []*install.Controller
	// Root has no name if there is none.
	Root     model.Ref
	Baseline *model.Baseline
}

// ReadInstall comes before the readings, as working a change out may take longer than one of those.
// discovered is called as soon as the APIs are known, and runs beside the remaining reads.
func (o *Collector) ReadInstall(ctx context.Context, discovered func(*kube.Discovery)) (Install, *model.Error) {
	d := &draft{Collector: o, Snapshot: &model.Snapshot{Brief: true}}
	o.client.LogIn(ctx)
	together(
		func() { d.readAPIs(ctx) },
		func() { d.Flux.Owners, _ = d.listDeployments(ctx) },
		unless(o.Baseline == nil, func() { d.identify(ctx) }),
	)
	// The first reading has to bring the baseline too, as only readings are recorded.
	o.identified = false
	found := Install{Controllers: install.WithRole(install.Find(o.Registry, &d.Flux), profile.RoleFlux), Baseline: d.Objects.Before}
	together(func() { d.readSync(ctx, found.Controllers) }, unless(d.APIs.Err != nil, func() { discovered(d.discovery) }))
	if err := cmp.Or(d.APIs.Err, d.Flux.Owners.Err, d.Root.Err, d.Objects.Identity.Err); err != nil || o.mismatch != nil {
		return Install{}, err
	}
	if root := d.Root.Value; root != nil {
		found.Root = root.Ref
	}
	return found, nil
}
