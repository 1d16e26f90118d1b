// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// The exit codes. 64 and 70 are those of sysexits.h.
const (
	exitPass         = 0
	exitFail         = 1
	exitInconclusive = 2
	exitUsage        = 64
	exitBug          = 70
	exitSignalBase   = 128
)

// app is one invocation.
type app struct {
	genericiooptions.IOStreams
	// binary is the file's name, and program what the user types.
	binary, program string
	// stderr is ErrOut, and stderrWidth that of the terminal behind it, or zero.
	stderr      *backgroundWriter
	stderrWidth int
	verbose     bool
	// verdict is empty until a report has been printed.
	verdict     verify.Verdict
	interrupted bool
	// stopped is set when a signal has ended a command that has no other end.
	stopped bool
}

type signalled struct{ syscall.Signal }

func (s signalled) Error() string { return s.String() }

// Main runs the program with os.Args's layout, and returns its exit code.
func Main(args []string, streams genericiooptions.IOStreams) (code int) {
	a, args := newApp(args, streams)
	defer a.stderr.Flush()
	defer func() {
		if r := recover(); r != nil {
			fmt.Fprintf(a.ErrOut, "error: this is a bug in the plugin, and says nothing about the cluster: %v\n\n%s", r, debug.Stack())
			code = exitBug
		}
	}()
	ctx, stop := untilSignalled()
	defer stop()

	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err != nil {
		fmt.Fprintln(a.ErrOut, "error:", text.Defuse(text.Clean(err.Error())))
	}
	received, wasSignalled := errors.AsType[signalled](context.Cause(ctx))
	switch {
	case a.stopped:
		return exitPass
	case wasSignalled && (a.interrupted || a.verdict == ""):
		return exitSignalBase + int(received.Signal)
	case a.verdict == verify.Fail:
		return exitFail
	case err != nil:
		return exitUsage
	case a.verdict == verify.Inconclusive:
		return exitInconclusive
	default:
		return exitPass
	}
}

func newApp(args []string, streams genericiooptions.IOStreams) (*app, []string) {
	a := &app{IOStreams: streams, binary: strings.TrimSuffix(filepath.Base(args[0]), ".exe")}
	a.stderr, a.stderrWidth = newBackgroundWriter(streams.ErrOut), terminalWidth(streams.ErrOut)
	a.ErrOut = a.stderr
	args = append([]string{}, args[1:]...)
	// kubectl runs a file of this name to complete a plugin's arguments.
	if plugin, completing := strings.CutPrefix(a.binary, "kubectl_complete-"); completing {
		a.binary, args = "kubectl-"+plugin, append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	a.program = a.binary
	if host, plugin, _ := strings.Cut(a.binary, "-"); plugin != "" && (host == "kubectl" || host == "flux") {
		a.program = host + " " + plugin
	}
	return a, args
}

// untilSignalled ends at the first signal. A second one has its usual effect.
func untilSignalled() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(signalled{number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
