package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
)

// expectedProfiles maps each Flux controller that must exist to the reason.
func (j *judge) expectedProfiles() map[string]string {
	expected := map[string]string{}
	because := func(reason string, names ...string) {
		for _, name := range names {
			expected[name] = reason
		}
	}
	switch {
	case !j.want.WantsFlux():
		return expected
	case len(j.want.Components) > 0:
		because("--components lists it", j.want.Components...)
	case j.s.Instance.Value != nil:
		because("the FluxInstance lists it", j.s.Instance.Value.Components...)
	default:
		for _, p := range profile.Embedded().All() {
			if crd := j.impliedBy(p); crd != "" {
				because("its API "+crd+" is served", p.Name)
			}
		}
	}
	because("--components-extra lists it", j.want.ExtraComponents...)
	return expected
}

// impliedBy returns a served API that only this Flux controller would act on.
func (j *judge) impliedBy(p *profile.Profile) string {
	// These installs ship the CRDs of controllers that are switched off.
	core := p.Name == profile.SourceController || p.Name == profile.KustomizeController
	if p.Role != profile.RoleFlux || (j.method == install.AllInOne && !core) || (j.method == install.AKS && !p.Default) {
		return ""
	}
	for _, api := range p.APIs {
		if !api.Borrowed && len(j.s.APIs.Value[api.CRD]) > 0 {
			return api.CRD
		}
	}
	return ""
}

// expectedDeployments maps each Deployment that must exist by name to the reason.
func (j *judge) expectedDeployments() map[string]string {
	expected := map[string]string{}
	if len(j.want.Components) > 0 {
		return expected
	}
	if root := j.s.Root.Value; root != nil {
		for _, entry := range root.Deployments {
			name, inFlux := strings.CutPrefix(entry, j.want.Namespace+"/")
			isController := func(p string) bool { return name == p || strings.HasPrefix(name, p+"-shard") }
			if inFlux && slices.ContainsFunc(profile.Embedded().Names(profile.RoleFlux), isController) {
				expected[name] = "the root's inventory lists it"
			}
		}
	}
	if instance := j.s.Instance.Value; instance != nil {
		for _, name := range instance.Shards {
			expected[name] = "the FluxInstance lists its shard"
		}
	}
	if j.want.Manifests != nil {
		for _, c := range j.want.Manifests.Controllers {
			expected[c.Deployment] = "the manifests hold it"
		}
	}
	return expected
}

func (j *judge) requiredProfiles() map[string]bool {
	required := map[string]bool{}
	for name := range j.expectedProfiles() {
		required[name] = true
	}
	for _, name := range j.want.Addons {
		required[name] = true
	}
	for _, c := range j.controllers {
		switch c.Profile.Role {
		case profile.RoleFlux:
			required[c.Profile.Name] = required[c.Profile.Name] || len(j.want.Components) == 0
		case profile.RoleOperator:
			required[c.Profile.Name] = j.method == install.Operator
		case profile.RoleAddon:
			required[c.Profile.Name] = required[c.Profile.Name] || j.blocksSync(c)
		}
	}
	return required
}

func (j *judge) lacksLocalOperator() bool { return j.wantsFarOperator && j.s.Flux.Deployments.OK }

func (j *judge) mustFindNeighbours() bool { return len(j.want.Addons) > 0 || j.lacksLocalOperator() }

func (j *judge) needsNeighbours() bool { return j.mustFindNeighbours() || j.blockingWebhook() != "" }

func (j *judge) deploymentSubject(name string) string {
	return evidence.Ref{Kind: "Deployment", Namespace: j.want.Namespace, Name: name}.String()
}

func (j *judge) checkComponents() {
	j.noteUnlisted(cause.Components)
	for _, c := range j.controllers {
		j.add(j.judgeComponent(c))
	}
	j.checkNeighboursExist()
	if !j.s.Flux.Deployments.OK {
		return
	}
	j.checkInstance()

	if len(j.flux) == 0 {
		return
	}
	if len(j.want.Components) == 0 {
		j.unreadable(Finding{Check: cause.Components, Subject: j.namespace()}, j.s.APIs.Err, j.s.Root.Err)
	}
	missing := j.expectedDeployments()
	maps.DeleteFunc(missing, func(name, _ string) bool {
		return slices.ContainsFunc(j.s.Flux.Deployments.Value, func(d evidence.Deployment) bool { return d.Name == name })
	})
	for name, reason := range j.expectedProfiles() {
		if len(slices.DeleteFunc(install.Named(j.flux, name), (*install.Controller).IsShard)) == 0 {
			missing[name] = reason
		}
	}
	for name, reason := range missing {
		j.add(Finding{Check: cause.Components, Subject: j.deploymentSubject(name)}.
			has(cause.ControllerMissing, "%s does not exist, but %s", name, reason).kubectl(j.want.Namespace, "get", "deployments"))
	}
}

func (j *judge) judgeComponent(c *install.Controller) Finding {
	f, d := j.about(cause.Components, c), c.Deployment
	switch {
	case d.Deleting:
		return f.has(cause.ControllerMissing, "%s is being deleted", d.Name).kubectl(d.Namespace, "get", "deployments")
	case d.Replicas == 0:
		return f.has(cause.ScaledToZero, "%s has spec.replicas 0", d.Name).kubectl(d.Namespace, "scale", "deployment/"+d.Name, "--replicas=1")
	default:
		return f.holds("exists, and is meant to run")
	}
}

// checkFluxExists cannot be skipped: every other check holds for no controllers at all.
func (j *judge) checkFluxExists() {
	if !j.s.Flux.Deployments.OK || len(j.flux) > 0 {
		return
	}
	f := Finding{Check: cause.Components, Subject: j.namespace()}
	j.omit(j.s.Elsewhere.Err)
	if elsewhere := j.s.Elsewhere.Value; len(elsewhere) > 0 && j.s.Instance.Value == nil {
		f = f.has(cause.NamespaceNotFound, "%s holds no Flux controller", j.want.Namespace).run(Self, "-n", elsewhere[0])
		f.Title = "Flux is not here but in " + strings.Join(elsewhere, " and ")
		j.add(f)
		return
	}
	f = f.has(cause.FluxNotFound, "%s holds no Flux controller", j.want.Namespace).run("kubectl", "get", "deployments", "--all-namespaces")
	if instance := j.s.Instance.Value; instance != nil {
		f.explainedBy = []string{instance.String()}
	}
	j.add(f)
}

func (j *judge) checkNeighboursExist() {
	if !j.mustFindNeighbours() {
		j.optional(Finding{Check: cause.Components, Subject: j.namespace(), neighbour: true}, j.s.Neighbours.Err)
	}
	wanted := slices.Clone(j.want.Addons)
	if j.lacksLocalOperator() {
		wanted = append(wanted, profile.Operator)
	}
	for _, name := range wanted {
		if j.s.Neighbours.OK && len(install.Named(j.controllers, name)) == 0 {
			// A chart or OLM can leave the label out. Before calling it missing, go by the images.
			j.out.Needs.Neighbours = j.out.Needs.Neighbours || !j.s.NeighboursByImage
			f := Finding{Check: cause.Components, Subject: "Deployment/" + name, neighbour: true}.
				has(cause.ControllerMissing, "%s was not found in any namespace", name).run("kubectl", "get", "deployments", "--all-namespaces")
			f.Advice = "Install it again."
			j.add(f)
		}
	}
}

func (j *judge) checkInstance() {
	f := Finding{Check: cause.Components, Subject: evidence.Ref{Kind: "FluxInstance", Namespace: j.want.Namespace, Name: "flux"}.String()}
	if j.method != install.Operator {
		// The labels would have shown an operator's install, so a denial hides nothing.
		if j.s.Instance.Err.Transient() {
			j.unreadable(f, j.s.Instance.Err)
		}
		return
	}
	if j.unreadable(f, j.s.Instance.Err) {
		return
	}
	for _, operator := range install.Named(j.controllers, profile.Operator) {
		f.explainedBy = append(f.explainedBy, operator.Subject())
	}
	f = f.kubectl(j.want.Namespace, "describe", "fluxinstance", "flux")
	switch instance := j.s.Instance.Value; {
	case instance == nil:
		j.add(f.has(cause.InstanceNotReady, "the operator installed the controllers, but the FluxInstance is gone"))
	case !instance.Ready.Current:
		j.add(f.has(cause.InstanceNotReady, "the operator has not reconciled the present spec"))
	case instance.Ready.Status == conditionFalse:
		j.add(f.has(cause.InstanceNotReady, "%s: %s", instance.Ready.Reason, instance.Ready.Message))
	case instance.Ready.Status != conditionTrue:
		j.add(f.has(cause.SyncPending, "the operator is reconciling: %s", instance.Ready.Message))
	default:
		j.add(f.holds("Ready at %s", instance.Applied))
	}
}
