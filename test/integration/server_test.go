package integration

import (
	"context"
	"errors"
	"flag"
	"sync"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// server is a control plane with its network. Starting one costs seconds of
// CPU, so they are started on first use and then used again.
type server struct {
	*controlplane.ControlPlane
	client  kubernetes.Interface
	dynamic dynamic.Interface
	crds    flux.CRDs
	network *node.Network
	// posesAs, if set, is the version that its links report.
	posesAs string
}

// An older API server is tested for how it answers. Under its own version, every
// run would rightly warn that the tests' Flux does not support it.
var posesAs = flag.String("pose-as", "", "the Kubernetes version that the API server is said to have")

var (
	// starting lets one server start at a time, and guards started.
	starting sync.Mutex
	started  []*server

	// sharedServer has the CRDs of the default install. Its tests keep to their own namespaces.
	sharedServer = sync.OnceValues(func() (*server, error) {
		s, err := startServer()
		if err != nil {
			return nil, err
		}
		return s, s.crds.Create(context.Background(), flux.Options{})
	})

	// spareServers are lent to tests that need a whole cluster.
	spareServers = newPool(2)
)

func newPool(size int) chan func() (*server, error) {
	pool := make(chan func() (*server, error), size)
	for range size {
		pool <- sync.OnceValues(startServer)
	}
	return pool
}

// borrowServer lends an empty server until t ends. t must have no parallel
// subtests: they could wait for ever behind tests that wait for this server.
func borrowServer(t *testing.T) *server {
	t.Helper()
	get := <-spareServers
	t.Cleanup(func() { spareServers <- get })
	s, err := get()
	must(t, err)
	t.Cleanup(func() { must(t, s.crds.DeleteAll(context.Background())) })
	return s
}

func startServer() (*server, error) {
	starting.Lock()
	defer starting.Unlock()
	plane, err := controlplane.Start()
	if err != nil {
		return nil, err
	}
	s := &server{ControlPlane: plane, posesAs: *posesAs}
	if err := s.connect(); err != nil {
		return nil, errors.Join(err, plane.Stop())
	}
	started = append(started, s)
	return s, nil
}

func (s *server) connect() (err error) {
	if s.client, err = kubernetes.NewForConfig(s.Config()); err != nil {
		return err
	}
	if s.dynamic, err = dynamic.NewForConfig(s.Config()); err != nil {
		return err
	}
	if s.crds, err = flux.NewCRDs(s.Config()); err != nil {
		return err
	}
	s.network, err = node.Listen(s.ClusterSocket())
	return err
}

func stopServers() (err error) {
	for _, s := range started {
		err = errors.Join(err, s.network.Close(), s.Stop())
	}
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
