// Kubectl-fluxverify verifies that Flux is really working, and names the cause if
// it is not. Under the name flux-verify it is a plugin for the flux command.
package main

import (
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubectl's auth providers
	"k8s.io/klog/v2"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli"
)

func main() {
	// The runtime's own failures, such as running out of memory, would exit with 2, which is a verdict.
	debug.SetTraceback("crash")
	// A closed pipe is then a failed write. Ignoring the signal would pass on to credential plugins.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// client-go logs failures that are retried here, and quotes the server unfiltered.
	klog.SetLogger(logr.Discard())
	// kustomize logs what it finds in a pull request, unfiltered too.
	log.SetOutput(io.Discard)
	cli.OwnsProcess = true
	os.Exit(cli.Main(os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
