package link

import (
	"maps"
	"slices"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig has a context for each of configs, as Link.Config returns them.
// The first name in alphabetical order is the current context.
func Kubeconfig(configs map[string]*rest.Config) clientcmdapi.Config {
	kubeconfig := clientcmdapi.NewConfig()
	for name, config := range configs {
		kubeconfig.Clusters[name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
		kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: config.BearerToken, Exec: config.ExecProvider}
		kubeconfig.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	kubeconfig.CurrentContext = slices.Min(slices.Collect(maps.Keys(configs)))
	return *kubeconfig
}
