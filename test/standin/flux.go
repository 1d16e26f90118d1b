package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	fluxclient "github.com/fluxcd/pkg/runtime/client"
	"github.com/fluxcd/pkg/runtime/leaderelection"
	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/fluxcd/pkg/runtime/probes"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A fluxRole lists what sets one Flux controller apart from the others.
type fluxRole []func(ctrl.Manager, *fluxFlags) error

var fluxRoles = map[string]fluxRole{
	"source-controller":           {serveArtifacts, reconcileGitRepositories},
	"kustomize-controller":        {reconcileKustomizations},
	"helm-controller":             {watchOnly("helm.toolkit.fluxcd.io/v2", "HelmRelease")},
	"notification-controller":     {serveEvents, watchOnly("notification.toolkit.fluxcd.io/v1", "Receiver")},
	"image-reflector-controller":  {watchOnly("image.toolkit.fluxcd.io/v1", "ImageRepository")},
	"image-automation-controller": {watchOnly("image.toolkit.fluxcd.io/v1", "ImageUpdateAutomation")},
	"source-watcher":              {serveArtifacts, watchOnly("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator")},
}

type fluxFlags struct {
	client   fluxclient.Options
	election leaderelection.Options
	log      logger.Options

	healthAddr, metricsAddr                  string
	storageAddr, storageAdvAddr, storagePath string
	allNamespaces                            bool
	labelSelector                            string
}

// parseFluxFlags exits with status 2 and the usage text on an unknown flag, as the real controllers do.
func parseFluxFlags() *fluxFlags {
	var f fluxFlags
	f.client.BindFlags(pflag.CommandLine)
	f.election.BindFlags(pflag.CommandLine)
	f.log.BindFlags(pflag.CommandLine)
	pflag.StringVar(&f.healthAddr, "health-addr", ":9440", "Address of the probes.")
	pflag.StringVar(&f.metricsAddr, "metrics-addr", ":8080", "Address of the metrics.")
	pflag.StringVar(&f.storageAddr, "storage-addr", ":9090", "Address of the artifact server.")
	pflag.StringVar(&f.storageAdvAddr, "storage-adv-addr", "", "Host that artifact URLs name.")
	pflag.StringVar(&f.storagePath, "storage-path", "", "Folder of the artifacts.")
	pflag.BoolVar(&f.allNamespaces, "watch-all-namespaces", true, "Watch beyond the pod's own namespace.")
	pflag.StringVar(&f.labelSelector, "watch-label-selector", "", "Watch only the objects that match.")
	pflag.String("events-addr", "", "Accepted and ignored.")
	pflag.String("feature-gates", "", "Accepted and ignored.")
	pflag.Parse()
	return &f
}

func runFlux(name string, role fluxRole) error {
	flags := parseFluxFlags()
	logger.SetLogger(logger.NewLogger(flags.log))
	options, err := flags.managerOptions(name)
	if err != nil {
		return err
	}
	// GetConfigOrDie calls the API server before any port is open or any line is logged. That is why a real
	// controller with no route to it refuses its probes and leaves an empty log.
	mgr, err := ctrl.NewManager(fluxclient.GetConfigOrDie(flags.client), options)
	if err != nil {
		return err
	}
	setupLog := ctrl.Log.WithName("setup")
	probes.SetupChecks(mgr, setupLog)
	for _, add := range role {
		if err := add(mgr, flags); err != nil {
			return err
		}
	}
	setupLog.Info("starting manager")
	return mgr.Start(ctrl.SetupSignalHandler())
}

func (f *fluxFlags) managerOptions(name string) (ctrl.Options, error) {
	options := ctrl.Options{
		HealthProbeBindAddress:        f.healthAddr,
		Metrics:                       metricsserver.Options{BindAddress: f.metricsAddr},
		LeaderElection:                f.election.Enable,
		LeaderElectionID:              name + "-leader-election",
		LeaderElectionReleaseOnCancel: f.election.ReleaseOnCancel,
		LeaseDuration:                 &f.election.LeaseDuration,
		RenewDeadline:                 &f.election.RenewDeadline,
		RetryPeriod:                   &f.election.RetryPeriod,
	}
	if !f.allNamespaces {
		options.Cache.DefaultNamespaces = map[string]cache.Config{os.Getenv("RUNTIME_NAMESPACE"): {}}
	}
	if f.labelSelector != "" {
		selector, err := labels.Parse(f.labelSelector)
		if err != nil {
			return options, fmt.Errorf("unable to configure watch label selector for manager: %w", err)
		}
		options.Cache.DefaultLabelSelector = selector
		options.LeaderElectionID = leaderelection.GenerateID(options.LeaderElectionID, f.labelSelector)
	}
	return options, nil
}

// watchOnly needs a kind to be served and readable, and does nothing with it.
func watchOnly(apiVersion, kind string) func(ctrl.Manager, *fluxFlags) error {
	return func(mgr ctrl.Manager, _ *fluxFlags) error {
		idle := func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil }
		return ctrl.NewControllerManagedBy(mgr).
			For(newObject(schema.FromAPIVersionAndKind(apiVersion, kind))).
			Complete(reconcile.Func(idle))
	}
}

// serveArtifacts opens its port only once elected, so a standby never turns Ready.
func serveArtifacts(mgr ctrl.Manager, flags *fluxFlags) error {
	return mgr.Add(&manager.Server{
		Name:                "artifacts",
		Server:              newServer(flags.storageAddr, http.FileServer(http.Dir(flags.storagePath))),
		OnlyServeWhenLeader: true,
	})
}

// serveEvents opens notification-controller's event and receiver ports, on every replica.
func serveEvents(mgr ctrl.Manager, _ *fluxFlags) error {
	for name, addr := range map[string]string{"events": ":9090", "receivers": ":9292"} {
		if err := mgr.Add(&manager.Server{Name: name, Server: newServer(addr, http.HandlerFunc(logEvent))}); err != nil {
			return err
		}
	}
	return nil
}

func newServer(addr string, handler http.Handler) *http.Server {
	return &http.Server{Addr: addr, Handler: handler, ReadHeaderTimeout: 10 * time.Second}
}
