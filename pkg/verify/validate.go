package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// Validate returns the error that Run would, without needing a cluster.
func (o *Options) Validate() error {
	return cmp.Or(o.validateObjects(), o.validateScope(), o.validateNames(), o.validateWait(), o.validateSync(), o.validateChange(), o.validateNoCluster(), o.validateVersions())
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
	if slices.Contains(o.Components, expect.None) {
		switch {
		case len(components) > 1:
			return errors.New(`the component "none" cannot be combined with others`)
		case len(o.Addons) == 0:
			return errors.New(`the component "none" leaves nothing to verify without an add-on`)
		case o.ExpectVersion != "" || o.Manifests != nil || o.UpgradeTo != "" || o.UpgradeKubernetesTo != "":
			return errors.New(`a version of Flux cannot be checked with the component "none"`)
		}
		components = nil
	}
	if o.scope() == nil && !slices.ContainsFunc(cause.FluxChecks(), func(check verdict.Check) bool { return !slices.Contains(o.Skip, string(check)) }) {
		return errors.New("skipping every check leaves nothing to verify")
	}
	return cmp.Or(
		allAmong("check", o.Skip, cause.CheckNames()),
		allAmong("component", components, o.Profiles.orEmbedded().Names(profile.RoleFlux)),
		allAmong("add-on", slices.DeleteFunc(slices.Clone(o.Addons), isNamespacedName), o.Profiles.orEmbedded().Names(profile.RoleAddon)),
	)
}

func isNamespacedName(s string) bool {
	namespace, name, _ := strings.Cut(s, "/")
	return len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) == 0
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
	if want := o.expectations(); want.Skips(cause.Sync) && !o.Preflight && (o.ExpectRevision != "" || o.Since != "" || want.Reconcile) {
		return errors.New("a revision or a reconcile cannot be required when the sync is left out")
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
			return fmt.Errorf("the target %q is not a release such as %s", o.UpgradeTo, profile.Tag(o.Profiles.orEmbedded().Newest().Version))
		}
	}
	if o.UpgradeTo != "" && wanted.Exact.Major() == 1 {
		return fmt.Errorf("%s is no release of Flux; for an upgrade of Kubernetes, use --kubernetes %s", o.UpgradeTo, profile.Minor(wanted.Exact))
	}
	if o.UpgradeKubernetesTo != "" && profile.ParseKubernetes(o.UpgradeKubernetesTo) == nil {
		return fmt.Errorf("%q is not a version of Kubernetes such as 1.35", o.UpgradeKubernetesTo)
	}
	if o.Manifests != nil && o.Manifests.file.FromInstance {
		if allowed, _ := profile.ParseWanted(o.Manifests.file.Version); wanted.Exact != nil && !allowed.Allows(wanted.Exact) {
			return fmt.Errorf("the FluxInstance asks for Flux %s, not %s", o.Manifests.file.Version, profile.Tag(wanted.Exact))
		}
		return nil
	}
	asked := cmp.Or(o.UpgradeTo, o.ExpectVersion)
	if o.Manifests != nil && asked != "" {
		if label := profile.ParseVersion(o.Manifests.file.Version); label != nil && !wanted.Allows(label) {
			return fmt.Errorf("the manifests are those of Flux %s, not %s", profile.Tag(label), asked)
		}
	}
	return nil
}
