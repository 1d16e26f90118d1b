package upgrade

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/managed"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Arguments requires that the target's controllers know the flags and feature gates that they will be given.
var Arguments = verdict.Rule[*managed.Set]{
	ID: "upgrade-arguments", Check: cause.Version,
	Reads: access.ListPodsAndOwners,
	Judge: check(checker.checkArguments),
}

// Coverage requires that the target's arguments leave no object unwatched, and refuse none of their references.
var Coverage = verdict.Rule[*managed.Set]{
	ID: "upgrade-coverage", Check: cause.Version,
	Reads: append(access.ListFlux, access.ListPodsAndOwners...),
	Judge: check(checker.checkCoverage),
}

func (e checker) controllersAfter() []*install.Controller {
	return install.ControllersAfter(e.Registry, e.Want.Namespace, e.Core, ptr.Deref(e.Want.Upgrade.Manifests, expect.Manifests{}).Controllers, e.target)
}

func (e checker) inManifests(c *install.Controller) bool {
	return slices.ContainsFunc(ptr.Deref(e.Want.Upgrade.Manifests, expect.Manifests{}).Controllers,
		func(planned expect.ManifestController) bool { return planned.Deployment == c.Workload.Name })
}

func (e checker) checkArguments() {
	for _, c := range e.controllersAfter() {
		f := e.About(c.Ref())
		f.Group, f.Title = verdict.Topic("arguments of "+c.Name), "the target would exit on one of its arguments"
		for _, gate := range c.Gates() {
			// The operator sets this one itself, as the release needs it.
			if e.Method == install.Operator && gate == "ObjectLevelWorkloadIdentity" {
				continue
			}
			if slices.Contains(e.Registry.RetiredGates(c.Profile.Name, e.target), gate) {
				e.Add(e.About(c.Ref()).WithCode(cause.BehaviourChanged, "Flux %s has retired the feature gate %s", profile.Minor(e.target), gate).WithAdvice("Remove it."))
			}
		}
		accepted, known := e.Registry.Arguments(c.Profile.Name, c.Version)
		if !known {
			e.OmitAs("the flags and feature gates of " + c.Name + ", whose version in " + profile.Tag(e.target) + " this plugin has not read")
			continue
		}
		var wrong []string
		for _, flag := range sets.List(sets.KeySet(c.Spec.Flags).Difference(accepted.Flags)) {
			wrong = append(wrong, "has no flag --"+flag)
		}
		for _, gate := range sets.List(sets.New(c.Gates()...).Difference(accepted.Gates)) {
			wrong = append(wrong, "has no feature gate "+gate)
		}
		for flag, value := range c.Spec.Flags {
			if err := accepted.CheckValue(flag, value); err != nil {
				wrong = append(wrong, fmt.Sprintf("refuses %q: %v", value, err))
			}
		}
		for _, argument := range wrong {
			bad := f.WithCode(cause.BadArgument, "%s %s %s", c.Profile.Name, profile.Tag(c.Version), argument)
			if !e.inManifests(c) {
				// It may be upstream's own, which the new manifests drop.
				bad = bad.WithStatus(verdict.Warn).WithAdvice("It runs with that today. If a patch adds it, remove it; pass the folder with -k to be sure.")
			}
			e.Add(bad)
		}
	}
}

func (e checker) checkCoverage() {
	// A clone shows the objects after the change too, so its predictions say this better, unless -f or -k has other manifests.
	if e.Want.Change.Predicts() && !e.Want.Change.BesideManifests {
		return
	}
	after := e.controllersAfter()
	for _, o := range e.active() {
		today := e.Cluster.Reconcilers.Of(o).Coverage
		if today.Watcher == nil {
			continue
		}
		f, coverage := e.About(o.Ref), install.CoverageOf(o, after)
		f.Group, f.Origin = verdict.Topic("the coverage of "+o.String()), e.Origin(o.Ref)
		for _, reason := range coverage.Reasons {
			f = f.WithEvidence("after the change, " + reason)
		}
		switch {
		case coverage.Watcher == nil:
			e.Add(f.WithCode(cause.NotWatched, "no %s would watch %s", model.KindOf(o.Ref).Controller, o.Ref).WithTitle("no controller would watch it after the change"))
		case coverage.Refused && !today.Refused:
			e.Add(f.WithCode(cause.ReferenceDenied, "%s refers to %s", o.Ref, o.Source).WithTitle("the controller would refuse its reference to another namespace"))
		}
	}
}
