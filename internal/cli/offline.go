package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/internal/buildinfo"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/render"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func (a *app) replayCommand() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "replay FILE",
		Short:   "Judge a recording, with no cluster",
		Example: fmt.Sprintf("  %[1]s --record flux.jsonl\n  %[1]s replay flux.jsonl", a.program),
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(output.validate(), distinctFiles(args[0], output.file)); err != nil {
				return err
			}
			report, err := readInput(command.Context(), a, args[0], func(r io.Reader) (*verify.Report, error) {
				return verify.Replay(r, verify.Caller{Program: a.program})
			})
			if err != nil {
				return err
			}
			return output.print(a, render.Result{Reports: []*verify.Report{report}})
		},
	}
	output.addFlags(command)
	return command
}

func (a *app) explainCommand() *cobra.Command {
	topics := cause.CheckNames()
	for _, c := range cause.All() {
		topics = append(topics, cobra.CompletionWithDesc(c.Name, c.Title))
	}
	return &cobra.Command{
		Use:       "explain [CODE|CHECK]",
		Short:     "Say what a cause or a check means, and what to do",
		Example:   fmt.Sprintf("  %[1]s explain ProbesBlocked\n  %[1]s explain lease", a.program),
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: topics,
		RunE: func(_ *cobra.Command, args []string) error {
			explanation, found := render.Explain(cmp.Or(args...))
			if !found {
				return fmt.Errorf("%q is neither a cause nor a check; %s explain lists them", args[0], a.program)
			}
			_, err := io.WriteString(a.Out, explanation)
			return err
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version and the newest Flux release that it knows",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.Out, "%s %s\nknows Flux up to %s\n", a.binary, buildinfo.Version(), profile.Tag(profile.Embedded().Newest().Version))
			return err
		},
	}
}
