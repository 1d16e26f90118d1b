package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const preflightExamples = `  # What will this pull request do, and break?
  %[1]s preflight --repo .

  # What will this version of Flux break, with my patches?
  %[1]s preflight --to v2.9.4 -k clusters/production/flux-system

  # What will the next Kubernetes break?
  %[1]s preflight --kubernetes 1.36`

func (a *app) preflightCommand() *cobra.Command {
	v := newVerifyCommand(a)
	command := &cobra.Command{
		Use:   "preflight (--repo DIR | --to VERSION | --kubernetes VERSION)",
		Short: "Say what a pull request, or an upgrade of Flux or Kubernetes, will break",
		Long: "Say what a pull request, or an upgrade of Flux or Kubernetes, will break.\n" +
			"--repo builds the clone's working tree as Flux would. Of -k and -f it takes only Flux's own controllers and CRDs.",
		Example: fmt.Sprintf(preflightExamples, a.program),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, args []string) error {
			v.options.Preflight = len(v.repos) > 0
			return v.run(command, args)
		},
	}
	flags := command.Flags()
	v.addRepoFlag(command, "a local clone whose working tree is the change")
	flags.StringVar((*string)(&v.options.DryRun), "dry-run", "", "auto asks the API server where the caller may, server requires that, client sends only reads (default auto)")
	completeList(command, "dry-run", func() []string {
		return []string{string(verify.DryRunAuto), string(verify.DryRunServer), string(verify.DryRunClient)}
	})
	flags.StringVar(&v.options.UpgradeTo, "to", "", "the Flux release to upgrade to")
	flags.StringVar(&v.options.UpgradeKubernetesTo, "kubernetes", "", "the Kubernetes version to upgrade to")
	flags.DurationVar(&v.options.Timeout, "timeout", 0, "wait this long for a pass, as a slow link or login needs; 0 reads the cluster once")
	command.MarkFlagsOneRequired("repo", "to", "kubernetes")
	v.addFlags(command, groupUpgrade, "the target's manifests, with your own patches")
	groupChange.add(flags, "dry-run")
	groupUpgrade.add(flags, "to", "kubernetes")
	groupWait.add(flags, "timeout")
	refuseRepeats(flags, "to", "kubernetes", "dry-run")
	return command
}
