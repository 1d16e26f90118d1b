// Package flux holds the rules on Flux itself: its components, versions, CRDs and root sync.
package flux

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/workload"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const otherNamespaces verdict.Scope = "other namespaces"

var (
	// SyncGroup holds the findings on the root and its source.
	SyncGroup    = verdict.Topic("sync")
	releaseGroup = verdict.Topic("release")
)

// Install is what follows from a snapshot before any rule has run. Rules only read it.
type Install struct {
	*snapshot.Snapshot
	Want     *snapshot.Expectations
	Registry *profile.Registry

	// Controllers are all that are judged, and Core those of Flux itself.
	Controllers, Core []*install.Controller
	Method            install.Method
	// Minor is the Flux minor that most controllers run, or nil.
	Minor *semver.Version
	// RootReady is the root's Ready condition, except that a failure stands while it is retried.
	RootReady snapshot.Condition
	// Scene has the controllers as the workload rules see them.
	Scene *workload.Scene

	reconcilers []Reconciler
	// wantsFarOperator is set when the operator installed Flux and was not seen beside it.
	wantsFarOperator bool
	// required names the profiles whose faults fail the run. Others only warn.
	required map[string]bool
	// missing says why each Deployment that is not there should be.
	missing map[string]string
}

// Survey works out the install. last is that of the reading before, or nil.
func Survey(last *Install, s *snapshot.Snapshot, want *snapshot.Expectations, registry *profile.Registry) *Install {
	in := &Install{Snapshot: s, Want: want, Registry: registry}
	if last != nil {
		in.RootReady = last.RootReady
	}
	if root := s.Root.Value; root != nil {
		in.RootReady = StandingCondition(in.RootReady, root.Ready)
	}

	all := install.FindAll(registry, s)
	in.Core = install.WithRole(all, profile.RoleFlux)
	for _, c := range in.Core {
		in.reconcilers = append(in.reconcilers, newReconciler(c))
	}
	in.Method, in.Minor = install.MethodOf(in.Core), in.commonMinor()
	if s.Instance.Value != nil {
		in.Method = install.Operator
	}
	// An operator elsewhere is ours only if it installed Flux and none runs beside it.
	in.wantsFarOperator = in.Method == install.Operator && !slices.ContainsFunc(install.Named(all, profile.Operator), in.besideFlux)
	in.Controllers = slices.DeleteFunc(all, func(c *install.Controller) bool {
		return c.Profile.Role == profile.RoleOperator && !in.besideFlux(c) && !in.wantsFarOperator
	})
	in.required, in.missing = in.requiredProfiles(), in.missingControllers()

	in.Scene = in.scene()
	return in
}

func (in *Install) scene() *workload.Scene {
	scene := workload.NewScene(&in.Diagnostics, in.ServerTime)
	scene.Leases, scene.APIServices, scene.StableFor = in.Flux.Leases.Value, in.APIServices, in.Want.StableFor
	scene.SkewUnknown = in.Flux.Leases.Err != nil && !in.Want.Skips(cause.Lease)
	scene.Listed = in.Flux.Owners.Err == nil && (in.Neighbours.OK || !in.mustFindNeighbours())
	for _, c := range in.Controllers {
		scene.Targets = append(scene.Targets, in.target(c))
	}
	scene.Controllers = scene.Targets
	return scene
}

// StandingCondition returns a Ready condition, or the failure before it while that is being retried.
func StandingCondition(last, now snapshot.Condition) snapshot.Condition {
	retrying := now.Current && now.Status != snapshot.True && now.Status != snapshot.False
	// Waiting for a first artifact is no failure.
	if retrying && last.Status == snapshot.False && !awaitsSource.MatchString(last.Message) {
		return last
	}
	return now
}

func (in *Install) besideFlux(c *install.Controller) bool { return c.Workloads == &in.Flux }

func (in *Install) target(c *install.Controller) *workload.Target {
	t := &workload.Target{
		Owner: &c.Owner, Home: in.home(c), OwnsServices: slices.Contains(in.Want.Addons, c.Profile.Name),
		Obsolete: in.brokenByKubernetes(c), Unserved: unservedBy(c),
	}
	if !in.required[c.Profile.Name] {
		t.Weight = verdict.Advisory
	}
	if !in.besideFlux(c) {
		t.Scope = otherNamespaces
	}
	return t
}

// unservedBy finds a probe's path among those that came after an image's version.
func unservedBy(c *install.Controller) func(image, path string) (workload.Remedy, bool) {
	return func(reference, path string) (workload.Remedy, bool) {
		image := profile.ParseImage(reference)
		for _, later := range c.Profile.ProbePaths {
			if version := image.Version(); later.Path != path || version == nil || !version.LessThan(later.Since) {
				continue
			}
			remedy := workload.Remedy{
				Title: fmt.Sprintf("%s does not serve %s, which came in %s", image.Tag, path, profile.Tag(later.Since)),
				Image: image.Repository + ":" + profile.Tag(later.Since),
			}
			if later.ChartSince != "" {
				remedy.Title += "; the chart added that probe in " + later.ChartSince
				remedy.Advice = "Move the image up or the chart down."
			}
			return remedy, true
		}
		return workload.Remedy{}, false
	}
}

// exam is a rule's view: the install, and where its findings go.
type exam struct {
	*Install
	*verdict.Run
}

func examine(judge func(exam)) func(*Install, *verdict.Run) {
	return func(in *Install, r *verdict.Run) { judge(exam{in, r}) }
}

// TargetOf returns a controller as the workload rules see it.
func (in *Install) TargetOf(c *install.Controller) *workload.Target {
	return in.Scene.Targets[slices.Index(in.Controllers, c)]
}

func (e exam) about(c *install.Controller) verdict.Finding { return e.TargetOf(c).About(e.Run) }

// elsewhere starts a finding that rests on evidence from outside Flux's namespace.
func (e exam) elsewhere(subject evidence.Ref) verdict.Finding {
	f := e.About(subject)
	f.Scope = otherNamespaces
	return f
}

func group(c *install.Controller) verdict.Group { return verdict.Group(c.Ref()) }

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
