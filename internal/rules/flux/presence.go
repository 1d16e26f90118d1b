package flux

import (
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/fluxapi"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Presence cannot be skipped: every other rule holds for no controllers at all.
var Presence = verdict.Rule[*Install]{
	ID: "presence", Check: cause.Components,
	Reads: append([]access.Rule{fluxapi.GetInstance, access.ListLeases}, workload.PodReads...),
	Judge: examine(func(e exam) {
		e.checkFluxExists()
		e.noteUnlisted()
		for _, stopped := range e.StoppedSyncControllers() {
			e.Vital(stopped)
		}
	}),
}

func (e exam) checkFluxExists() {
	if !e.Flux.Owners.OK || len(e.Core) > 0 {
		return
	}
	f := e.About(e.Whole)
	e.Vital(verdict.Group(e.Whole))
	e.Omit(e.Elsewhere.Err)
	if elsewhere := e.Elsewhere.Value; len(elsewhere) > 0 && e.Instance.Value == nil {
		f = f.Has(cause.NamespaceNotFound, "%s holds no Flux controller", e.Want.Namespace).Run(verdict.Self, "-n", elsewhere[0])
		f.Title = "Flux is not here but in " + strings.Join(elsewhere, " and ")
		e.Add(f)
		return
	}
	f = f.Has(cause.FluxNotFound, "%s holds no Flux controller", e.Want.Namespace).Run("kubectl", "get", "deployments", "--all-namespaces")
	if instance := e.Instance.Value; instance != nil {
		f.DependsOn = []verdict.Group{verdict.Group(instance.Ref)}
	}
	e.Add(f)
}

// noteUnlisted keeps each check from holding for no controllers when they could not be listed.
func (e exam) noteUnlisted() {
	if e.needsNeighbours() && !e.Neighbours.Tried() {
		e.Need(evidence.Need{Topic: snapshot.Neighbours})
	}
	for _, check := range cause.FluxChecks() {
		// The root is named by the controllers, so its own rule reports this.
		if e.Want.Skips(check) || check == cause.Sync {
			continue
		}
		f := verdict.Finding{Row: verdict.Row{Check: check, Subject: e.Whole}}
		e.Unreadable(f, e.Flux.Owners.Err)
		f.Scope = otherNamespaces
		if e.needsNeighbours() && !e.Neighbours.Tried() {
			e.Postpone(f)
		}
		// A sync that fails on a webhook is a failure whether or not its add-on can be read.
		if e.mustFindNeighbours() {
			e.Unreadable(f, e.Neighbours.Err)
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
