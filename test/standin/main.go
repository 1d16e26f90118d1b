// Standin plays the controllers that the end-to-end tests run as pods, so that those tests need no registry.
//
// It is built on the libraries behind the real controllers' flags, Leases and probes, and so starts, leads and
// dies as they do. The name that it is called by picks the role, and $IMAGE_TAG the version.
package main

import (
	"bytes"
	"log"
	"os"
	"path/filepath"
	"runtime"

	ctrl "sigs.k8s.io/controller-runtime"
)

// workingSet is about what a real controller needs to start. Holding it makes a low memory limit always fatal.
const workingSet = 40 << 20

func main() {
	ballast := bytes.Repeat([]byte{1}, workingSet)
	if err := play(filepath.Base(os.Args[0])); err != nil {
		ctrl.Log.WithName("setup").Error(err, "problem running manager")
		os.Exit(1)
	}
	runtime.KeepAlive(ballast)
}

func play(name string) error {
	if name == loadBalancerName {
		return runLoadBalancer(os.Getenv("IMAGE_TAG"))
	}
	role, ok := fluxRoles[name]
	if !ok {
		log.Fatalf("no role named %q", name) // no role has set up ctrl.Log
	}
	return runFlux(name, role)
}
