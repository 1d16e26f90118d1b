package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli/metrics"
	"github.com/fluxverify/kubectl-fluxverify/internal/cli/render"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const watchExamples = `  # Judge each change as it arrives
  %[1]s watch

  # In the cluster: resume after a restart, and put each verdict on its commit
  %[1]s watch --state /state/before.json --notify --metrics-addr :8080`

const readHeaderTimeout = 10 * time.Second

// warningPrefixes say what could not be done.
var warningPrefixes = map[verify.Operation]string{
	verify.OperationRead: "cannot read the cluster", verify.OperationSave: "cannot save the state", verify.OperationNotify: "cannot notify",
	verify.OperationFetch: "cannot read the change from an artifact",
}

type watchCommand struct {
	*runner
	options                verify.WatchOptions
	statePath, metricsAddr string
	profilePaths           []string
}

func (a *app) watchCommand() *cobra.Command {
	w := &watchCommand{}
	w.runner = newRunner(a, &w.options.Timeout)
	command := &cobra.Command{
		Use:     "watch",
		Short:   "Judge every change against the state before it, until stopped",
		Example: fmt.Sprintf(watchExamples, a.program),
		Args:    cobra.NoArgs,
		RunE:    w.run,
	}
	flags, o := command.Flags(), &w.options
	addNamespaceFlag(flags, &o.Namespace)
	flags.StringVar(&w.statePath, "state", "", `keep "before" in this file across a restart; it is a baseline`)
	flags.BoolVar(&o.Notify, "notify", false, "hand each verdict to Flux's notification-controller")
	flags.StringVar(&o.EventsAddr, "events-addr", "", "the URL that --notify posts to (default: through the API server)")
	flags.StringVar(&w.metricsAddr, "metrics-addr", "", "serve /metrics, /healthz and /readyz on this address, such as :8080")
	flags.DurationVar(&o.Interval, "interval", 0, "the pause between looks for a change (default: 2s for each request of a look)")
	flags.DurationVar(&o.Timeout, "timeout", defaultTimeout, "how long each change has to arrive and work")
	flags.DurationVar(&o.StableFor, "stable-for", 0, "everything must hold this long; 0 also lifts the 30s that new pods are given")
	flags.StringVar(&o.Sync, "sync", "", "the root Kustomization as [NAMESPACE/]NAME (default: find it)")
	flags.StringSliceVar(&o.Ignore, "ignore", nil, "leave out KIND/NAMESPACE/NAME, with the workloads that it applied; takes * and repeats")
	flags.StringSliceVar(&o.Skip, "skip", nil, "checks to leave out")
	flags.StringArrayVar(&w.profilePaths, "profiles", nil, "more profiles and releases, as a file or a folder; repeats")
	w.addEvidenceFlags(flags)
	flags.StringVarP(&w.output.format, "output", "o", render.Text, "the reports' format: text, or json with a line for each")
	completeList(command, "output", render.WatchFormats)
	groupScope.add(flags, "namespace", "sync", "ignore", "skip", "profiles")
	groupWait.add(flags, "interval", "timeout", "stable-for")
	groupOutput.add(flags, "output", "state", "notify", "events-addr", "metrics-addr")
	w.clusters.addFlags(command)
	must(errors.Join(flags.MarkHidden("contexts"), flags.MarkHidden("all-contexts")))
	return command
}

func (w *watchCommand) run(command *cobra.Command, _ []string) error {
	if err := w.complete(command); err != nil {
		return err
	}
	clusters, err := w.clusters.load(command.Flags())
	if err != nil {
		return err
	}
	t := target{config: clusters[0].config, logs: w.logs, caller: verify.Caller{Program: w.program, Context: clusters[0].context, Kubeconfig: *w.clusters.KubeConfig}}
	w.logRequests(t)
	w.options.Options = t.options(w.options.Options)
	// Only a pod's own credentials come with no context and from a file.
	w.options.InFluxNamespace = clusters[0].context == "" && t.config.BearerTokenFile != "" && clusters[0].namespace == w.options.Namespace

	recorder := metrics.NewRecorder()
	w.connectOutputs(recorder)
	if w.metricsAddr != "" {
		listener, err := new(net.ListenConfig).Listen(command.Context(), "tcp", w.metricsAddr)
		if err != nil {
			return fmt.Errorf("cannot serve metrics: %w", err)
		}
		server := &http.Server{Handler: recorder.Handler(), ReadHeaderTimeout: readHeaderTimeout}
		defer server.Close()
		go func() { _ = server.Serve(listener) }() // If this ends early, the probes say so.
	}
	err = verify.Watch(command.Context(), t.config, w.options)
	if _, w.stopped = errors.AsType[signalled](err); w.stopped {
		return nil
	}
	return err
}

// complete checks all input before anything is read from the cluster.
func (w *watchCommand) complete(command *cobra.Command) (err error) {
	flags := command.Flags()
	switch {
	case w.clusters.isFleet():
		return errors.New("a watch is for one cluster; run one for each")
	case !slices.Contains(render.WatchFormats(), w.output.format):
		return fmt.Errorf("unknown output format %q; the choices are %s", w.output.format, strings.Join(render.WatchFormats(), ", "))
	}
	if err := refuseEmpty(flags, "context", "kubeconfig", "namespace", "state", "events-addr", "metrics-addr", "sync", "ignore", "profiles"); err != nil {
		return err
	}
	if len(w.profilePaths) > 0 {
		if w.options.Profiles, err = verify.LoadProfiles(w.profilePaths...); err != nil {
			return err
		}
	}
	if w.statePath != "" {
		if err := cmp.Or(w.keepsKubeconfig(w.statePath), checkWritable(w.statePath)); err != nil {
			return err
		}
		if w.options.Baseline, err = readState(command.Context(), w.statePath); err != nil {
			return err
		}
	}
	w.options.NoPodUptime = flags.Changed("stable-for") && w.options.StableFor == 0
	return w.options.Validate()
}

// readState returns nil for a file that is absent or empty.
func readState(ctx context.Context, path string) (*verify.Baseline, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
		return nil, nil
	}
	return readBaseline(ctx, path)
}

func (w *watchCommand) connectOutputs(recorder *metrics.Recorder) {
	style := render.Style{Program: w.program, Color: terminalWidth(w.Out) > 0 && os.Getenv("NO_COLOR") == ""}
	w.options.Status = recorder.RecordStatus
	// Lines that stay suit the log of a pod, and warnings may come between them.
	progress, began := render.NewProgress(w.ErrOut, 0, false, w.options.Timeout), time.Now()
	w.options.Judging = func(revisions []verify.Revision) {
		progress, began = render.NewProgress(w.ErrOut, 0, false, w.options.Timeout), time.Now()
		render.WriteJudging(w.ErrOut, revisions)
	}
	w.options.Progress = func(report *verify.Report) {
		progress.Update(time.Since(began), report)
		if len(report.Causes) > 0 {
			progress.Tick(time.Since(began))
		}
	}
	w.options.Report = func(report *verify.Report) error {
		recorder.RecordReport(report, time.Now())
		return render.WriteWatched(w.Out, report, w.output.format, style)
	}
	w.options.Warn = func(operation verify.Operation, err error) {
		recorder.RecordError(operation)
		fmt.Fprintf(w.ErrOut, "warning: %s, and will try again: %s\n", warningPrefixes[operation], text.Defuse(text.Clean(err.Error())))
	}
	if w.statePath != "" {
		w.options.Save = func(state *verify.Baseline) error {
			var content bytes.Buffer
			if _, err := state.WriteTo(&content); err != nil {
				return err
			}
			return writeWhole(w.statePath, content.Bytes())
		}
	}
}
