package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli/render"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/recording"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const defaultParallel = 50

// runner has the flags and the steps of any command that reports on a cluster or a fleet.
type runner struct {
	*app
	clusters       *clusterFlags
	output         outputFlags
	recordingPath  string
	clustersAtOnce int
	logs           bool
	// timeout is the value of the command's own flag.
	timeout *time.Duration
}

// target is a cluster, with the places where its run's progress and evidence go.
type target struct {
	config *rest.Config
	// namespace is the context's.
	namespace string
	caller    verify.Caller
	progress  func(*verify.Report)
	fetching  func(what string)
	// record is nil without --record.
	record io.Writer
	logs   bool
}

// options aims a command's options at the cluster.
func (t target) options(o verify.Options) verify.Options {
	o.Caller, o.Progress, o.Record, o.NoLogs = t.caller, t.progress, t.record, !t.logs
	o.Fetching = t.fetching
	return o
}

// job reports on one cluster. It may return an error beside its report.
type job func(context.Context, target) (*verify.Report, error)

func newRunner(a *app, timeout *time.Duration) *runner {
	return &runner{app: a, clusters: newClusterFlags(), timeout: timeout}
}

func (r *runner) addFlags(command *cobra.Command) {
	flags := command.Flags()
	r.output.addFlags(command)
	flags.StringVar(&r.recordingPath, "record", "", "save the evidence to this file, for replay")
	r.addEvidenceFlags(flags)
	r.clusters.addFlags(command)
	flags.IntVar(&r.clustersAtOnce, "parallel", defaultParallel, "how many clusters to verify at once; those that do not answer are not counted")
	groupOutput.add(flags, "record")
	groupFleet.add(flags, "parallel")
}

// addEvidenceFlags are also for a command that reports more than once.
func (r *runner) addEvidenceFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.logs, "logs", true, "read the logs of failing pods, to name the cause")
	flags.BoolVar(&r.verbose, "verbose", false, "show each request and its time on standard error")
	groupOutput.add(flags, "logs", "verbose")
}

// validate also keeps the outputs from overwriting the command's input files.
func (r *runner) validate(flags *pflag.FlagSet, inputs ...string) error {
	if err := refuseEmpty(flags, "context", "contexts", "kubeconfig", "record", "output-file"); err != nil {
		return err
	}
	if r.clustersAtOnce < 1 {
		return errors.New("--parallel must be at least 1")
	}
	err := cmp.Or(r.output.validate(), r.keepsKubeconfig(r.recordingPath, r.output.file))
	for _, input := range inputs {
		err = cmp.Or(err, distinctFiles(input, r.recordingPath, r.output.file))
	}
	return err
}

// keepsKubeconfig refuses outputs that would overwrite the kubeconfig, or each other.
func (r *runner) keepsKubeconfig(outputs ...string) error {
	err := distinctFiles(outputs...)
	for _, kubeconfig := range r.clusters.ToRawKubeConfigLoader().ConfigAccess().GetLoadingPrecedence() {
		err = cmp.Or(err, distinctFiles(append(outputs, kubeconfig)...))
	}
	return err
}

// run does the job on each cluster, and prints the reports.
func (r *runner) run(command *cobra.Command, do job) error {
	result, err := r.collect(command, do)
	if result.Reports == nil {
		return err
	}
	return errors.Join(err, r.print(result))
}

// collect does the job on each cluster. It may return an error beside the reports.
func (r *runner) collect(command *cobra.Command, do job) (render.Result, error) {
	clusters, err := r.clusters.load(command.Flags())
	if err != nil {
		return render.Result{}, err
	}
	targets := make([]target, len(clusters))
	for i, c := range clusters {
		targets[i] = target{config: c.config, logs: r.logs, namespace: cmp.Or(c.namespace, metav1.NamespaceDefault), caller: verify.Caller{Program: r.program, Context: c.context, Kubeconfig: *r.clusters.KubeConfig}}
	}
	closeRecording, err := r.startRecording(targets)
	if err != nil {
		return render.Result{}, fmt.Errorf("cannot record: %w", err)
	}
	restore := muteKustomize()
	reports, err := r.runAll(command.Context(), targets, do)
	restore()
	return render.Result{Reports: reports, Fleet: r.clusters.isFleet()}, cmp.Or(err, closeRecording())
}

func (r *runner) print(result render.Result) error {
	// On a terminal, the progress must be gone before the report appears.
	r.stderr.Flush()
	return r.output.print(r.app, result)
}

func (r *runner) startRecording(targets []target) (stop func() error, err error) {
	if r.recordingPath == "" {
		return func() error { return nil }, nil
	}
	// Logs are masked, but a recording still describes the cluster.
	file, err := os.OpenFile(r.recordingPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if !r.clusters.isFleet() {
		targets[0].record = file
		return file.Close, nil
	}
	var contexts []string
	for _, t := range targets {
		contexts = append(contexts, t.caller.Context)
	}
	fleet, err := recording.NewFleet(file, contexts)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	for i := range targets {
		targets[i].record = fleet.Cluster(i)
	}
	return file.Close, nil
}
