package observe

import (
	"context"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// readElsewhere looks for Flux in other namespaces, for a user who named the wrong one.
func (l *look) readElsewhere(ctx context.Context) {
	ctx, cancel := l.client.Briefly(ctx)
	defer cancel()
	found, err := l.findAnywhere(ctx, evidence.KindDeployment, labelled(install.LabelPartOf+"=flux"))
	if err == nil && len(found) == 0 {
		found, err = l.findAnywhere(ctx, evidence.KindDeployment, named(profile.SourceController))
	}
	var namespaces []string
	for _, c := range install.WithRole(found, profile.RoleFlux) {
		if c.Workload.Namespace != l.Want.Namespace {
			namespaces = append(namespaces, c.Workload.Namespace)
		}
	}
	slices.Sort(namespaces)
	l.Elsewhere = evidence.ReadOf(slices.Compact(namespaces), err)
}
