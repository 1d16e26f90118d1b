package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/git"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func (v *verifyCommand) addRepoFlag(command *cobra.Command, usage string) {
	command.Flags().StringArrayVar(&v.repos, "repo", nil, usage+", as DIR for the root's source or NAMESPACE/NAME=DIR for another; repeats")
	must(command.MarkFlagDirname("repo"))
	flags := command.Flags()
	flags.BoolVar(&v.fetch, "fetch", true, "read the chart repositories, registries and Git remotes that the change rests on; false contacts only the API server")
	flags.StringArrayVar(&v.options.AllowHosts, "allow-host", nil, "a private host that the change may lead to; repeats")
	flags.StringVar(&v.options.CacheDir, "cache-dir", "", "where charts are kept (default: under the user's cache folder)")
	must(command.MarkFlagDirname("cache-dir"))
	groupChange.add(flags, "repo")
	groupFetch.add(flags, "fetch", "allow-host", "cache-dir")
}

// completeRepos takes a folder that exists for a bare clone, even if its name has an equals sign.
func (v *verifyCommand) completeRepos() error {
	o := &v.options
	for _, value := range v.repos {
		source, dir, named := strings.Cut(value, "=")
		switch _, err := os.Stat(value); {
		case named && err != nil:
			o.SourceRepos = append(o.SourceRepos, verify.SourceRepo{Source: source, Dir: dir})
		case o.Repo != "" && o.Repo != value:
			return fmt.Errorf("--repo was already given as %q; name the source of each further clone, as NAMESPACE/NAME=DIR", o.Repo)
		default:
			o.Repo = value
		}
	}
	return nil
}

// runsInCloneOf reports whether the working directory is a clone that holds the commit of a Flux revision.
func runsInCloneOf(ctx context.Context, revision string) bool {
	wanted, err := profile.ParseRevision(revision)
	if err != nil {
		return false
	}
	clone, err := git.Open(ctx, ".", nil)
	if err != nil {
		return false
	}
	defer clone.Close()
	return clone.Has(ctx, wanted.Digest())
}
