package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// completeList completes a flag's value, or the last item of a comma-separated one.
func completeList(command *cobra.Command, flag string, choices func() []string) {
	must(command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		chosen := typed[:strings.LastIndexByte(typed, ',')+1]
		var completions []cobra.Completion
		for _, choice := range choices() {
			if strings.HasPrefix(chosen+choice, typed) && !slices.Contains(strings.Split(chosen, ","), choice) {
				completions = append(completions, chosen+choice)
			}
		}
		return completions, cobra.ShellCompDirectiveNoFileComp
	}))
}

// must is for errors that only a mistyped flag name in this package can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
