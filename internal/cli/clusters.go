package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fluxverify/kubectl-fluxverify/internal/buildinfo"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// portableFlags are those of kubectl's that do not name a cluster or its credentials.
var portableFlags = []string{"kubeconfig", "as", "as-uid", "as-group", "request-timeout"}

// clusterFlags choose the clusters to verify.
type clusterFlags struct {
	*genericclioptions.ConfigFlags
	contexts    []string
	allContexts bool
}

type cluster struct {
	context, namespace string
	config             *rest.Config
}

func newClusterFlags() *clusterFlags {
	flags := genericclioptions.NewConfigFlags(true)
	// There is no cache, and each command has its own idea of the namespace.
	flags.CacheDir, flags.Namespace = nil, nil
	return &clusterFlags{ConfigFlags: flags}
}

func (c *clusterFlags) addFlags(command *cobra.Command) {
	generic := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.AddFlags(generic)
	generic.Lookup("request-timeout").Usage = "deadline for each request; 0 means 3s, and twice that on a second try"
	generic.VisitAll(func(flag *pflag.Flag) { groupKubectl.add(generic, flag.Name) })
	command.Flags().AddFlagSet(generic)
	command.Flags().StringSliceVar(&c.contexts, "contexts", nil, "verify these clusters side by side, each with the whole deadline; * and ? match any characters")
	command.Flags().BoolVar(&c.allContexts, "all-contexts", false, "verify every context of the kubeconfig")
	groupFleet.add(command.Flags(), "contexts", "all-contexts")

	names := func() []string {
		raw, _ := c.ToRawKubeConfigLoader().RawConfig() // No kubeconfig, no suggestions.
		return slices.Sorted(maps.Keys(raw.Contexts))
	}
	completeList(command, "context", names)
	completeList(command, "contexts", names)
}

func (c *clusterFlags) isFleet() bool { return c.allContexts || len(c.contexts) > 0 }

func (c *clusterFlags) load(flags *pflag.FlagSet) ([]cluster, error) {
	raw, err := c.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	var clusters []cluster
	if c.isFleet() {
		clusters, err = c.loadFleet(raw, flags)
	} else {
		clusters = []cluster{{context: cmp.Or(*c.Context, raw.CurrentContext)}}
		// This also knows the namespace of a pod.
		clusters[0].namespace, _, _ = c.ToRawKubeConfigLoader().Namespace()
		clusters[0].config, err = c.loadOne(raw, flags, clusters[0].context)
	}
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		cluster.config.UserAgent = "fluxverify/" + buildinfo.Version()
		// A broken certificate file is bad input, to be found before any cluster is verified.
		if _, err := rest.TransportFor(cluster.config); err != nil {
			return nil, fmt.Errorf("the context %q is not usable: %w", cluster.context, err)
		}
	}
	return clusters, nil
}

func (c *clusterFlags) loadOne(raw clientcmdapi.Config, flags *pflag.FlagSet, context string) (*rest.Config, error) {
	switch {
	case context != "":
		if err := checkContext(raw, context); err != nil {
			return nil, err
		}
	case *c.APIServer != "" || *c.ClusterName != "":
	case len(raw.Contexts) > 0:
		return nil, errors.New("the kubeconfig has no current context; choose one with --context")
	default:
		// Left to itself, client-go would try localhost:8080.
		return c.loadInCluster(flags)
	}
	return c.ToRESTConfig()
}

func checkContext(raw clientcmdapi.Config, name string) error {
	context := raw.Contexts[name]
	switch {
	case context == nil:
		return fmt.Errorf("the kubeconfig has no context named %q", name)
	case raw.Clusters[context.Cluster] == nil || raw.Clusters[context.Cluster].Server == "":
		return fmt.Errorf("the kubeconfig has no server for the context %q", name)
	default:
		return nil
	}
}

func (c *clusterFlags) loadInCluster(flags *pflag.FlagSet) (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, errors.New("no kubeconfig was found; set KUBECONFIG or pass --kubeconfig")
	}
	return config, c.applyPortable(config, flags, "the pod's own credentials")
}

func (c *clusterFlags) loadFleet(raw clientcmdapi.Config, flags *pflag.FlagSet) ([]cluster, error) {
	patterns, chosenBy := c.contexts, "--contexts"
	if c.allContexts {
		if len(patterns) > 0 {
			return nil, errors.New("--contexts cannot be combined with --all-contexts")
		}
		patterns, chosenBy = []string{"*"}, "--all-contexts"
	}
	names, err := matchContexts(patterns, slices.Sorted(maps.Keys(raw.Contexts)))
	if err != nil {
		return nil, err
	}
	var clusters []cluster
	for _, name := range names {
		if err := checkContext(raw, name); err != nil {
			return nil, err
		}
		config, err := clientcmd.NewNonInteractiveClientConfig(raw, name, &clientcmd.ConfigOverrides{}, c.ToRawKubeConfigLoader().ConfigAccess()).ClientConfig()
		if err == nil {
			err = c.applyPortable(config, flags, chosenBy)
		}
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, cluster{name, raw.Contexts[name].Namespace, config})
	}
	return clusters, nil
}

// matchContexts takes a pattern for a glob only if no context has that name. Unlike
// a path's, its * also matches a slash, which the ARN of an EKS cluster has.
func matchContexts(patterns, contexts []string) ([]string, error) {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	var chosen []string
	for _, pattern := range patterns {
		if slices.Contains(contexts, pattern) {
			chosen = append(chosen, pattern)
			continue
		}
		glob, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
		if err != nil {
			return nil, err
		}
		matches := slices.DeleteFunc(slices.Clone(contexts), func(name string) bool { return !glob.MatchString(name) })
		if len(matches) == 0 {
			return nil, fmt.Errorf("the kubeconfig has no context that matches %q%s", pattern, text.Suggest(pattern, contexts))
		}
		chosen = append(chosen, matches...)
	}
	return slices.Compact(slices.Sorted(slices.Values(chosen))), nil
}

// applyPortable applies the portableFlags, and refuses the others rather than ignore them.
func (c *clusterFlags) applyPortable(config *rest.Config, flags *pflag.FlagSet, instead string) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if groupKubectl.has(flag) && !slices.Contains(portableFlags, flag.Name) {
			err = fmt.Errorf("--%s cannot be combined with %s", flag.Name, instead)
		}
	})
	if err != nil {
		return err
	}
	if *c.Impersonate != "" || *c.ImpersonateUID != "" || len(*c.ImpersonateGroup) > 0 {
		config.Impersonate = rest.ImpersonationConfig{UserName: *c.Impersonate, UID: *c.ImpersonateUID, Groups: *c.ImpersonateGroup}
	}
	config.Timeout, err = clientcmd.ParseTimeout(*c.Timeout)
	return err
}
