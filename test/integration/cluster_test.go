package integration

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// cluster is what one test sees: a server, a node of its own with Flux on it,
// and the plugin on a link that refuses upgrades until it is given other rules.
type cluster struct {
	*plugin
	server *server
	node   *node.Node
	// flux is nil in an emptyCluster.
	flux *flux.Installation
}

var lastNamespace atomic.Int32

// healthyCluster has the default install, in a namespace of its own on the shared server.
func healthyCluster(t *testing.T) *cluster {
	t.Helper()
	return sharedCluster(t, flux.Options{}, 0)
}

// sharedCluster takes the options that suit the shared server's CRDs, and how far the node's clock is ahead.
func sharedCluster(t *testing.T, options flux.Options, nodeClock time.Duration) *cluster {
	t.Helper()
	s, err := sharedServer()
	must(t, err)
	options.Namespace = fmt.Sprintf("flux-%d", lastNamespace.Add(1))
	c := newCluster(t, s, nodeClock)
	c.install(options)
	return c
}

// ownCluster has any install, on a server that no other test uses meanwhile.
func ownCluster(t *testing.T, options flux.Options) *cluster {
	t.Helper()
	c := emptyCluster(t)
	must(t, c.server.crds.Create(t.Context(), options))
	c.install(options)
	return c
}

// emptyCluster has no trace of Flux.
func emptyCluster(t *testing.T) *cluster {
	t.Helper()
	return newCluster(t, borrowServer(t), 0)
}

func newCluster(t *testing.T, s *server, nodeClock time.Duration) *cluster {
	t.Helper()
	c := &cluster{server: s, node: node.Start(t, s.client, s.network, nodeClock)}
	// The plugin races a port-forward whenever pods/proxy is slow. On a busy
	// machine, serving those would take most of the time of the tests.
	c.plugin = c.with(t, link.RefuseUpgrades())
	return c
}

func (c *cluster) install(options flux.Options) {
	c.t.Helper()
	c.flux = flux.Install(c.t, c.server.dynamic, c.node, options)
	if options.Namespace != "" {
		c.flags = []string{"--namespace", options.Namespace}
	}
}

// through returns the plugin on another link to the same cluster.
func (c *cluster) through(t *testing.T, options link.Options) *plugin {
	t.Helper()
	options.Version = c.server.posesAs
	l, err := link.Start(c.server.Config(), options)
	must(t, err)
	t.Cleanup(l.Close)
	p := newPlugin(t)
	p.link = l
	p.useConfig(l.Config())
	if c.plugin != nil {
		p.flags = c.flags
	}
	return p
}

// with returns the plugin on a link that has the rules.
func (c *cluster) with(t *testing.T, rules ...link.Rule) *plugin {
	t.Helper()
	return c.through(t, link.Options{Rules: rules})
}

// deployment is how a report names one of Flux's Deployments.
func (c *cluster) deployment(name string) string {
	return "Deployment/" + c.flux.Namespace + "/" + name
}
