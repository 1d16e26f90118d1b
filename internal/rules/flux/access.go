package flux

import (
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Reads says how the required reads went.
func (in *Install) Reads() reads.Input {
	w := &in.Flux
	errs := []*evidence.Error{reads.Gap(in.APIs), in.Source.Err}
	if in.Want.WantsFlux() {
		errs = append(errs, reads.Gap(w.Owners), reads.Gap(w.ReplicaSets), reads.Gap(w.Pods))
		if !in.Want.Skips(cause.Lease) {
			errs = append(errs, reads.Gap(w.Leases))
		}
		if !in.Want.Skips(cause.Services) {
			errs = append(errs, reads.Gap(w.Services), reads.Gap(w.Endpoints))
		}
	}
	if !in.Want.Skips(cause.Sync) {
		errs = append(errs, reads.Gap(in.Root))
	}
	return reads.Input{Required: errs, Answered: in.APIs.OK || in.Kubernetes.OK || w.Owners.OK, Remedy: in.grant}
}

// grant adds the rbac command that prints the missing permissions.
func (in *Install) grant(f verdict.Finding, denied []evidence.Request) verdict.Finding {
	var flags []string
	namespace := in.Want.Namespace
	for _, request := range denied {
		if request.Verb == "patch" {
			flags = append(flags, "--reconcile")
		}
		switch {
		case request.Namespace == in.Want.Namespace:
		case profile.IsFluxGroup(request.Resource.Group):
			namespace = request.Namespace // The root sync lives apart from Flux.
		default:
			flags = append(flags, "--cluster-reads")
		}
	}
	f = f.Run(append([]string{verdict.Self, "rbac", "-n", namespace}, sortedSet(flags)...)...)
	if in.Flux.Owners.Err.Has(evidence.Forbidden) {
		return f.WithAdvice("Check that Flux is in " + in.Want.Namespace + ", and have these roles granted.")
	}
	return f.WithAdvice("Have these roles granted.")
}
