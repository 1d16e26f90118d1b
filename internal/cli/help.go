package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is the heading under which --help shows the flags for one job.
type flagGroup string

const (
	groupChange    flagGroup = "The change"
	groupNoCluster flagGroup = "With no cluster"
	groupFetch     flagGroup = "Charts and images"
	groupUpgrade   flagGroup = "An upgrade"
	groupObjects   flagGroup = "The objects"
	groupExpect    flagGroup = "What must be running"
	groupScope     flagGroup = "What to judge"
	groupWait      flagGroup = "Waiting"
	groupOutput    flagGroup = "Output"
	groupFleet     flagGroup = "Several clusters"
	// groupNone is for a flag that is in no other.
	groupNone flagGroup = "Flags"
	// groupKubectl is shown only by the options command.
	groupKubectl flagGroup = "Flags shared with kubectl"

	annotationGroup = "group"
)

// groupOrder is that of the help.
var groupOrder = []flagGroup{groupNone, groupChange, groupNoCluster, groupFetch, groupUpgrade, groupObjects, groupExpect, groupScope, groupWait, groupOutput, groupFleet}

// add puts flags, which must be defined, into the group.
func (g flagGroup) add(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		must(flags.SetAnnotation(name, annotationGroup, []string{string(g)}))
	}
}

func (g flagGroup) has(flag *pflag.Flag) bool {
	groups := flag.Annotations[annotationGroup]
	return slices.Contains(groups, string(g)) || (g == groupNone && groups == nil)
}

// usages lists the group's flags in the order in which they were defined.
func (g flagGroup) usages(flags *pflag.FlagSet) string {
	members := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags, members.SortFlags = false, false
	flags.VisitAll(func(flag *pflag.Flag) {
		if g.has(flag) && flag.Name != "help" {
			members.AddFlag(flag)
		}
	})
	return members.FlagUsages()
}

// printUsage leads with examples, and keeps kubectl's many flags behind one line.
func printUsage(command *cobra.Command) error {
	out := command.OutOrStdout()
	var commands strings.Builder
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&commands, "  %-11s %s\n", sub.Name(), sub.Short)
		}
	}
	printSection(out, "Examples", command.Example)
	printSection(out, "Usage", "  "+command.UseLine())
	printSection(out, "Commands", commands.String())
	for _, group := range groupOrder {
		printSection(out, string(group), group.usages(command.Flags()))
	}
	if groupKubectl.usages(command.Flags()) != "" {
		fmt.Fprintf(out, "Use \"%s options\" for the flags shared with kubectl, such as --context and --kubeconfig.\n", command.Root().DisplayName())
	}
	return nil
}

func printSection(out io.Writer, title, body string) {
	if body = strings.TrimRight(body, "\n"); body != "" {
		fmt.Fprintf(out, "%s:\n%s\n\n", title, body)
	}
}

func optionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "options",
		Short: "List the flags shared with kubectl, which choose a cluster and the credentials",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			printSection(command.OutOrStdout(), string(groupKubectl), groupKubectl.usages(command.Root().Flags()))
		},
	}
}
