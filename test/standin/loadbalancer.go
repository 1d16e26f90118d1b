package main

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const loadBalancerName = "aws-load-balancer-controller"

var (
	ingressV1Since = version.MustParseSemantic("v2.4.0")
	readyzSince    = version.MustParseSemantic("v2.7.0")
)

// runLoadBalancer plays AWS Load Balancer Controller. Its lock is always a Lease: the real one has a ConfigMap
// as well before v2.8.1, which client-go no longer offers.
func runLoadBalancer(tag string) error {
	pflag.String("cluster-name", "", "Accepted and ignored.")
	pflag.Parse()
	logger.SetLogger(logger.NewLogger(logger.Options{LogEncoding: "json", LogLevel: "info"}))
	release, err := version.ParseSemantic(tag)
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		HealthProbeBindAddress: ":61779",
		LeaderElection:         true,
		LeaderElectionID:       loadBalancerName + "-leader",
	})
	if err != nil {
		return err
	}

	ingressAPI := "networking.k8s.io/v1"
	if release.LessThan(ingressV1Since) {
		ingressAPI = "networking.k8s.io/v1beta1"
	}
	if _, err := discovery.NewDiscoveryClientForConfigOrDie(mgr.GetConfig()).ServerResourcesForGroupVersion(ingressAPI); err != nil {
		return fmt.Errorf("unable to create controller Ingress: %w", err)
	}

	admit := func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }
	mgr.GetWebhookServer().Register("/mutate-v1-service", &admission.Webhook{Handler: admission.HandlerFunc(admit)})
	if err := mgr.AddHealthzCheck("health-ping", healthz.Ping); err != nil {
		return err
	}
	// With no check to run, controller-runtime mounts no handler, and /readyz is a 404.
	if release.AtLeast(readyzSince) {
		if err := mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()); err != nil {
			return err
		}
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
