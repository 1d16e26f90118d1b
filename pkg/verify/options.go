package verify

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// DefaultNamespace is where Flux is installed unless told otherwise.
const DefaultNamespace = "flux-system"

// DefaultPodUptime is how long the pods of a rollout must stay up under Options.Managed.
const DefaultPodUptime = 30 * time.Second

// Options says what to require and how long to wait. The zero value judges the
// present state of the Flux in DefaultNamespace.
type Options struct {
	Namespace string
	// Timeout is the deadline of the whole wait. A run ends at most five seconds
	// after it. Zero does not wait for the cluster to change.
	Timeout time.Duration
	// NoFailFast waits for the deadline even when a cause has settled.
	NoFailFast bool
	// StableFor is how long everything must hold, with no restart or change of leader.
	StableFor time.Duration
	// NoPodUptime lets Managed pass a rollout as soon as its pods are Ready. Otherwise
	// they must stay up for StableFor or, as far as Timeout allows, for DefaultPodUptime.
	NoPodUptime bool
	// NoLogs reads no log, at the cost of the causes that only a log shows.
	NoLogs bool

	// Components replaces, and ExtraComponents adds to, the controllers that must
	// exist. The one component "none" leaves only Addons.
	Components, ExtraComponents []string
	// Addons, each a profile's name or the NAMESPACE/NAME of any Deployment, StatefulSet
	// or DaemonSet, must be healthy. Others that are found only give warnings.
	Addons []string

	// ExpectVersion is a release (v2.8.8) or a range (2.8.x).
	ExpectVersion string
	// ExpectRevision is a Flux revision, a commit SHA or a prefix of one.
	ExpectRevision string
	// Repo is the folder of a local clone. With it, ExpectRevision also accepts any
	// applied commit that contains the expected one. It needs the git program.
	Repo string
	// SourceRepos are further clones. Repo stands for the root's source, and every source with its URL and ref.
	SourceRepos []SourceRepo
	// Preflight judges what the clones' working trees will do once they are merged. Unless other
	// options ask about Flux, how that works today is not judged. Building may outlast Timeout.
	Preflight bool
	DryRun    DryRun
	// Since judges what the commits from this revision of the first clone to its HEAD change. It
	// implies Managed, and that HEAD as ExpectRevision. A fault in what they leave alone only warns.
	Since string
	// Base and Paths are for PreflightWithoutCluster: the revision that is taken to be applied, by default the
	// default branch of the clone's remote, and the folders that the roots apply, by default those that the repository bootstraps.
	Base  string
	Paths []string
	// NoFetch contacts nothing but the API server. Otherwise, with a clone, the chart repositories,
	// registries and Git remotes that a change rests on are read too.
	NoFetch bool
	// AllowHosts are the private hosts that a change may lead to, beside those that are in use already.
	AllowHosts []string
	// CacheDir is where charts are kept. By default it is under the user's cache folder.
	CacheDir string
	// Fetching, if set, is told of each download as it begins.
	Fetching func(what string)
	// Manifests should be running or, with UpgradeTo, are those of the target.
	Manifests *Manifests
	// UpgradeTo also requires that the cluster may be upgraded to this release.
	UpgradeTo string
	// UpgradeKubernetesTo also requires that Flux, its add-ons and all that it applies
	// can run on this Kubernetes, such as 1.35.
	UpgradeKubernetesTo string
	// Profiles replaces the built-in ones.
	Profiles *Profiles

	// Sync is the root Kustomization as [namespace/]name, "none", or empty to find it.
	Sync string
	// Reconcile asks the root source and then the root Kustomization to reconcile,
	// and requires both answers. ReconcileAll implies that and Managed, and also asks
	// whatever has yet to take the change. No other option writes to the cluster.
	Reconcile, ReconcileAll bool

	// Managed also judges Flux's objects, and all that they applied.
	Managed bool
	// Baseline implies Managed. A fault that it notes only warns.
	Baseline *Baseline
	// Only implies Managed, and narrows it to some namespaces. Ignore leaves out the objects that
	// match globs of the form Kind/namespace/name.
	Only, Ignore []string

	// Wait, if set, names objects that must work, in place of Flux. Secrets are never read.
	Wait []Objects

	// Strict makes warnings fail.
	Strict bool
	// Skip lists ids of checks to leave out.
	Skip []string

	// Record, if set, receives the evidence for Replay.
	Record io.Writer
	// Progress, if set, receives the report so far after each reading that does not end the run.
	Progress func(*Report)
	// Caller words the commands that a report suggests.
	Caller Caller

	// afterReading is Progress for a watcher, which needs more than the report.
	afterReading func(*session)
	noCluster    bool
	// artifacts stand in for clones in a merged change.
	artifacts map[model.Ref]change.Artifacts
}

// Caller is how the user reaches this program and the cluster.
type Caller struct {
	// Program defaults to "kubectl fluxverify".
	Program             string
	Context, Kubeconfig string
}

func (o *Options) expectations() *expect.Expectations {
	want := &expect.Expectations{
		Namespace:  cmp.Or(o.Namespace, DefaultNamespace),
		Components: o.Components, ExtraComponents: o.ExtraComponents, Addons: o.Profiles.orEmbedded().WithParts(o.Addons),
		Version: strings.TrimSpace(o.ExpectVersion), Revision: strings.TrimSpace(o.ExpectRevision),
		Change: o.change(), Sync: o.Sync, Reconcile: o.Reconcile || o.ReconcileAll, ReconcileAll: o.ReconcileAll, Timeout: o.Timeout, NoLogs: o.NoLogs, StableFor: o.StableFor,
		Managed: o.scope(), HasBaseline: o.Baseline != nil, InFleet: o.Baseline != nil && o.Baseline.forFleet, Wait: o.queries(),
		NoFailFast: o.NoFailFast, Strict: o.Strict, Skip: each(o.Skip, func(id string) verdict.Check { return verdict.Check(id) }),
	}
	if want.Managed != nil && !o.NoPodUptime {
		want.MinPodUptime = cmp.Or(o.StableFor, DefaultPodUptime)
	}
	if o.Manifests != nil {
		if want.Manifests = &o.Manifests.file.Manifests; o.Manifests.file.FromInstance && o.UpgradeTo == "" {
			want.Version = cmp.Or(want.Version, want.Manifests.Version)
		}
	}
	if o.Profiles != nil {
		want.Profiles = o.Profiles.registry.Overrides()
	}
	if o.UpgradeTo != "" {
		want.Upgrade, want.Manifests = &expect.Upgrade{To: strings.Trim(o.UpgradeTo, "= "), Manifests: want.Manifests}, nil
	}
	if o.UpgradeKubernetesTo != "" {
		want.Upgrade = cmp.Or(want.Upgrade, &expect.Upgrade{})
		want.Upgrade.Kubernetes = strings.TrimSpace(o.UpgradeKubernetesTo)
	}
	return want
}
