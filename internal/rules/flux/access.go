package flux

import (
	"regexp"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/reads"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Reads says how the required reads went.
func (in *Install) Reads() reads.Input {
	w := &in.Flux
	errs := []*model.Error{reads.Gap(in.APIs), in.Source.Err}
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

// The API server names the caller only in its message.
var deniedUser = regexp.MustCompile(`User "(?:system:serviceaccount:([^:"]+):)?([^"]+)" cannot`)

// grant adds the rbac command that prints the missing permissions, bound to the caller.
func (in *Install) grant(f verdict.Finding, denied []*model.Error) verdict.Finding {
	var flags, binding []string
	namespace := in.Want.Namespace
	for _, err := range denied {
		request := err.Request
		if root := in.Root.Value; request.Verb == "patch" && root != nil && !in.Want.Change.Predicts() {
			flags = append(flags, "--reconcile", "--sync="+root.Name, "--source="+root.Source.Name)
		}
		switch {
		case in.Want.Change.Predicts() && (request.Verb == "patch" || (request.Verb == "create" && request.Resource != access.CreateReview.GroupResource())):
			flags = append(flags, "--dry-run")
		case in.Want.Change.Predicts() && request.Namespace != in.Want.Namespace:
			flags = append(flags, "--dry-run=client")
		case in.readsManaged(request):
			flags = append(flags, "--managed")
		case request.Namespace == in.Want.Namespace:
		case profile.IsFluxGroup(request.Resource.Group) && request.Namespace != "":
			namespace = request.Namespace // The root sync lives apart from Flux.
		default:
			flags = append(flags, "--cluster-reads")
		}
		if user := deniedUser.FindStringSubmatch(err.Message); user != nil {
			binding = bindingTo(user[1], user[2])
		}
	}
	if slices.Contains(flags, "--dry-run") {
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "--dry-run=client" })
	}
	f = f.WithCommand(slices.Concat([]string{verdict.Self, "rbac", "-n", namespace}, sortedSet(flags), binding)...)
	if in.Flux.Owners.Err.Has(model.Forbidden) {
		return f.WithAdvice("Check that Flux is in " + in.Want.Namespace + ", and have an administrator apply what this prints.")
	}
	return f.WithAdvice("Have an administrator apply what this prints.")
}

func (in *Install) readsManaged(request model.Request) bool {
	return in.Want.Managed != nil && request.Verb == "list" && (request.Namespace == "" || slices.Contains(in.Want.Managed.Only, request.Namespace))
}

func bindingTo(accountNamespace, name string) []string {
	if accountNamespace != "" {
		return []string{"--service-account=" + accountNamespace + "/" + name}
	}
	return []string{"--user=" + name}
}
