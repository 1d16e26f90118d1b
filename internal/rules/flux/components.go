package flux

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Components requires that every expected controller exists and is meant to run.
// Skipping it leaves out only what was inferred, never what a flag names.
var Components = verdict.Rule[*Install]{
	ID: "components", Check: cause.Components,
	Reads: workload.PodReads,
	Judge: examine(exam.checkComponents),
}

func (e exam) checkComponents() {
	for _, c := range e.Controllers {
		if !e.Want.Skips(cause.Components) || e.namedByFlag(c) {
			e.Add(e.judgeComponent(c))
		}
	}
	e.checkNeighboursExist()
	if !e.Flux.Owners.OK {
		return
	}
	if len(e.Core) == 0 {
		return
	}
	if len(e.Want.Components) == 0 && !e.Want.Skips(cause.Components) {
		e.Unreadable(e.About(e.Whole), e.APIs.Err, e.Root.Err)
	}
	for name, reason := range e.missing {
		f := e.About(e.deployment(name)).Has(cause.ControllerMissing, "%s does not exist, but %s", name, reason)
		switch isShard := e.Registry.Named(name) == nil; {
		case e.Method == install.Operator:
			f.Advice = "Have the operator reconcile the FluxInstance. If it was removed on purpose, take it out of the instance."
		case isShard:
			f.Advice = "Apply the install's manifests again. If it was removed on purpose, take it out of them."
		}
		e.Add(f.Kubectl(e.Want.Namespace, "get", "deployments"))
	}
}

func (e exam) judgeComponent(c *install.Controller) verdict.Finding {
	f, d := e.about(c), c.Workload
	switch {
	case d.Deleting:
		return f.Has(cause.ControllerMissing, "%s is being deleted", d.Name).Kubectl(d.Namespace, "get", "deployments")
	case d.Replicas == 0 && d.Kind == evidence.KindDaemonSet:
		return f.Has(cause.ScaledToZero, "%s selects no node", d.Name).WithAdvice("Correct its node selector or tolerations.").TentativeIf(!d.Observed)
	case d.Replicas == 0:
		return e.TargetOf(c).Change(f.Has(cause.ScaledToZero, "%s has spec.replicas 0", d.Name), "scale", c.Resource(), "--replicas=1")
	default:
		return f.Holds("exists, and is meant to run")
	}
}

func (e exam) checkNeighboursExist() {
	if !e.mustFindNeighbours() {
		e.Optional(e.elsewhere(e.Whole), e.Neighbours.Err)
	}
	wanted := slices.Clone(e.Want.Addons)
	if e.lacksLocalOperator() && !e.Want.Skips(cause.Components) {
		wanted = append(wanted, profile.Operator)
	}
	for _, name := range wanted {
		if e.Neighbours.OK && len(install.Named(e.Controllers, name)) == 0 {
			// A chart or OLM can leave the label out. Before calling it missing, go by the images.
			namespace, workload, byName := strings.Cut(name, "/")
			if byName {
				f := e.elsewhere(evidence.Ref{Kind: evidence.KindDeployment, Namespace: namespace, Name: workload})
				e.Add(f.Has(cause.ControllerMissing, "%s holds no Deployment, StatefulSet or DaemonSet named %s", namespace, workload).
					WithAdvice("Correct the name, or install it again.").Kubectl(namespace, "get", "deployments,statefulsets,daemonsets"))
				continue
			}
			if !e.NeighboursByImage {
				e.Need(evidence.Need{Topic: snapshot.Neighbours})
			}
			f := e.elsewhere(evidence.Ref{Kind: "Deployment", Name: name}).
				Has(cause.ControllerMissing, "%s was not found in any namespace", name).Run("kubectl", "get", "deployments", "--all-namespaces")
			f.Advice = "Install it again."
			e.Add(f)
		}
	}
}
