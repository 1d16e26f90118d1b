package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/manifest"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// manifestFlags are kubectl's -f, -R and -k.
type manifestFlags struct{ manifest.Sources }

func (m *manifestFlags) addFlags(command *cobra.Command, group flagGroup, what string) {
	flags := command.Flags()
	flags.StringArrayVarP(&m.Files, "filename", "f", nil, what+": a file, a folder, or - for standard input; repeats")
	flags.BoolVarP(&m.Recursive, "recursive", "R", false, "also read the folders within those of -f")
	flags.StringVarP(&m.Kustomization, "kustomize", "k", "", "build this kustomization folder, in place of -f")
	must(command.MarkFlagDirname("kustomize"))
	refuseRepeats(flags, "kustomize")
	group.add(flags, "filename", "recursive", "kustomize")
}

// load returns nil if neither -f nor -k was given.
func (m *manifestFlags) load(command *cobra.Command) ([]*unstructured.Unstructured, error) {
	switch err := refuseEmpty(command.Flags(), "filename", "kustomize"); {
	case err != nil:
		return nil, err
	case m.Kustomization != "" && len(m.Files) > 0:
		return nil, errors.New("-f cannot be combined with -k")
	case m.Recursive && len(m.Files) == 0:
		return nil, errors.New("-R needs a folder from -f")
	case m.names() == "":
		return nil, nil
	}
	m.Stdin = command.InOrStdin()
	defer muteKustomize()()
	objects, err := interruptibly(command.Context(), func() ([]*unstructured.Unstructured, error) { return manifest.Load(m.Sources) })
	if unbuilt, ok := errors.AsType[*manifest.UnbuiltError](err); ok {
		return nil, fmt.Errorf("%w; to build it as kubectl kustomize does, run: %s -k %s", err, invocation(command), text.ShellQuote(unbuilt.Folder))
	}
	if errors.Is(err, manifest.ErrNoObjects) {
		return nil, fmt.Errorf("cannot use %s: %w", m.names(), err)
	}
	return objects, err
}

func (m *manifestFlags) names() string { return cmp.Or(m.Kustomization, strings.Join(m.Files, ", ")) }

// invocation is the command that was typed, with the flags that it cannot do without.
func invocation(command *cobra.Command) string {
	line := command.CommandPath()
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name == "to" || flag.Name == "kubernetes" {
			line += " --" + flag.Name + " " + text.ShellQuote(flag.Value.String())
		}
	})
	return line
}
