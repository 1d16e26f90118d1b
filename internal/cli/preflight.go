package cli

import (
	"fmt"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli/render"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const preflightExamples = `  # What will this pull request do, and break?
  %[1]s preflight --repo .

  # The same from Git alone, with no kubeconfig.
  %[1]s preflight --repo . --no-cluster

  # What will this version of Flux break, with my patches?
  %[1]s preflight --to v2.9.4 -k clusters/production/flux-system

  # What will the next Kubernetes break?
  %[1]s preflight --kubernetes 1.36`

func (a *app) preflightCommand() *cobra.Command {
	v, noCluster := newVerifyCommand(a), false
	command := &cobra.Command{
		Use:   "preflight (--repo DIR | --to VERSION | --kubernetes VERSION)",
		Short: "Say what a pull request, or an upgrade of Flux or Kubernetes, will break",
		Long: "Say what a pull request, or an upgrade of Flux or Kubernetes, will break.\n" +
			"--repo builds the clone's working tree as Flux would. Of -k and -f it takes only Flux's own controllers and CRDs.",
		Example: fmt.Sprintf(preflightExamples, a.program),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, args []string) error {
			v.options.Preflight = len(v.repos) > 0
			if noCluster {
				return v.runWithoutCluster(command)
			}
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
	flags.BoolVar(&noCluster, "no-cluster", false, "judge from Git alone, for each cluster that the repository bootstraps; needs no kubeconfig")
	flags.StringVar(&v.options.Base, "base", "", "with --no-cluster, the revision that is taken to be applied (default: the default branch of the clone's remote)")
	flags.StringArrayVar(&v.options.Paths, "path", nil, "with --no-cluster, a folder that a root Kustomization applies; repeats (default: find them)")
	must(command.MarkFlagDirname("path"))
	for _, name := range []string{"context", "contexts", "record"} {
		command.MarkFlagsMutuallyExclusive("no-cluster", name)
	}
	groupChange.add(flags, "dry-run")
	groupNoCluster.add(flags, "no-cluster", "base", "path")
	groupUpgrade.add(flags, "to", "kubernetes")
	groupWait.add(flags, "timeout")
	refuseRepeats(flags, "to", "kubernetes", "dry-run", "base")
	return command
}

// runWithoutCluster prints the reports on several roots as those on a fleet.
func (v *verifyCommand) runWithoutCluster(command *cobra.Command) error {
	if err := v.complete(command); err != nil {
		return err
	}
	r, options := v.runner, v.options
	progress, began := render.NewProgress(r.ErrOut, r.stderrWidth, false, 0), time.Now()
	options.Caller.Program, options.Fetching = r.program, func(what string) { progress.Fetching(time.Since(began), "", what) }
	reports, err := verify.PreflightWithoutCluster(command.Context(), options)
	if progress.Clear(); err != nil {
		return err
	}
	return r.print(render.Result{Reports: reports, Fleet: len(reports) > 1})
}
