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

// Presence cannot be skipped: every other rule holds for no controllers at all.
var Presence = verdict.Rule[*Install]{
	ID: "presence", Check: cause.Components,
	Reads: append([]access.Rule{access.GetInstance, access.ListLeases, access.ListStatefulSets, access.ListDaemonSets}, access.ListPodsAndOwners...),
	Judge: check(func(e checker) {
		e.checkFluxExists()
		e.noteUnlisted()
		for _, stopped := range e.StoppedSyncControllers() {
			e.BlocksDelivery(stopped)
		}
	}),
}

func (e checker) checkFluxExists() {
	if !e.Flux.Owners.OK || len(e.Core) > 0 {
		return
	}
	f := e.About(e.RunSubject)
	e.BlocksDelivery(verdict.Group(e.RunSubject))
	e.Omit(e.Elsewhere.Err)
	if elsewhere := e.Elsewhere.Value; len(elsewhere) > 0 && e.Instance.Value == nil {
		f = f.WithCode(cause.NamespaceNotFound, "%s holds no Flux controller", e.Want.Namespace).WithCommand(verdict.Self, "-n", elsewhere[0])
		f.Title = "Flux is not here but in " + strings.Join(elsewhere, " and ")
		e.Add(f)
		return
	}
	f = f.WithCode(cause.FluxNotFound, "%s holds no Flux controller", e.Want.Namespace).WithCommand("kubectl", "get", "deployments", "--all-namespaces")
	if instance := e.Instance.Value; instance != nil {
		f.DependsOn = []verdict.Group{verdict.Group(instance.Ref)}
	}
	e.Add(f)
}

// noteUnlisted keeps each check from holding for no controllers when they could not be listed.
func (e checker) noteUnlisted() {
	if e.needsAddons() && !e.Addons.Tried() {
		e.Need(model.Need{Topic: model.AddonWorkloads})
	}
	for _, check := range cause.FluxChecks() {
		// The root is named by the controllers, so its own rule reports this.
		if e.Want.Skips(check) || check == cause.Sync {
			continue
		}
		f := verdict.Finding{Row: verdict.Row{Check: check, Subject: e.RunSubject}}
		e.Unreadable(f, e.Flux.Owners.Err)
		f.Scope = otherNamespaces
		if e.needsAddons() && !e.Addons.Tried() {
			e.Postpone(f)
		}
		// A sync that fails on a webhook is a failure whether or not its add-on can be read.
		if e.mustFindAddons() {
			e.Unreadable(f, e.Addons.Err)
		}
	}
}

// StoppedSyncControllers returns the source and kustomize controllers that are missing or not at work.
func (in *Install) StoppedSyncControllers() []verdict.Group {
	var stopped []verdict.Group
	for _, name := range []string{profile.SourceController, profile.KustomizeController} {
		controllers := install.Named(in.Core, name)
		if !slices.ContainsFunc(controllers, func(c *install.Controller) bool { return !c.IsShard() }) {
			stopped = append(stopped, verdict.Group(in.deployment(name)))
		}
		for _, c := range controllers {
			if !c.AtWork() {
				stopped = append(stopped, group(c))
			}
		}
	}
	return stopped
}
