// Package flux holds the rules on Flux itself: its components, CRDs, Services and permissions.
package flux

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/health"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules/controller"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

const otherNamespaces verdict.Scope = "other namespaces"

var (
	// SyncGroup holds the findings on the root and its source.
	SyncGroup = verdict.Topic("sync")
	// ReleaseGroup holds the findings on which release runs.
	ReleaseGroup = verdict.Topic("release")
)

// Install is what follows from a snapshot before any rule has run. Rules only read it.
type Install struct {
	*model.Snapshot
	Want *expect.Expectations
	*install.Versions

	// Controllers are all that are judged.
	Controllers []*install.Controller
	Method      install.Method
	// RootReady is the root's Ready condition, except that a failure stands while it is retried.
	RootReady model.Condition
	// RevisionBefore is what the root had applied at the baseline.
	RevisionBefore string
	// Arrival is nil unless a revision is expected.
	Arrival *Arrival
	// Cluster is for assessing any object, and Set has the controllers as the rules on those see them.
	Cluster *health.Cluster
	Set     *controller.Set

	// wantsFarOperator is set when the operator installed Flux and was not seen beside it.
	wantsFarOperator bool
	// required names the profiles whose faults fail the run. Others only warn.
	required map[string]bool
	// missing says why each Deployment that is not there should be.
	missing map[string]string
}

// NewInstall works out the install. last is that of the reading before, or nil.
func NewInstall(last *Install, s *model.Snapshot, want *expect.Expectations, registry *profile.Registry) *Install {
	in := &Install{Snapshot: s, Want: want}
	if last != nil {
		in.RootReady, in.RevisionBefore, in.Arrival = last.RootReady, last.RevisionBefore, last.Arrival
	}
	in.Arrival = in.Arrival.next(s, want.Revision)
	if root := s.Root.Value; root != nil {
		in.RootReady = health.LastResult(root, in.RootReady)
	}

	all := install.FindAll(registry, s)
	in.Versions = install.NewVersions(registry, install.WithRole(all, profile.RoleFlux))
	in.Method = install.MethodOf(in.Core)
	if s.Instance.Value != nil {
		in.Method = install.Operator
	}
	// An operator elsewhere is ours only if it installed Flux and none runs beside it.
	in.wantsFarOperator = in.Method == install.Operator && !slices.ContainsFunc(install.Named(all, profile.Operator), in.besideFlux)
	in.Controllers = slices.DeleteFunc(all, func(c *install.Controller) bool {
		return c.Profile.Role == profile.RoleOperator && !in.besideFlux(c) && !in.wantsFarOperator
	})
	in.required, in.missing = in.requiredProfiles(), in.missingControllers()

	in.Cluster = health.NewCluster(s)
	in.Cluster.Reconcilers, in.Cluster.SkewUnknown = install.NewReconcilers(want.Namespace, in.Core), s.Flux.Leases.Err != nil && !want.Skips(cause.Lease)
	in.Cluster.Reached = in.Arrival.Reached
	for _, was := range ptr.Deref(s.Objects.Before, model.Baseline{}).Objects {
		if root := s.Root.Value; root != nil && was.Ref == root.Ref {
			in.RevisionBefore = was.Revision
		}
	}
	if want.Tenant {
		in.Cluster.Reconcilers = nil
	}
	in.Set = &controller.Set{
		Cluster: in.Cluster, Leases: s.Flux.Leases.Value, APIServices: s.APIServices, StableFor: want.StableFor,
		Listed: s.Flux.Owners.Err == nil && (s.Addons.OK || !in.mustFindAddons()),
	}
	for _, c := range in.Controllers {
		in.Set.Targets, in.Cluster.Leaders = append(in.Set.Targets, in.target(c)), append(in.Cluster.Leaders, &c.Owner)
	}
	return in
}

func (in *Install) besideFlux(c *install.Controller) bool { return c.Workloads == &in.Flux }

func (in *Install) target(c *install.Controller) *health.Target {
	t := &health.Target{
		Owner: &c.Owner, Home: in.home(c), OwnsServices: slices.Contains(in.Want.Addons, c.Profile.Name),
		Obsolete: in.BrokenByKubernetes(c), Unserved: unservedBy(c),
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
func unservedBy(c *install.Controller) func(image, path string) (health.Remedy, bool) {
	return func(reference, path string) (health.Remedy, bool) {
		image := profile.ParseImage(reference)
		for _, later := range c.Profile.ProbePaths {
			if version := image.Version(); later.Path != path || version == nil || !version.LessThan(later.Since) {
				continue
			}
			remedy := health.Remedy{
				Title: fmt.Sprintf("%s does not serve %s, which came in %s", image.Tag, path, profile.Tag(later.Since)),
				Image: image.Repository + ":" + profile.Tag(later.Since),
			}
			if later.ChartSince != "" {
				remedy.Title += "; the chart added that probe in " + later.ChartSince
				remedy.Advice = "Move the image up or the chart down."
			}
			return remedy, true
		}
		return health.Remedy{}, false
	}
}

// checker is a rule's view: the install, and where its findings go.
type checker struct {
	*Install
	*verdict.Run
}

func check(judge func(checker)) func(*Install, *verdict.Run) {
	return func(in *Install, r *verdict.Run) { judge(checker{in, r}) }
}

// TargetOf returns a controller as the rules on those see it.
func (in *Install) TargetOf(c *install.Controller) *health.Target {
	return in.Set.Targets[slices.Index(in.Controllers, c)]
}

func (e checker) about(c *install.Controller) verdict.Finding { return e.TargetOf(c).About(e.Run) }

// elsewhere starts a finding that rests on evidence from outside Flux's namespace.
func (e checker) elsewhere(subject model.Ref) verdict.Finding {
	f := e.About(subject)
	f.Scope = otherNamespaces
	return f
}

func group(c *install.Controller) verdict.Group { return verdict.Group(c.Ref()) }

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// KubernetesVersion is nil if it could not be read.
func (in *Install) KubernetesVersion() *semver.Version {
	return profile.ParseVersion(in.Kubernetes.Value)
}

// BrokenByKubernetes reports whether a controller needs an API that this Kubernetes removed.
func (in *Install) BrokenByKubernetes(c *install.Controller) bool {
	return in.KubernetesVersion() != nil && c.Traits().BrokenBy(in.KubernetesVersion())
}
