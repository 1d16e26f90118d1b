package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const defaultTimeout = 5 * time.Minute

const rootExamples = `  # What will this pull request do, and break?
  %[1]s preflight --repo .

  # Did this merge arrive, and does it work?
  %[1]s --repo . --since HEAD~1

  # Is Flux working, and if not, why?
  %[1]s

  # Does everything that it manages work too?
  %[1]s --managed

  # Around an upgrade: what will it break, and what did it break?
  %[1]s preflight --to v2.9.4 -k clusters/production/flux-system
  %[1]s baseline before.json
  git push
  %[1]s --baseline before.json --expect-version v2.9.4

  # After any other push: wait for that commit, and for all that it changes
  %[1]s --managed --expect-revision "$(git rev-parse HEAD)"

  # In a pipeline, keeping the evidence
  %[1]s -o junit --output-file flux.xml --record flux.jsonl

  # Several clusters at once
  %[1]s --contexts 'staging,prod-*'`

func (a *app) rootCommand() *cobra.Command {
	v := newVerifyCommand(a)
	// Cobra's own flag would let "--version v2.9.4", meant as --expect-version, exit with 0.
	var version bool
	root := &cobra.Command{
		Use:   a.binary,
		Short: "Verify that Flux is really working, and name the cause if it is not",
		Long: "Verify that Flux is really working, and name the cause if it is not.\n" +
			"Exits with 0 on a pass, 1 on a fail, 2 if inconclusive and 64 on bad input.",
		Example:       fmt.Sprintf(rootExamples, a.program),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: a.program},
		Args:          noSubcommand,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(command *cobra.Command, args []string) error {
			if version {
				return a.printVersion()
			}
			return v.run(command, args)
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.SetUsageFunc(printUsage)

	flags, o := root.Flags(), &v.options
	flags.DurationVar(&o.Timeout, "timeout", defaultTimeout, "deadline for the whole wait; 0 judges the present state")
	flags.BoolVar(&v.failFast, "fail-fast", true, "end early when waiting cannot help")
	flags.DurationVar(&o.StableFor, "stable-for", 0, "everything must hold this long; 0 also lifts the 30s that --managed gives new pods")
	flags.StringVar(&o.ExpectVersion, "expect-version", "", "the Flux release (v2.8.8) or range (2.8.x) that must run")
	flags.StringVar(&o.ExpectRevision, "expect-revision", "", "the revision or commit that must have arrived; with --managed, in any source")
	v.addRepoFlag(root, "a local clone that shows what the commits change")
	flags.StringVar(&o.Since, "since", "", "judge what the commits from this revision to the clone's HEAD change; needs no baseline")
	flags.BoolVar(&o.Reconcile, "reconcile", false, "ask the root sync to reconcile, and require its answer (a write)")
	flags.BoolVar(&o.ReconcileAll, "reconcile-all", false, "--reconcile and --managed, and also ask whatever has yet to take the change")
	flags.BoolVar(&o.Managed, "managed", false, "also judge every Kustomization, HelmRelease and source, and all that they applied")
	flags.StringVar(&v.baselinePath, "baseline", "", "--managed, where a fault that this file notes only warns")
	addScopeFlags(flags, o)
	flags.BoolVar(&version, "version", false, "print the plugin's version")
	v.addFlags(root, groupExpect, "the manifests that should be running")
	groupChange.add(flags, "since", "baseline", "reconcile", "reconcile-all")
	groupExpect.add(flags, "expect-version", "expect-revision")
	groupScope.add(flags, "managed")
	groupWait.add(flags, "timeout", "fail-fast", "stable-for")
	groupOutput.add(flags, "version")
	refuseRepeats(flags, "expect-version", "expect-revision", "since", "baseline")

	root.AddCommand(a.preflightCommand(), a.baselineCommand(), a.watchCommand(), a.waitCommand(), a.replayCommand(), a.explainCommand(), a.rbacCommand(), a.versionCommand(), optionsCommand())
	return root
}

func noSubcommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range root.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %q for %q%s", args[0], root.CommandPath(), text.Suggest(args[0], names))
}
