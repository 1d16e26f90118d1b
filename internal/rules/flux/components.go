package flux

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Components requires that every expected controller exists and is meant to run.
// Skipping it leaves out only what was inferred, never what a flag names.
var Components = verdict.Rule[*Install]{
	ID: "components", Check: cause.Components,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkComponents),
}

func (e checker) checkComponents() {
	for _, c := range e.Controllers {
		if !e.Want.Skips(cause.Components) || e.namedByFlag(c) {
			e.Add(e.judgeComponent(c))
		}
	}
	e.checkAddonsExist()
	if !e.Flux.Owners.OK {
		return
	}
	if len(e.Core) == 0 {
		return
	}
	if len(e.Want.Components) == 0 && !e.Want.Skips(cause.Components) {
		e.Unreadable(e.About(e.RunSubject), e.APIs.Err, e.Root.Err)
	}
	for name, reason := range e.missing {
		f := e.About(e.deployment(name)).WithCode(cause.ControllerMissing, "%s does not exist, but %s", name, reason)
		switch isShard := e.Registry.Named(name) == nil; {
		case e.Method == install.Operator:
			f.Advice = "Have the operator reconcile the FluxInstance. If it was removed on purpose, take it out of the instance."
		case isShard:
			f.Advice = "Apply the install's manifests again. If it was removed on purpose, take it out of them."
		}
		e.Add(f.WithKubectl(e.Want.Namespace, "get", "deployments"))
	}
}

func (e checker) judgeComponent(c *install.Controller) verdict.Finding {
	f, d := e.about(c), c.Workload
	switch {
	case d.Deleting:
		return f.WithCode(cause.ControllerMissing, "%s is being deleted", d.Name).WithKubectl(d.Namespace, "get", "deployments")
	case d.Replicas == 0 && d.Is(model.KindDaemonSet):
		return f.WithCode(cause.ScaledToZero, "%s selects no node", d.Name).WithAdvice("Correct its node selector or tolerations.").TentativeIf(!d.Observed)
	case d.Replicas == 0:
		return e.TargetOf(c).Change(f.WithCode(cause.ScaledToZero, "%s has spec.replicas 0", d.Name), "scale", c.Resource(), "--replicas=1")
	default:
		return f.Pass("exists, and is meant to run")
	}
}

func (e checker) checkAddonsExist() {
	if !e.mustFindAddons() {
		e.Optional(e.elsewhere(e.RunSubject), e.Addons.Err)
	}
	wanted := slices.Clone(e.Want.Addons)
	if e.lacksLocalOperator() && !e.Want.Skips(cause.Components) {
		wanted = append(wanted, profile.Operator)
	}
	for _, name := range wanted {
		if e.Addons.OK && len(install.Named(e.Controllers, name)) == 0 {
			// A chart or OLM can leave the label out. Before calling it missing, go by the images.
			namespace, workload, byName := strings.Cut(name, "/")
			if byName {
				f := e.elsewhere(model.KindDeployment.Ref(namespace, workload))
				e.Add(f.WithCode(cause.ControllerMissing, "%s holds no Deployment, StatefulSet or DaemonSet named %s", namespace, workload).
					WithAdvice("Correct the name, or install it again.").WithKubectl(namespace, "get", "deployments,statefulsets,daemonsets"))
				continue
			}
			if !e.AddonsByImage {
				e.Need(model.Need{Topic: model.AddonWorkloads})
			}
			f := e.elsewhere(model.KindDeployment.Ref("", name)).
				WithCode(cause.ControllerMissing, "%s was not found in any namespace", name).WithCommand("kubectl", "get", "deployments", "--all-namespaces")
			f.Advice = "Install it again."
			e.Add(f)
		}
	}
}
