package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/parallel"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/render"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const defaultParallel = 50

// verifyCommand is what the root command and preflight share.
type verifyCommand struct {
	*app
	clusters *clusterFlags
	output   outputFlags
	options  verify.Options

	failFast       bool
	manifestsPath  string
	recordingPath  string
	clustersAtOnce int
}

func newVerifyCommand(a *app) *verifyCommand {
	return &verifyCommand{app: a, clusters: newClusterFlags(), failFast: true}
}

func (v *verifyCommand) addFlags(command *cobra.Command, manifestsUsage string) {
	flags, o := command.Flags(), &v.options
	addNamespaceFlag(flags, &o.Namespace)
	flags.StringVarP(&v.manifestsPath, "filename", "f", "", manifestsUsage)
	flags.StringSliceVar(&o.Components, "components", nil, "the controllers that must exist, instead of inferring them; none leaves only --addons")
	flags.StringSliceVar(&o.ExtraComponents, "components-extra", nil, "further controllers that must exist")
	flags.StringSliceVar(&o.Addons, "addons", nil, "add-ons that must be healthy; those merely found give warnings")
	flags.StringVar(&o.Sync, "sync", "", "the root Kustomization as [NAMESPACE/]NAME, or none (default: find it)")
	flags.BoolVar(&o.Strict, "strict", false, "fail on warnings")
	flags.StringSliceVar(&o.Skip, "skip", nil, "checks to leave out")
	flags.StringVar(&v.recordingPath, "record", "", "save the evidence to this file, for replay")
	flags.IntVar(&v.clustersAtOnce, "parallel", defaultParallel, "how many of --contexts to verify at once")
	v.output.addFlags(command)
	v.clusters.addFlags(command)

	completeList(command, "components", func() []string { return append(profile.Embedded().Names(profile.RoleFlux), "none") })
	completeList(command, "components-extra", func() []string { return profile.Embedded().Names(profile.RoleFlux) })
	completeList(command, "addons", func() []string { return profile.Embedded().Names(profile.RoleAddon) })
	completeList(command, "skip", func() []string { return cause.CheckNames()[1:] })
}

func addNamespaceFlag(flags *pflag.FlagSet, namespace *string) {
	flags.StringVarP(namespace, "namespace", "n", cmp.Or(os.Getenv("FLUX_SYSTEM_NAMESPACE"), verify.DefaultNamespace),
		"Flux's namespace; also set by FLUX_SYSTEM_NAMESPACE")
}

func (v *verifyCommand) run(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	if err := v.complete(ctx, command.Flags()); err != nil {
		return err
	}
	clusters, err := v.clusters.load(command.Flags())
	if err != nil {
		return err
	}
	var recording *os.File
	if v.recordingPath != "" {
		// Logs are masked, but a recording still describes the cluster.
		if recording, err = os.OpenFile(v.recordingPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return fmt.Errorf("cannot record: %w", err)
		}
		v.options.Record = recording
	}

	reports, err := v.verifyAll(ctx, clusters)
	if recording != nil {
		err = cmp.Or(err, recording.Close())
	}
	if reports == nil {
		return err
	}
	return errors.Join(err, v.output.print(v.app, render.Result{Reports: reports, Fleet: v.clusters.isFleet()}))
}

// complete checks all input before anything is read from the cluster or written to a file.
func (v *verifyCommand) complete(ctx context.Context, flags *pflag.FlagSet) error {
	// An unset variable in a script must not quietly drop a requirement.
	for _, name := range []string{
		"expect-version", "expect-revision", "to", "filename", "namespace", "sync", "components", "addons",
		"context", "contexts", "kubeconfig", "record", "output-file",
	} {
		if flag := flags.Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[] \t") == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	switch {
	case v.clustersAtOnce < 1:
		return errors.New("--parallel must be at least 1")
	case v.recordingPath != "" && v.clusters.isFleet():
		return errors.New("--record takes one cluster, and cannot be combined with --contexts")
	}
	if err := cmp.Or(v.output.validate(), distinctFiles(v.manifestsPath, v.recordingPath, v.output.file)); err != nil {
		return err
	}
	for _, kubeconfig := range v.clusters.ToRawKubeConfigLoader().ConfigAccess().GetLoadingPrecedence() {
		if err := distinctFiles(kubeconfig, v.recordingPath, v.output.file); err != nil {
			return err
		}
	}
	if v.manifestsPath != "" {
		var err error
		if v.options.Manifests, err = v.readManifests(ctx, v.manifestsPath); err != nil {
			return err
		}
	}
	v.options.NoFailFast = !v.failFast
	return v.options.Validate()
}

// verifyAll returns no reports if a cluster's configuration is unusable.
func (v *verifyCommand) verifyAll(ctx context.Context, clusters []cluster) ([]*verify.Report, error) {
	progress, began := render.NewProgress(v.ErrOut, terminalWidth(v.ErrOut), v.clusters.isFleet()), time.Now()
	defer progress.Clear()
	defer every(time.Second, func() { progress.Tick(time.Since(began)) })()

	type outcome struct {
		report *verify.Report
		err    error
	}
	slots := make(chan struct{}, v.clustersAtOnce)
	var reports []*verify.Report
	var errs []error
	for _, o := range parallel.Map(clusters, func(c cluster) outcome {
		slots <- struct{}{}
		defer func() { <-slots }()
		options := v.options
		options.Caller = verify.Caller{Program: v.program, Context: c.context, Kubeconfig: *v.clusters.KubeConfig}
		options.Progress = func(r *verify.Report) { progress.Update(time.Since(began), r) }
		report, err := verify.Run(ctx, c.config, options)
		if report != nil {
			options.Progress(report)
		}
		return outcome{report, err}
	}) {
		if o.report == nil {
			return nil, o.err
		}
		reports, errs = append(reports, o.report), append(errs, o.err)
	}
	return reports, errors.Join(errs...)
}

// every calls f at each interval until the returned function is called.
func every(interval time.Duration, f func()) (stop func()) {
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	done := parallel.Start(func() struct{} {
		for {
			select {
			case <-ticker.C:
				f()
			case <-stopped:
				return struct{}{}
			}
		}
	})
	return func() {
		close(stopped)
		(<-done)()
	}
}
