package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/internal/buildinfo"
	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cli/render"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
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
			result, err := interruptibly(command.Context(), func() (render.Result, error) { return a.replay(args[0]) })
			if err != nil {
				return err
			}
			return output.print(a, result)
		},
	}
	output.addFlags(command)
	return command
}

func (a *app) replay(path string) (render.Result, error) {
	input, name := a.In, "standard input"
	if path != manifest.StandardInput {
		file, err := os.Open(path)
		if err != nil {
			return render.Result{}, err
		}
		defer file.Close()
		input, name = file, path
	}
	reports, fleet, err := verify.ReplayAll(input, verify.Caller{Program: a.program})
	if err != nil {
		return render.Result{}, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return render.Result{Reports: reports, Fleet: fleet}, nil
}

func (a *app) explainCommand() *cobra.Command {
	names, topics := cause.CheckNames(), cause.CheckNames()
	for _, c := range cause.All() {
		names = append(names, c.Name)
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
				hint := cmp.Or(text.Suggest(args[0], names), "; "+a.program+" explain lists them")
				return fmt.Errorf("%q is neither a cause nor a check%s", args[0], hint)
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
		RunE:  func(*cobra.Command, []string) error { return a.printVersion() },
	}
}

func (a *app) printVersion() error {
	_, err := fmt.Fprintf(a.Out, "%s %s\nknows Flux up to %s\n", a.binary, buildinfo.Version(), profile.Tag(profile.Embedded().Newest().Version))
	return err
}
