//go:build e2e

package e2e

import (
	"testing"
	"time"
)

// The first two tests are the same crash loop to the eye, and have opposite fixes.

// A faulty CNI applies Flux's NetworkPolicies to the kubelet. The controllers start, lead, and are killed.
func TestKubeletProbesBlocked(t *testing.T) {
	t.Parallel()
	f := newInstall(t)
	f.block("probes")
	f.bootstrap(currentFlux)
	f.waitForRestarts(defaultControllers...)

	f.mustBlame(f.verify().mustSettleOn("ProbesBlocked"), defaultControllers...)
}

// The pods have no route to the API server. They log nothing, open no port, and are killed.
func TestAPIServerBlocked(t *testing.T) {
	t.Parallel()
	f := newInstall(t)
	f.block("apiserver")
	f.bootstrap(currentFlux)
	f.waitForRestarts(defaultControllers...)

	f.mustBlame(f.verify("--timeout", shortWait).mustFail("APIServerUnreachable"), defaultControllers...)
}

// Running controllers lose the API server, and stay Ready while their Leases age.
func TestAPIServerCutOff(t *testing.T) {
	t.Parallel()
	needNode(t, "firewall")
	f := healthyInstall(t, currentFlux)
	f.block("apiserver")
	f.waitForLeaseAge(helmController, 15*time.Second)

	f.verify("--timeout", shortWait).mustFail("LeaseStale", "APIServerUnreachable")
}
