package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// DefaultNamespace is where Flux is installed unless told otherwise.
const DefaultNamespace = "flux-system"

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

	// Components replaces, and ExtraComponents adds to, the controllers that must
	// exist. The one component "none" leaves only Addons.
	Components, ExtraComponents []string
	// Addons must be healthy. Others that are found only give warnings.
	Addons []string

	// ExpectVersion is a release (v2.8.8) or a range (2.8.x).
	ExpectVersion string
	// ExpectRevision is a Flux revision, a commit SHA or a prefix of one.
	ExpectRevision string
	// Repo is the folder of a local clone. With it, ExpectRevision also accepts any
	// applied commit that contains the expected one. It needs the git program.
	Repo string
	// Manifests should be running or, with UpgradeTo, are those of the target.
	Manifests *Manifests
	// UpgradeTo also requires that the cluster may be upgraded to this release.
	UpgradeTo string

	// Sync is the root Kustomization as [namespace/]name, "none", or empty to find it.
	Sync string
	// Reconcile asks the root source and then the root Kustomization to reconcile,
	// and requires both answers. It is the only option that writes to the cluster.
	Reconcile bool

	// Managed also judges Flux's objects, and the workloads that they applied.
	Managed bool
	// Baseline implies Managed. Only what worked then, or is new, can fail the run.
	Baseline *Baseline
	// Only narrows Managed to some namespaces, and Ignore leaves out the objects that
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
	// Progress, if set, receives the report so far after each look that does not end the run.
	Progress func(*Report)
	// Caller words the commands that a report suggests.
	Caller Caller
}

// Caller is how the user reaches this program and the cluster.
type Caller struct {
	// Program defaults to "kubectl fluxverify".
	Program             string
	Context, Kubeconfig string
}

// Validate returns the error that Run would, without needing a cluster.
func (o *Options) Validate() error {
	return cmp.Or(o.validateObjects(), o.validateScope(), o.validateNames(), o.validateWait(), o.validateSync(), o.validateVersions())
}

func (o *Options) validateNames() error {
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return fmt.Errorf("%q is not a valid name for a namespace", o.Namespace)
	}
	for _, check := range cause.CheckIDs() {
		if slices.Contains(o.Skip, string(check)) && !slices.Contains(cause.FluxChecks(), check) {
			return fmt.Errorf("the %s check cannot be skipped", check)
		}
	}
	components := slices.Concat(o.Components, o.ExtraComponents)
	if slices.Contains(o.Components, snapshot.None) {
		switch {
		case len(components) > 1:
			return errors.New(`the component "none" cannot be combined with others`)
		case len(o.Addons) == 0:
			return errors.New(`the component "none" leaves nothing to verify without an add-on`)
		case o.ExpectVersion != "" || o.Manifests != nil || o.UpgradeTo != "":
			return errors.New(`a version of Flux cannot be checked with the component "none"`)
		}
		components = nil
	}
	if o.scope() == nil && !slices.ContainsFunc(cause.FluxChecks(), func(check verdict.Check) bool { return !slices.Contains(o.Skip, string(check)) }) {
		return errors.New("skipping every check leaves nothing to verify")
	}
	return cmp.Or(
		allAmong("check", o.Skip, cause.CheckNames()),
		allAmong("component", components, profile.Embedded().Names(profile.RoleFlux)),
		allAmong("add-on", o.Addons, profile.Embedded().Names(profile.RoleAddon)),
	)
}

func allAmong(what string, names, known []string) error {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown %s %q%s", what, name, cmp.Or(text.Suggest(name, known), "; the choices are "+strings.Join(known, ", ")))
		}
	}
	return nil
}

func (o *Options) validateWait() error {
	switch {
	case o.Timeout < 0:
		return errors.New("the timeout cannot be negative")
	case o.StableFor < 0:
		return errors.New("the stable-for period cannot be negative")
	case o.StableFor > 0 && o.StableFor >= o.Timeout:
		return fmt.Errorf("the stable-for period (%s) must be shorter than the timeout (%s)", o.StableFor, o.Timeout)
	default:
		return nil
	}
}

func (o *Options) validateSync() error {
	parts := strings.Split(o.Sync, "/")
	if o.Sync != "" && (len(parts) > 2 || slices.ContainsFunc(parts, func(part string) bool { return len(validation.IsDNS1123Subdomain(part)) > 0 })) {
		return fmt.Errorf("the sync %q is not of the form [NAMESPACE/]NAME", o.Sync)
	}
	if want := o.expectations(); want.Skips(cause.Sync) && (o.ExpectRevision != "" || o.Reconcile) {
		return errors.New("a revision or a reconcile cannot be required when the sync is left out")
	}
	if o.Repo != "" && o.ExpectRevision == "" {
		return errors.New("a clone is of use only with an expected revision")
	}
	if o.ExpectRevision != "" {
		if _, err := profile.ParseRevision(o.ExpectRevision); err != nil {
			return fmt.Errorf("the expected revision %w", err)
		}
	}
	return nil
}

func (o *Options) validateVersions() error {
	if slices.Contains(o.Skip, string(cause.Version)) && (o.ExpectVersion != "" || o.Manifests != nil || o.UpgradeTo != "") {
		return errors.New("a version cannot be required when the version check is skipped")
	}
	var wanted profile.Wanted
	var err error
	if o.ExpectVersion != "" {
		if wanted, err = profile.ParseWanted(o.ExpectVersion); err != nil {
			return fmt.Errorf("the expected version %w", err)
		}
	}
	if o.UpgradeTo != "" {
		if wanted, err = profile.ParseWanted(o.UpgradeTo); err != nil || wanted.Exact == nil {
			return fmt.Errorf("the target %q is not a release such as %s", o.UpgradeTo, profile.Tag(profile.Embedded().Newest().Version))
		}
	}
	asked := cmp.Or(o.UpgradeTo, o.ExpectVersion)
	if o.Manifests != nil && asked != "" {
		if label := profile.ParseVersion(o.Manifests.file.Version); label != nil && !wanted.Allows(label) {
			return fmt.Errorf("the manifests are those of Flux %s, not %s", profile.Tag(label), asked)
		}
	}
	return nil
}

func (o *Options) expectations() *snapshot.Expectations {
	want := &snapshot.Expectations{
		Namespace:  cmp.Or(o.Namespace, DefaultNamespace),
		Components: o.Components, ExtraComponents: o.ExtraComponents, Addons: o.Addons,
		Version: strings.TrimSpace(o.ExpectVersion), Revision: strings.TrimSpace(o.ExpectRevision),
		HasRepo: o.Repo != "", Sync: o.Sync, Reconcile: o.Reconcile, StableFor: o.StableFor,
		Managed: o.scope(), HasBaseline: o.Baseline != nil, Wait: o.queries(),
		NoFailFast: o.NoFailFast, Strict: o.Strict, Skip: each(o.Skip, func(id string) verdict.Check { return verdict.Check(id) }),
	}
	if o.Manifests != nil {
		want.Manifests = &o.Manifests.file.Manifests
	}
	if o.UpgradeTo != "" {
		want.Upgrade, want.Manifests = &snapshot.Upgrade{To: strings.Trim(o.UpgradeTo, "= "), Manifests: want.Manifests}, nil
	}
	return want
}
