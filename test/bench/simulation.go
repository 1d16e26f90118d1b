package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// simulation is Flux on a bare API server, which can hold more pods than any kubelet.
type simulation struct {
	*bench
	lifetime *lifetime
	applier  flux.ServerSide
	install  *flux.Installation
	node     *node.Node
	tenants  []*flux.Tenant
}

// onSimulation takes a measure on an API server of its own.
func onSimulation(take func(*simulation, context.Context) ([]row, error)) takeFunc {
	return func(b *bench, ctx context.Context) (_ []row, err error) {
		plane, err := controlplane.Start()
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, plane.Stop()) }()
		b.cluster = plane.Config()

		protobuf := plane.Config()
		protobuf.ContentType = runtime.ContentTypeProtobuf
		crds, err := flux.NewCRDs(b.cluster)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(crds.Create(ctx, flux.Options{}), crds.CreateForGadgets(ctx, customKinds)); err != nil {
			return nil, err
		}
		network, err := node.Listen(plane.ClusterSocket())
		if err != nil {
			return nil, err
		}
		defer network.Close()

		applier, err := flux.NewServerSide(b.cluster)
		if err != nil {
			return nil, err
		}
		t := newLifetime()
		defer t.end()
		on := node.Start(t, kubernetes.NewForConfigOrDie(protobuf), network, 0)
		install := flux.Install(t, dynamic.NewForConfigOrDie(b.cluster), on, flux.Options{})
		return take(&simulation{bench: b, lifetime: t, applier: applier, install: install, node: on}, ctx)
	}
}

// growTo adds tenants until there are that many.
func (s *simulation) growTo(ctx context.Context, tenants int) error {
	log.Println("growing the estate to", tenants, "tenants")
	first := len(s.tenants)
	for i := first; i < tenants; i++ {
		s.tenants = append(s.tenants, s.install.NewTenant(fmt.Sprint("tenant-", i), workloadsPerApplier))
	}
	return inParallel(ctx, tenants-first, writesAtOnce, func(ctx context.Context, i int) error { return s.create(ctx, first+i) })
}

func (s *simulation) create(ctx context.Context, number int) (err error) {
	tenant := s.tenants[number]
	for i := range customPerTenant {
		err = errors.Join(err, tenant.ApplyGadget(ctx, (number*customPerTenant+i)%customKinds, metav1.ConditionTrue, "it works"))
	}
	for _, app := range tenant.Apps()[:servicesPerTenant] {
		err = errors.Join(err, s.node.ExposeApp(ctx, app, true))
	}
	return errors.Join(err, tenant.Create(ctx))
}

// lifetime is to a simulation what a test is to it elsewhere.
type lifetime struct {
	ctx      context.Context
	cancel   context.CancelFunc
	cleanups []func()
}

func newLifetime() *lifetime {
	ctx, cancel := context.WithCancel(context.Background())
	return &lifetime{ctx: ctx, cancel: cancel}
}

func (l *lifetime) Helper()                           {}
func (l *lifetime) Context() context.Context          { return l.ctx }
func (l *lifetime) Cleanup(cleanup func())            { l.cleanups = append(l.cleanups, cleanup) }
func (l *lifetime) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (l *lifetime) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

func (l *lifetime) end() {
	l.cancel()
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}
