package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const syncUsage = "the root Kustomization as [NAMESPACE/]NAME, or none (default: find it)"

// verifyCommand is what the root command and preflight share.
type verifyCommand struct {
	runner       *runner
	manifests    manifestFlags
	options      verify.Options
	failFast     bool
	fetch        bool
	baselinePath string
	profilePaths []string
	repos        []string
}

func newVerifyCommand(a *app) *verifyCommand {
	v := &verifyCommand{failFast: true, fetch: true}
	v.runner = newRunner(a, &v.options.Timeout)
	return v
}

func (v *verifyCommand) addFlags(command *cobra.Command, manifestsGroup flagGroup, manifestsUsage string) {
	flags, o := command.Flags(), &v.options
	addNamespaceFlag(flags, &o.Namespace)
	flags.StringSliceVar(&o.Components, "components", nil, "the controllers that must exist, instead of inferring them; none leaves only --addons")
	flags.StringSliceVar(&o.ExtraComponents, "components-extra", nil, "further controllers that must exist")
	flags.StringSliceVar(&o.Addons, "addons", nil, "controllers that must be healthy, by profile or as NAMESPACE/NAME; those merely found give warnings")
	flags.StringArrayVar(&v.profilePaths, "profiles", nil, "more profiles and releases, as a file or a folder; repeats")
	flags.StringVar(&o.Sync, "sync", "", syncUsage)
	flags.BoolVar(&o.Strict, "strict", false, "fail on warnings")
	flags.StringSliceVar(&o.Skip, "skip", nil, "checks to leave out")
	groupExpect.add(flags, "components", "components-extra", "addons")
	groupScope.add(flags, "namespace", "profiles", "sync", "strict", "skip")
	v.manifests.addFlags(command, manifestsGroup, manifestsUsage)
	v.runner.addFlags(command)

	completeList(command, "components", func() []string { return append(profile.Embedded().Names(profile.RoleFlux), "none") })
	completeList(command, "components-extra", func() []string { return profile.Embedded().Names(profile.RoleFlux) })
	completeList(command, "addons", func() []string { return profile.Embedded().Names(profile.RoleAddon) })
	completeList(command, "skip", func() []string { return cause.CheckNames()[1 : 1+len(cause.FluxChecks())] })
}

func addNamespaceFlag(flags *pflag.FlagSet, namespace *string) {
	flags.StringVarP(namespace, "namespace", "n", cmp.Or(os.Getenv("FLUX_SYSTEM_NAMESPACE"), verify.DefaultNamespace),
		"Flux's namespace; also set by FLUX_SYSTEM_NAMESPACE")
}

func (v *verifyCommand) run(command *cobra.Command, _ []string) error {
	if err := v.complete(command); err != nil {
		return err
	}
	if err := v.options.Validate(); err != nil {
		return err
	}
	return v.runner.run(command, func(ctx context.Context, t target) (*verify.Report, error) {
		return verify.Run(ctx, t.config, t.options(v.options))
	})
}

// complete checks all input before anything is read from the cluster or written to a file.
func (v *verifyCommand) complete(command *cobra.Command) error {
	if err := refuseEmpty(command.Flags(), "expect-version", "expect-revision", "repo", "to", "namespace", "sync", "components", "addons",
		"baseline", "only", "ignore", "kubernetes", "profiles", "since", "dry-run", "base", "path", "allow-host", "cache-dir"); err != nil {
		return err
	}
	if err := v.runner.validate(command.Flags(), slices.Concat(v.manifests.Files, v.profilePaths, []string{v.baselinePath})...); err != nil {
		return err
	}
	if err := v.completeRepos(); err != nil {
		return err
	}
	if len(v.profilePaths) > 0 {
		var err error
		if v.options.Profiles, err = verify.LoadProfiles(v.profilePaths...); err != nil {
			return err
		}
	}
	objects, err := v.manifests.load(command)
	if errors.Is(err, manifest.ErrNoObjects) {
		return fmt.Errorf("%w, and so no Flux controller", err)
	}
	if err != nil {
		return err
	}
	if objects != nil {
		if v.options.Manifests, err = verify.NewManifests(objects, v.options.Profiles); err != nil {
			return fmt.Errorf("cannot use %s: %w", v.manifests.names(), err)
		}
	}
	if v.baselinePath != "" {
		if v.options.Baseline, err = readBaseline(command.Context(), v.baselinePath); err != nil {
			return err
		}
		if v.runner.clusters.isFleet() {
			v.options.Baseline = v.options.Baseline.ForFleet()
		}
	}
	v.options.NoFailFast, v.options.NoFetch = !v.failFast, !v.fetch
	v.options.NoPodUptime = command.Flags().Changed("stable-for") && v.options.StableFor == 0
	if len(v.repos) == 0 && (v.options.Since != "" || runsInCloneOf(command.Context(), v.options.ExpectRevision)) {
		v.options.Repo = "."
	}
	return nil
}
