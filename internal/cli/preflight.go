package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

const preflightExamples = `  # What will this version of Flux break, with my patches?
  %[1]s preflight --to v2.9.4 -k clusters/production/flux-system

  # What will the next Kubernetes break?
  %[1]s preflight --kubernetes 1.36`

func (a *app) preflightCommand() *cobra.Command {
	v := newVerifyCommand(a)
	command := &cobra.Command{
		Use:   "preflight (--to VERSION | --kubernetes VERSION)",
		Short: "Say what an upgrade of Flux or Kubernetes will break",
		Long: "Say what an upgrade of Flux or Kubernetes will break, from the objects in the cluster now.\n" +
			"Of -k and -f it takes only Flux's own controllers and CRDs: other changes in the same push are not judged.",
		Example: fmt.Sprintf(preflightExamples, a.program),
		Args:    cobra.NoArgs,
		RunE:    v.run,
	}
	flags := command.Flags()
	flags.StringVar(&v.options.UpgradeTo, "to", "", "the Flux release to upgrade to")
	flags.StringVar(&v.options.UpgradeKubernetesTo, "kubernetes", "", "the Kubernetes version to upgrade to")
	flags.DurationVar(&v.options.Timeout, "timeout", 0, "wait this long for a pass, as a slow link or login needs; 0 reads the cluster once")
	command.MarkFlagsOneRequired("to", "kubernetes")
	v.addFlags(command, "the target's manifests, with your own patches")
	refuseRepeats(flags, "to", "kubernetes")
	return command
}
