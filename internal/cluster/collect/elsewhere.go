package collect

import (
	"context"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// readElsewhere looks for Flux in other namespaces, for a user who named the wrong one.
func (d *draft) readElsewhere(ctx context.Context) {
	ctx, cancel := d.client.WithRequestTimeout(ctx)
	defer cancel()
	found, err := d.findAnywhere(ctx, model.KindDeployment, labelled(install.LabelPartOf+"=flux"))
	if err == nil && len(found) == 0 {
		found, err = d.findAnywhere(ctx, model.KindDeployment, named(profile.SourceController))
	}
	var namespaces []string
	for _, c := range install.WithRole(found, profile.RoleFlux) {
		if c.Workload.Namespace != d.Want.Namespace {
			namespaces = append(namespaces, c.Workload.Namespace)
		}
	}
	slices.Sort(namespaces)
	d.Elsewhere = model.ReadOf(slices.Compact(namespaces), err)
}
